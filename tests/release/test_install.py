"""Installs into clean environments, away from the checkout. It needs a package index."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import numpy as np
import pytest
from PIL import Image

from tests import machine
from tests.release.manual import PAGES, samples

pytestmark = pytest.mark.slow

FOLDERS = "volkit", "kernels", "viewers", "datasets", "bench"
WAYS = os.environ.get("VOLKIT_TEST_INSTALLS", "wheel" * ("VOLKIT_TEST_EVERYTHING" in os.environ)).split()
LISTING = "from importlib.metadata import files; print(*files('volkit'))"


def run(*command, cwd=None):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """A copy of the checkout, with its sdist and the wheel that is built from that in dist/."""
    pytest.importorskip("build")
    tree = tmp_path_factory.mktemp("install") / "tree"
    left_out = shutil.ignore_patterns(".*", "*.egg-info", "build", "dist", "demo", "__pycache__")
    shutil.copytree(machine.ROOT, tree, symlinks=True, ignore=left_out)
    run(sys.executable, "-m", "build", "--no-isolation", tree)
    return tree


def test_the_wheel_holds_the_tree_under_one_name(tree):
    wanted = {
        f"volkit/{path.relative_to(tree).as_posix().removeprefix('volkit/')}"
        for folder in FOLDERS
        for path in (tree / folder).rglob("*")
        if path.suffix in (".py", ".cl", ".typed", ".css", ".html", ".js")
    }
    with zipfile.ZipFile(next(tree.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted


def requirements(way, tree):
    if way == "git":
        run("git", "init", cwd=tree)
        run("git", "add", *FOLDERS, "pyproject.toml", "README.md", cwd=tree)
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "all", cwd=tree)
        return [f"git+{tree.as_uri()}"]
    declared = tomllib.loads((tree / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = [each.replace(">=", "==") for each in declared if way == "lowest"]
    return [next(tree.glob("dist/*.tar.gz" if way == "sdist" else "dist/*.whl")), *lowest]


@pytest.mark.parametrize("way", WAYS)
def test_a_base_install_draws_in_stereo_and_runs_the_readme(way, tree, tmp_path):
    run(os.environ.get("VOLKIT_TEST_PYTHON", sys.executable), "-m", "venv", tmp_path / "venv")
    python, volkit = (tmp_path / "venv" / "bin" / name for name in ("python", "volkit"))
    run(python, "-m", "pip", "install", "--no-compile", *requirements(way, tree))
    installed = run(python, "-c", LISTING, cwd=tmp_path).split()
    others = [name for name in installed if not name.startswith(("volkit/", "volkit-"))]
    assert others == ["../../../bin/volkit"]

    run(volkit, "sample", "phantom", "scan.h5", "--edge", 64, cwd=tmp_path)
    run(volkit, "render", "scan.h5", "--smooth", 1, "--stereo", "sbs", "-o", "pair.png", cwd=tmp_path)
    left, right = np.split(np.asarray(Image.open(tmp_path / "pair.png").convert("L"), float), 2, axis=1)
    assert left.std() > 10
    assert 0 < abs(left - right).mean() < left.mean() / 2
    (tmp_path / "readme.py").write_text(samples(PAGES[0], "python")[0] + "print(rgba[..., :3].std())")
    assert float(run(python, "readme.py", cwd=tmp_path)) > 3
