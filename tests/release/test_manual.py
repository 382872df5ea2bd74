"""Runs every code sample of the manual, a page's in their order, and follows its links."""

import math
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.request import ProxyHandler, build_opener

import pytest

import volkit as vk
from tests import machine
from tests.release.manual import PAGES, samples, tokens, write_files
from tests.simulation.mpiexec import mpiexec
from tests.viewers.screens import until
from volkit.cli.main import main
from volkit.stencils.tuning import search
from volkit.viewers import watching
from volkit.viewers.viewer import Viewer

# Nobody is there to close a viewer; and a search for tiles has its own tests.
UNATTENDED = """
import os
from volkit.opencl.programs import disk_cache
from volkit.stencils.tuning import search
from volkit.viewers.viewer import Viewer
Viewer.wait, search._SWEEPS = Viewer.close, 0
disk_cache.TUNINGS = disk_cache.DiskCache(os.path.abspath("tuning"), 1 << 20)
"""
GRANTED = "import numpy as np\nimport volkit as vk\n"
SHORTER = {
    r"^volkit bench(?! --load)": "--quick --edge 16",
    r"^volkit simulate": "--edge 16 --steps 4",
    r"^volkit render .*(mp4|mkv|gif|####)": "--frames 2",
    r"^volkit sample": "--edge 32",
}
SHORTER_IN_PYTHON = {"sleep(0.05)": "sleep(0)", "(2400, 2400)": "(240, 240)", "(1920, 1080)": "(192, 108)"}
# test_install.py does the like of these, and `make` is what runs the tests.
NOT_RUN = "pip", "make", "python3", ".", ".venv/bin/pytest"


def with_samples(language):
    pages = [page for page in PAGES if samples(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def test_no_sample_is_of_a_kind_that_is_not_run():
    kinds = {each.info for page in PAGES for each in tokens(page) if each.type == "fence"}
    assert kinds == {"python", "sh", "json", "text"}  # The last is for what a command prints.


def run_python(page, folder):
    (folder / "run.h5").unlink()
    program = [UNATTENDED, GRANTED * (page.stem != "README"), *samples(page, "python")]
    text = "\n".join(program)
    for long, short in SHORTER_IN_PYTHON.items():
        text = text.replace(long, short)
    (folder / "sample.py").write_text(text)
    run = machine.python("sample.py", VOLKIT_TUNING=None)
    assert run.returncode == 0, run.stderr


@pytest.mark.slow
@with_samples("python")
def test_python(page, folder):
    run_python(page, folder)


@with_samples("json")
def test_scenes(page, tmp_path):
    for text in samples(page, "json"):
        (tmp_path / "scene.json").write_text(text)
        assert vk.Scene.load(tmp_path / "scene.json") != vk.Scene()


def visit_and_close(viewer):
    with build_opener(ProxyHandler({})).open(viewer.url) as page:
        assert b"<title>volkit" in page.read()
    viewer.close()


def watch_to_the_end(watch, viewer, run, control):
    def look():
        control.speed = math.inf
        until(lambda: control.see(True) or control.has_ended)
        visit_and_close(viewer)

    with ThreadPoolExecutor() as user:
        looking = user.submit(look)
        looking.add_done_callback(lambda _: viewer.close())
        watch(viewer, run, control)
        looking.result()


@pytest.mark.slow
@with_samples("sh")
@pytest.mark.usefixtures("brief_benchmarks", "own_tunings")
def test_commands(page, folder, monkeypatch, capsys):
    monkeypatch.setattr(Viewer, "wait", visit_and_close)
    monkeypatch.setattr(watching, "watch", partial(watch_to_the_end, watching.watch))
    monkeypatch.setattr(search, "_SWEEPS", 0)
    if page.stem == "porting":  # its command takes what its program has written
        run_python(page, folder)
    for line in "".join(samples(page, "sh")).splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "volkit":
            words += " ".join(more for start, more in SHORTER.items() if re.search(start, line)).split()
            with pytest.raises(SystemExit) as stop:
                main(words)
            assert stop.value.code == 0, (line, capsys.readouterr().err)
        elif program == "mpiexec":
            (folder / words[-1]).write_text(samples(page, "python")[0])
            run = mpiexec(words[1], words[-1])
            assert run.returncode == 0, run.stderr
        else:
            assert program in NOT_RUN


def test_the_extras_and_targets_that_are_named_exist():
    manual = "".join(page.read_text() for page in PAGES)
    project, makefile = ((machine.ROOT / name).read_text() for name in ("pyproject.toml", "Makefile"))
    for extras in re.findall(r"pip install '[\w.]+\[([\w,]+)\]'", manual):
        assert all(f"\n{each} = [" in project for each in extras.split(","))
    for target in re.findall(r"(?:^|`)make (\w+)", manual, re.MULTILINE):
        assert f"\n{target}:" in makefile


def anchors(page):
    pairs = zip(found := tokens(page), found[1:], strict=False)
    titles = (text.content for start, text in pairs if start.type == "heading_open")
    return {re.sub(r"[^\w -]", "", re.sub(r"\(\S+\)", "", each)).lower().replace(" ", "-") for each in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    inline = [child for each in tokens(page) for child in each.children or ()]
    for link in filter(None, (each.attrs.get("href", each.attrs.get("src")) for each in inline)):
        name, _, anchor = link.partition("#")
        if "://" not in name:
            assert (target := page.parent / name if name else page).exists(), link
            assert not anchor or anchor in anchors(target), link
