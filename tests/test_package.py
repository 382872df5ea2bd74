import shutil
import sys
import zipfile

import pytest

import volkit as vk
from tests import machine

FOLDERS = "volkit", "kernels", "viewers", "datasets", "bench"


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


def test_the_wheel_holds_the_tree_under_one_name(tmp_path):
    pytest.importorskip("build")
    tree = tmp_path / "tree"
    shutil.copytree(
        machine.ROOT, tree, symlinks=True, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build")
    )
    # By way of an sdist, so that both are tested.
    run = machine.python("-m", "build", "--no-isolation", "--outdir", tmp_path, tree)
    assert run.returncode == 0, run.stderr
    wanted = {
        f"volkit/{path.relative_to(tree).as_posix().removeprefix('volkit/')}"
        for folder in FOLDERS
        for path in (tree / folder).rglob("*")
        if path.suffix in (".py", ".cl", ".typed", ".css", ".html", ".js")
    }
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted


@pytest.mark.parametrize(
    "example", sorted((machine.ROOT / "examples").glob("*.py")), ids=lambda path: path.stem
)
def test_examples_run_and_write_a_picture(example, tmp_path):
    run = machine.python(example, cwd=tmp_path, DISPLAY=None, WAYLAND_DISPLAY=None)
    assert run.returncode == 0, run.stderr
    assert list(tmp_path.glob("*.png"))
