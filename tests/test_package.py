import sys

import pytest

import volkit as vk
from tests import machine


@pytest.mark.parametrize(
    ("code", "allowed"),
    [("import volkit", set()), ("from volkit.cli.main import main; main(['--help'])", {"click"})],
    ids=["import", "help"],
)
def test_importing_and_help_load_no_library(code, allowed):
    listing = (
        "import atexit, sys; had = {*sys.modules}; atexit.register(lambda: print(*{*sys.modules} - had))"
    )
    run = machine.python("-c", f"{listing}; {code}")
    loaded = {name.partition(".")[0] for name in run.stdout.splitlines()[-1].split()}
    assert (run.returncode, loaded - sys.stdlib_module_names) == (0, {"volkit", *allowed})


def test_every_public_name_exists():
    assert all(getattr(vk, name) for name in vk.__all__)


@pytest.mark.parametrize(
    "example", sorted((machine.ROOT / "examples").glob("*.py")), ids=lambda path: path.stem
)
def test_examples_run_and_write_a_picture(example, tmp_path):
    run = machine.python(example, cwd=tmp_path, DISPLAY=None, WAYLAND_DISPLAY=None)
    assert run.returncode == 0, run.stderr
    assert list(tmp_path.glob("*.png"))
