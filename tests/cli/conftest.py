import pytest

import volkit as vk
from tests.rendering.shapes import blobs
from volkit.cli import build_notice
from volkit.cli.main import main


@pytest.fixture
def volkit(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds scan.h5. Returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    # What a command prints must not depend on the cache of kernels.
    monkeypatch.setattr(build_notice, "_PATIENCE_SECONDS", 3600)
    vk.save("scan.h5", vk.Volume(blobs(), (2, 1, 1), "mm"))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        return stop.value.code, *capsys.readouterr()

    return run
