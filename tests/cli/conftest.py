import pytest

import volkit as vk
from tests.rendering.shapes import blobs
from volkit.cli.main import main


@pytest.fixture
def volkit(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds scan.h5. Returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    vk.save("scan.h5", vk.Volume(blobs(), (2, 1, 1), "mm"))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        return stop.value.code, *capsys.readouterr()

    return run
