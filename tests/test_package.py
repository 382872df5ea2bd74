"""Tests that the package imports lazily, and from a checkout without symbolic links."""

import shutil
import sys

import pytest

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


def test_a_checkout_without_symbolic_links_imports_from_itself(tmp_path):
    linked = "bench", "datasets", "kernels", "viewers"
    for name in ("volkit", *linked):
        shutil.copytree(
            machine.ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__", *linked)
        )
    for name in linked:
        (tmp_path / "volkit" / name).write_text(f"../{name}")
    program = f"for name in {linked}: print(__import__('volkit.' + name, fromlist='_').__file__)"
    done = machine.python("-c", program, cwd=tmp_path)
    assert done.stdout.split() == [str(tmp_path / name / "__init__.py") for name in linked], done.stderr
