"""Drives real windows on a virtual screen, as a user would."""

import ctypes.util
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageGrab

import volkit as vk
from tests import machine
from tests.rendering.shapes import blobs, difference

SIZE = 320, 200
SCREEN = 640, 480
AT_REST = vk.Scene(samples=8)


class Screen:
    def __init__(self, display, folder):
        self.display, self.folder, self.program, self.window = display, folder, None, None

    def start(self, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        variables = machine.environment(DISPLAY=self.display, WAYLAND_DISPLAY=None)
        self.program = subprocess.Popen(
            [sys.executable, *arguments], env=variables, cwd=self.folder, text=True, **pipes
        )
        self.window = self.until(lambda: self.xdotool("search", "--onlyvisible", "--name", "volkit"))
        self.xdotool("windowmove", self.window, 0, 0, "windowfocus", self.window)

    def view(self, *options):
        vk.save(self.folder / "scan.h5", blobs())
        self.start("-m", "volkit", "view", "scan.h5", "--size", "320x200", *options)

    def xdotool(self, *words):
        variables = machine.environment(DISPLAY=self.display)
        return subprocess.run(
            ["xdotool", *map(str, words)], env=variables, capture_output=True, text=True
        ).stdout.strip()

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not (outcome := condition()):
            assert self.program.poll() is None, self.program.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.1)
        return outcome

    def shows(self, picture, top=0):
        """Waits until the screen holds exactly `picture`."""
        box = 0, top, picture.shape[1], top + picture.shape[0]
        return self.until(
            lambda: (
                difference(np.array(ImageGrab.grab(box, xdisplay=self.display)), picture[..., :3]).max() <= 1
            )
        )

    def ending(self):
        _, errors = self.program.communicate(timeout=60)
        return self.program.returncode, errors.strip()


@pytest.fixture
def screen(tmp_path):
    present = shutil.which("Xvfb") and shutil.which("xdotool") and ctypes.util.find_library("GLX_mesa")
    machine.require(present, "xvfb xdotool libgl1 libglx-mesa0 libgl1-mesa-dri")
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", "640x480x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        screen = Screen(f":{server.stdout.readline().strip()}", tmp_path)
        yield screen
        if screen.program:
            screen.program.kill()
            screen.program.wait()
        server.terminate()


def processor_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def test_a_smoothed_scan_in_stereo_turns_with_the_mouse(screen):
    renderer = vk.Renderer(blobs())
    screen.view("--smooth", "1", "--stereo", "sbs")
    assert screen.shows(renderer.render(AT_REST, SIZE, smooth=1, stereo="sbs"))

    screen.xdotool(
        "mousemove", 100, 100, "sleep", 0.2, "mousedown", 1, "sleep", 0.2, "mousemove", 140, 110, "mouseup", 1
    )
    screen.xdotool("click", 4, "key", "m", "e")
    scene = AT_REST.replace(
        smooth=1, camera=vk.Camera(-10, 30, zoom=1.15), mode="mip", stereo=vk.Stereo("sbs", swap=True)
    )
    assert screen.shows(renderer.render(scene, SIZE))

    before = processor_seconds(screen.program.pid)
    time.sleep(1)
    assert processor_seconds(screen.program.pid) - before < 0.05

    (screen.folder / "volkit-001.png").write_text("an earlier screenshot")
    screen.xdotool("key", "p")
    screen.until((screen.folder / "volkit-002.png").exists)
    np.testing.assert_array_equal(Image.open(screen.folder / "volkit-002.png"), renderer.render(scene, SIZE))

    screen.xdotool("key", "w")
    screen.until((screen.folder / "volkit-001.json").exists)
    again = "render", "scan.h5", "--scene", "volkit-001.json", "--size", "320x200", "-o", "again.png"
    assert machine.python("-m", "volkit", *again, cwd=screen.folder).returncode == 0
    np.testing.assert_array_equal(
        *(Image.open(screen.folder / name) for name in ("again.png", "volkit-002.png"))
    )

    screen.xdotool("windowsize", screen.window, 401, 301)
    assert screen.shows(renderer.render(scene, (401, 301)))
    screen.xdotool("key", "f")
    assert screen.shows(renderer.render(scene, SCREEN))
    screen.xdotool("key", "q")
    assert screen.ending() == (0, "")


def test_moving_the_window_one_row_swaps_the_interlace_and_ctrl_c_answers(screen):
    renderer = vk.Renderer(blobs())
    screen.view("--stereo", "rows", "--depth", "3")
    for top in (0, 1):
        screen.xdotool("windowmove", screen.window, 0, top)
        assert screen.shows(renderer.render(AT_REST, SIZE, stereo=vk.Stereo("rows", swap=top, depth=3)), top)
    screen.program.send_signal(signal.SIGINT)
    assert screen.ending() == (1, "Aborted!")


def test_without_a_quad_buffer_there_is_a_notice_and_side_by_side(screen):
    screen.view("--stereo", "quad", "--swap")
    assert screen.shows(vk.render(blobs(), AT_REST, SIZE, stereo=vk.Stereo("sbs", swap=True)))
    screen.xdotool("key", "q")
    assert screen.ending() == (
        0,
        "The OpenGL driver grants no quad buffer, so the eyes are shown side by side.",
    )


# A driver that grants the buffers. What is drawn goes to the one real buffer, and is kept from there.
QUAD = """
import os, numpy as np, volkit as vk
from OpenGL import GL
from vispy import gloo
from tests.rendering.shapes import blobs
from volkit.viewers import desktop, window

asked, chosen, drawn = [], [], {}
open_canvas, draw_part = desktop.Desktop.open_canvas, window.Window._draw_part
desktop.Desktop.open_canvas = lambda self, config, **rest: asked.append(config) or open_canvas(self, **rest)
GL.glGetBooleanv, GL.glDrawBuffer = lambda name: name == GL.GL_STEREO, chosen.append

def draw_and_keep(self, part):
    draw_part(self, part)
    if self._drawn and self._drawn.refined:
        drawn[chosen[-1].name] = gloo.read_pixels((0, 0, 320, 200))
        np.savez("partial.npz", **drawn)
        os.replace("partial.npz", "drawn.npz")

window.Window._draw_part = draw_and_keep
vk.view(blobs(), size=(320, 200), stereo=vk.Stereo("quad", depth=3))
assert asked == [{"stereo": True}]
"""


def test_each_eye_is_drawn_into_its_own_back_buffer(screen):
    screen.start("-c", QUAD)
    left, right = np.hsplit(vk.render(blobs(), AT_REST, (640, 200), stereo=vk.Stereo("sbs", depth=3)), 2)

    def holds(buffer, picture):
        drawn = dict(np.load(path)) if (path := screen.folder / "drawn.npz").exists() else {}
        return buffer in drawn and difference(drawn[buffer], picture)[..., :3].max() <= 1

    # A key clears the greeting.
    screen.xdotool("key", "z")
    assert screen.until(lambda: holds("GL_BACK_LEFT", left) and holds("GL_BACK_RIGHT", right))
    screen.xdotool("key", "s", "z")
    assert screen.until(lambda: holds("GL_BACK", vk.render(blobs(), AT_REST, SIZE)))
    screen.xdotool("key", "q")
    assert screen.ending() == (0, "")


LIVE = """
import numpy as np, volkit as vk
from tests.rendering.shapes import blobs
field = vk.Field(blobs())
viewer = vk.view(field, size=(320, 200), block=False, mode="mip", clim=(0, 1))
input()
viewer.update(vk.stencil(lambda u: u[0, 0, 9])(field, boundary="wrap", out=field))
field.set(0 * blobs())
input()
viewer.close()
viewer.update(field)
assert viewer.closed
vk.view(blobs(), block=False)
"""


def test_a_program_updates_a_live_window(screen):
    screen.start("-c", LIVE)
    for shift in (0, -9):
        assert screen.shows(vk.render(np.roll(blobs(), shift, 2), AT_REST, SIZE, mode="mip", clim=(0, 1)))
        print(file=screen.program.stdin, flush=True)
    assert screen.ending() == (0, "")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("display", [None, "/no/such/display:0"])
def test_without_a_display_the_way_out_is_named(display, tmp_path):
    vk.save(tmp_path / "scan.h5", blobs())
    run = machine.python("-m", "volkit", "view", tmp_path / "scan.h5", DISPLAY=display, WAYLAND_DISPLAY=None)
    assert run.returncode == 1
    assert "volkit render" in run.stderr
    assert "Traceback" not in run.stderr
