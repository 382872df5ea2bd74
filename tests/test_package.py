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
