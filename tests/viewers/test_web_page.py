"""Drives the web viewer's page in Chromium, as a user would."""

import io
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import h5py
import numpy as np
import pytest
from PIL import Image

import volkit as vk
from tests.rendering.shapes import blobs
from tests.viewers.screens import AT_REST, is_same, until

pytestmark = pytest.mark.slow

SIZE = 400, 600
NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture
def visit(browser):
    opened, complaints = [], []

    def visit(data, through=lambda url: url, context=None, **settings):
        viewer = vk.view(data, port=0, block=False, **settings)
        page = browser.new_page(viewport={"width": SIZE[0] + 340, "height": SIZE[1] + 28}, **context or {})
        opened.extend((page, viewer))
        page.set_default_timeout(180_000)
        page.on("pageerror", complaints.append)
        page.on("dialog", complaints.append)
        page.on("request", lambda request: request.is_navigation_request() or complaints.append(request))
        page.goto(through(viewer.url))
        return viewer, page

    yield visit
    for each in opened:
        each.close()
    assert not complaints


def shows(page, picture):
    return until(
        lambda: is_same(np.array(Image.open(io.BytesIO(page.locator("#view").screenshot()))), picture)
    )


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def click(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).click()


def choose(page, label, option):
    """Opens the list, and walks down it."""
    (field := page.get_by_role("combobox", name=label)).click()
    place = field.locator("option").all_inner_texts().index(option)
    for key in ("Home", *["ArrowDown"] * place, "Enter"):
        page.keyboard.press(key)


def enter(page, field, text, end="Enter"):
    field.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)
    page.keyboard.press(end)


def test_fields_take_keystrokes_and_keep_them_from_the_picture(visit):
    viewer, page = visit(blobs(), mode="iso", clim=(0, 1))
    low, high = (page.locator("[data-name=range] input").nth(end) for end in (0, 1))
    enter(page, low, "-2.5e-1")
    assert until(lambda: viewer.scene.layers[0].clim == (-0.25, 1))
    high.click()
    for key in ("End", "Backspace", "5", "ArrowLeft", "1", "Tab"):
        page.keyboard.press(key)
    assert until(lambda: viewer.scene.layers[0].clim == (-0.25, 15))
    before = viewer.scene
    enter(page, high, "so many x")
    assert until(lambda: high.input_value() == "15")
    enter(page, page.get_by_label("Surface at"), "0.3")
    assert until(lambda: viewer.scene == before.replace(iso=0.3))


def test_lists_boxes_sliders_buttons_and_colours_take_keys_and_clicks(visit):
    viewer, page = visit(blobs(), mode="mip")
    choose(page, "Colours", "magma")
    assert until(lambda: viewer.scene.layers[0].cmap == "magma")
    editor = page.locator("#editor").bounding_box()
    page.mouse.click(editor["x"] + editor["width"] / 2, editor["y"] + editor["height"] - 8)
    page.get_by_label("This colour").click()
    before = viewer.scene.layers[0].cmap
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert until(lambda: viewer.scene.layers[0].cmap != before)

    page.get_by_role("button", name="Light", exact=True).press("Enter")
    page.get_by_label("Shadows").click()
    assert until(lambda: viewer.scene.shadows)
    page.keyboard.press("Space")
    assert until(lambda: not viewer.scene.shadows)
    (height := page.get_by_label("Light height").first).click()
    assert until(lambda: viewer.scene.light and abs(viewer.scene.light[1]) < 2)
    camera = viewer.scene.camera
    for key, elevation in (("End", int(height.get_attribute("max"))), ("ArrowLeft", -1)):
        wanted = elevation if key == "End" else viewer.scene.light[1] + elevation
        page.keyboard.press(key)
        assert until(lambda wanted=wanted: viewer.scene.light[1] == wanted)
    assert viewer.scene.camera == camera


def test_a_scan_is_turned_edited_cut_and_saved_in_stereo(visit):
    renderer, (viewer, page) = vk.Renderer(blobs()), visit(blobs())
    assert shows(page, renderer.render(AT_REST, SIZE))
    drag(page, (100, 100), (220, 130))
    page.mouse.wheel(0, -100)
    editor = page.locator("#editor").bounding_box()
    drag(page, (editor["x"] + 12, editor["y"] + 8), (editor["x"] + editor["width"] / 2, editor["y"] + 8))
    click(page, "Cut", "z", "Stereo")
    choose(page, "Layout", "interlaced rows")
    page.get_by_label("Swap the eyes").click()
    choose(page, "Layout", "side by side")
    click(page, "Save")
    with page.expect_download() as scene_file:
        click(page, "Save scene")
    scene = vk.Scene.load(scene_file.value.path())
    assert scene == viewer.scene
    camera = scene.camera
    assert (camera.azimuth, camera.elevation, camera.zoom) == pytest.approx((-10, 30, 1.15), abs=1e-4)
    assert scene.stereo == vk.Stereo("sbs", swap=True)
    assert (scene.clips[0].normal, scene.layers[0].clim[0]) == (
        (1, 0, 0),
        pytest.approx(scene.layers[0].clim[1] / 2),
    )
    assert shows(page, renderer.render(scene, SIZE))
    with page.expect_download() as picture:
        page.keyboard.press("p")
    np.testing.assert_array_equal(Image.open(picture.value.path()), renderer.render(scene, SIZE))
    click(page, "Full screen")
    assert shows(page, renderer.render(scene, (SIZE[0] + 340, SIZE[1] + 28)))


def test_fingers_orbit_and_pinch_on_a_high_dpi_screen(visit):
    viewer, page = visit(
        blobs(), context={"has_touch": True, "device_scale_factor": 2}, samples=1, mode="mip"
    )
    assert shows(page, vk.render(blobs(), size=(800, 1200), mode="mip"))
    protocol = page.context.new_cdp_session(page)

    def touch(*steps):
        for kind, places in zip(("touchStart", "touchMove", "touchEnd"), (*steps, []), strict=True):
            points = [{"x": x, "y": y} for x, y in places]
            protocol.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch([(100, 100)], [(220, 130)])
    assert until(lambda: viewer.scene.camera == vk.Camera(-10, 30))
    touch([(150, 300), (250, 300)], [(100, 300), (300, 300)])
    assert until(lambda: viewer.scene.camera.zoom == pytest.approx(2))
    assert viewer.scene.camera.azimuth == -10


def test_a_fractional_scaling_keeps_the_framing(visit):
    _, page = visit(blobs(), context={"device_scale_factor": 1.5}, samples=1, mode="mip")
    assert shows(page, vk.render(blobs(), size=(600, 900), mode="mip"))


def test_names_stay_text_and_time_and_channels_are_chosen(visit, tmp_path):
    voxels = np.stack([[np.roll(blobs(), 5 * t + 9 * c, 2) for c in range(2)] for t in range(3)])
    with h5py.File(path := tmp_path / f"{NAME}.h5", "w") as file:
        file["small"], file[NAME] = blobs((5, 5, 5)), voxels
        file[NAME].attrs["axes"] = "tczyx"
    _, page = visit(path, mode="mip", clim=(0, 1))
    page.get_by_label("Time").first.press("End")
    click(page, "channel 0")
    layers = [vk.Layer(visible=False), vk.Layer()]
    assert shows(page, vk.render(list(voxels[2]), AT_REST, SIZE, mode="mip", layers=layers, clim=(0, 1)))
    assert page.title() == f"{NAME}.h5 - volkit"
    assert f"/{NAME}" in page.get_by_label("Dataset").inner_text()
    assert not page.locator("img").count()


class Tunnel:
    """Forwards another port, as ssh does, and can be down."""

    def __init__(self):
        self.listener, self.ends = socket.create_server(("127.0.0.1", 0)), []
        self.is_up = True

    def to(self, url):
        threading.Thread(target=self._accept, args=(urlsplit(url).port,), daemon=True).start()
        return f"http://localhost:{self.listener.getsockname()[1]}/?{urlsplit(url).query}"

    def cut(self):
        self.is_up = False
        for end in self.ends[:]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self, port):
        with suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                if not self.is_up:
                    near.close()
                    continue
                pair = near, socket.create_connection(("127.0.0.1", port))
                self.ends += pair
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)


def test_a_live_run_shows_through_a_tunnel_that_breaks_and_comes_back(visit):
    tunnel, settings = Tunnel(), {"mode": "mip", "clim": (0, 1)}
    viewer, page = visit(blobs(), tunnel.to, **settings)
    for shift in (4, 8):
        viewer.update(moved := np.roll(blobs(), shift, 2))
        assert shows(page, vk.render(moved, AT_REST, SIZE, **settings))
        tunnel.cut()
        page.get_by_text("The link is lost").wait_for()
        tunnel.is_up = True
    page.get_by_text("The link is lost").wait_for(state="hidden")
    viewer.update(blobs())
    assert shows(page, vk.render(blobs(), AT_REST, SIZE, **settings))
    viewer.close()
    page.get_by_text("The viewer has been closed").wait_for()
    tunnel.listener.close()
