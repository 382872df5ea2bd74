"""Fills a folder's disk but for a little room, then tries to write each kind of file over an earlier one."""

import contextlib
import io
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import volkit as vk
from tests.stencils.reference import heat
from volkit.cli.main import main

NOISE = np.random.default_rng(0).random((20, 30, 40), np.float32)
COMMANDS = {
    "converted.h5": "convert scan.h5 {}",
    "filtered.h5": "filter gaussian scan.h5 {} --sigma 1",
    "sample.h5": "sample marschner-lobb {}",
    "series.h5": "simulate diffusion --edge 24 --steps 2 -o {}",
    "series.vtkhdf": "simulate diffusion --edge 24 --steps 2 -o {}",
    "mesh.stl": "mesh scan.h5 -o {}",
    "picture.png": "render scan.h5 --mode mip --size 300x300 -o {}",
}
if find_spec("av"):
    COMMANDS |= {
        f"movie.{kind}": "render scan.h5 --mode mip --size 300x300 --frames 9 -o {}"
        for kind in ("mp4", "mkv", "gif")
    }
CALLS = {
    "saved.h5": lambda path: vk.save(path, NOISE, overwrite=True),
    "checkpoint.h5": lambda path: vk.Simulation(heat, {"u": NOISE, "alpha": 0.1}).save(path, overwrite=True),
    "scene.json": lambda path: vk.Scene(shown_labels=range(3000)).save(path, overwrite=True),
}


def error_message(path):
    """Writes the file that `path` names, which must fail, and returns the message."""
    if path.name in CALLS:
        with pytest.raises(vk.VolkitError) as caught:
            CALLS[path.name](path)
        return str(caught.value)
    with contextlib.redirect_stderr(io.StringIO()) as errors, pytest.raises(SystemExit, match="1"):
        main([*COMMANDS[path.name].format(path).split(), "--force"])
    return errors.getvalue()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def try_all(folder, room):
    vk.save("scan.h5", NOISE)
    small_series = COMMANDS["series.h5"].format(folder / "series.h5").replace("24", "8")
    with contextlib.suppress(SystemExit):
        main(small_series.split())
    for name in {*COMMANDS, *CALLS} - {"series.h5"}:
        (folder / name).write_text("precious")
    subprocess.run(
        f"cat /dev/zero >filler 2>/dev/null; truncate --size=-{room} filler", shell=True, cwd=folder
    )
    before = contents(folder)
    for name in (*COMMANDS, *CALLS):
        message = error_message(folder / name)
        assert "No space left on device" in message, message
        assert contents(folder) == before, name


if __name__ == "__main__":
    try_all(Path(sys.argv[1]), sys.argv[2])
