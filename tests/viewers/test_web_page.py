"""Drives the web viewer's page in Chromium and in Firefox, as a user would."""

import csv
import io
import re
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import h5py
import numpy as np
import pytest
from PIL import Image

import volkit as vk
from tests.rendering.shapes import FRONT, bead, blobs, pixels_a_unit
from tests.rendering.test_framing import LOOK, VISIBLE, ball
from tests.viewers.screens import AT_REST, is_same, until

pytestmark = pytest.mark.slow

SIZE = 400, 600
NAME = "<img src=x onerror=alert(1)>"
# Firefox reports a link that is down, and the style that Playwright adds for a screenshot.
NO_FAULT = re.compile(r"ws://\S+/socket|blocked an inline style")


# Playwright cannot make Firefox take touches, keys in its pickers, or the full screen.
in_chromium = pytest.mark.parametrize("visit", ["chromium"], indirect=True)


@pytest.fixture(params=["chromium", "firefox"])
def visit(request):
    browser, opened, complaints = request.getfixturevalue(request.param), [], []

    def visit(data, through=lambda url: url, context=None, **settings):
        viewer = vk.view(data, port=0, block=False, **{"camera": vk.Camera()} | settings)
        page = browser.new_page(viewport={"width": SIZE[0] + 340, "height": SIZE[1] + 28}, **context or {})
        opened.extend((page, viewer))
        page.set_default_timeout(180_000)
        page.on("pageerror", lambda error: NO_FAULT.search(error.message) or complaints.append(error))
        page.on("dialog", lambda box: box.accept() if box.type == "confirm" else complaints.append(box))
        page.on(
            "request", lambda each: urlsplit(each.url).path in ("/", "/socket") or complaints.append(each)
        )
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
    field = page.get_by_role("combobox", name=label)
    if page.context.browser.browser_type.name == "firefox":
        field.select_option(label=option)  # its open list is not part of the page
        return
    field.click()
    place = field.locator("option").all_inner_texts().index(option)
    for key in ("Home", *["ArrowDown"] * place, "Enter"):
        page.keyboard.press(key)


def download(page, action):
    """Returns the name and the path of the file that an action downloads."""
    if (folder := getattr(page.context.browser, "downloads", None)) is None:
        with page.expect_download() as coming:
            action()
        return coming.value.suggested_filename, coming.value.path()
    # Firefox tells Playwright nothing of a download from a blob.
    before = set(folder.iterdir())
    action()
    (path,) = until(
        lambda: [
            each
            for each in set(folder.glob("volkit*")) - before
            if each.stat().st_size and each.suffix != ".part"
        ]
    )
    return path.name, path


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


@in_chromium
def test_path_tracing_is_a_click_away_and_settles_on_the_picture_of_render(visit):
    viewer, page = visit(blobs(), mode="path", samples=4)
    assert shows(page, vk.render(blobs(), viewer.scene, SIZE))
    click(page, "Light")
    choose(page, "Environment", "sky")
    drag(page, (200, 300), (260, 300))
    assert until(lambda: viewer.scene.environment == "sky" and viewer.scene.camera.azimuth != 30)
    assert shows(page, vk.render(blobs(), viewer.scene, SIZE))


@in_chromium
def test_each_style_of_labels_is_chosen_from_a_list(visit):
    mask = np.uint8(blobs() > 0.3)
    viewer, page = visit(blobs(), labels=mask, mode="slices", label_style="opaque")
    for option, style in (
        ("outlined", "outline"),
        ("tinted and outlined", "filled-outline"),
        ("opaque",) * 2,
    ):
        choose(page, "On slices", option)
        assert shows(page, vk.render(blobs(), viewer.scene, SIZE, labels=mask, label_style=style))


@in_chromium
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
    assert page.get_by_label("Shadows").is_disabled()
    page.keyboard.press("M")
    page.get_by_label("Shadows").click()
    assert until(lambda: viewer.scene.shadows)
    (height := page.get_by_label("Light height").first).click()
    assert until(lambda: viewer.scene.light and abs(viewer.scene.light[1]) < 2)
    camera = viewer.scene.camera
    for key in ("Tab", "Shift+Tab"):
        page.keyboard.press(key)
    for key, elevation in (("End", int(height.get_attribute("max"))), ("ArrowLeft", -1)):
        wanted = elevation if key == "End" else viewer.scene.light[1] + elevation
        page.keyboard.press(key)
        assert until(lambda wanted=wanted: viewer.scene.light[1] == wanted)
    assert viewer.scene.camera == camera


@in_chromium
def test_the_subject_is_fitted_by_a_click_or_a_key(visit):
    viewer, page = visit(ball(), samples=1, **LOOK)
    fitted = vk.render(ball(), size=SIZE, camera=VISIBLE, **LOOK)
    assert shows(page, vk.render(ball(), size=SIZE, **LOOK))
    click(page, "Fit")
    assert shows(page, fitted)
    page.keyboard.press("r")
    assert until(lambda: viewer.scene.camera == vk.Camera())
    page.keyboard.press("z")
    assert until(lambda: viewer.scene.camera.zoom > 2)
    assert shows(page, fitted)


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
    scene = vk.Scene.load(download(page, lambda: click(page, "Save scene"))[1])
    assert scene == viewer.scene
    camera = scene.camera
    assert (camera.azimuth, camera.elevation, camera.zoom) == pytest.approx((-10, 30, 1.15), abs=1e-4)
    assert scene.stereo == vk.Stereo("sbs", swap=True)
    assert (scene.clips[0].normal, scene.layers[0].clim[0]) == (
        (1, 0, 0),
        pytest.approx(scene.layers[0].clim[1] / 2),
    )
    assert shows(page, renderer.render(scene, SIZE))
    _, picture = download(page, lambda: page.keyboard.press("p"))
    np.testing.assert_array_equal(Image.open(picture), renderer.render(scene, SIZE))


@in_chromium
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
    assert f"/{NAME}" in page.get_by_label("Dataset").text_content()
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


def test_a_lost_link_puts_the_controls_back_and_keeps_a_quit(visit):
    tunnel = Tunnel()
    viewer, page = visit(blobs(), tunnel.to, mode="mip", clim=(0, 1))
    low, colours = page.locator("[data-name=range] input").first, page.get_by_label("Colours")
    colours.wait_for()
    tunnel.cut()
    (banner := page.get_by_text("The link is lost")).wait_for()
    choose(page, "Colours", "magma")
    enter(page, low, "0.5")
    assert (colours.input_value(), low.input_value()) == ("automatic", "0")
    click(page, "Quit")
    assert not viewer.closed
    assert banner.or_(page.get_by_text("will be closed")).is_visible()
    tunnel.is_up = True
    assert until(lambda: viewer.closed)
    page.get_by_text("The viewer has been closed").wait_for()
    assert viewer.scene.layers == (vk.Layer(clim=(0, 1)),)
    tunnel.listener.close()


@in_chromium
def test_full_screen_has_the_picture_alone_and_tells_of_a_lost_link(visit):
    tunnel = Tunnel()
    viewer, page = visit(blobs(), tunnel.to, mode="mip", samples=1)
    click(page, "Full screen")
    assert shows(page, vk.render(blobs(), viewer.scene, (SIZE[0] + 340, SIZE[1] + 28)))
    tunnel.cut()
    assert until(lambda: Image.open(io.BytesIO(page.screenshot())).getpixel((3, 3))[:3] == (0x78, 0x18, 0x14))
    tunnel.listener.close()


def test_each_page_points_through_its_own_layout(visit):
    voxels = np.zeros((21, 31, 41), np.float32)
    voxels[16, 15, 32] = 9
    viewer, page = visit(voxels, mode="mip", camera=FRONT, samples=1)

    def reads_the_bead():
        grey = np.array(Image.open(io.BytesIO(page.locator("#view").screenshot())))[..., 0]
        page.mouse.move(*np.add(np.unravel_index(grey.argmax(), grey.shape)[::-1], 0.5).tolist())
        return page.inner_text("#readout").endswith("voxel [16, 15, 32]")

    def editor():
        return page.locator("#editor").screenshot()

    assert until(reads_the_bead)
    own_editor, other = editor(), page.context.browser.new_page(viewport={"width": 650, "height": 500})
    other.goto(viewer.url)
    assert until(lambda: "650" in page.inner_text("#speed"))
    page.bring_to_front()
    page.mouse.move(1, 1)
    assert until(lambda: not page.inner_text("#readout"))
    assert until(reads_the_bead)
    assert "650" in page.inner_text("#speed")
    assert editor() == own_editor
    other.close()
    assert shows(page, vk.render(voxels, viewer.scene, SIZE))


def test_a_range_is_typed_across_its_old_end_and_escape_cancels(visit):
    viewer, page = visit(3000 * blobs(), mode="mip", clim=(200, 2000))
    low, high = (page.locator("[data-name=range] input").nth(end) for end in (0, 1))
    error = page.locator("[data-name=range] small")
    enter(page, low, "2500", "Tab")
    error.wait_for()
    page.keyboard.type("3000.5\n")
    assert until(lambda: viewer.scene.layers[0].clim == (2500, 3000.5))
    error.wait_for(state="hidden")
    enter(page, high, "1", "Escape")
    enter(page, low, "much")
    page.mouse.click(20, 20)
    assert until(lambda: "'much' is no number" in error.inner_text() and low.input_value() == "2500")
    page.get_by_role("button", name="Cut").click()
    page.locator("[data-name='crop z'] input").first.fill("x")
    page.get_by_role("button", name="Show dots").click(delay=500)
    page.get_by_role("button", name="Show dots", pressed=False).wait_for()
    click(page, "Look")
    low.press("Escape")
    error.wait_for(state="hidden")
    assert (viewer.scene.layers[0].clim, high.input_value()) == ((2500, 3000.5), "3000.5")


def test_keys_reach_the_picture_after_a_click_and_a_slow_drag_is_one_step(visit):
    viewer, page = visit(vk.Volume(np.stack([blobs()] * 2), axes="tzyx"), mode="mip", stereo="sbs")
    click(page, "Stereo")
    box = (slider := page.get_by_label("Depth").first).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, middle := box["y"] + box["height"] / 2)
    page.mouse.down()
    page.wait_for_timeout(1200)
    page.mouse.move(box["x"] + box["width"], middle)
    page.mouse.up()
    assert until(lambda: viewer.scene.stereo.depth == 3)
    for keys, depth in (("Control+z", 1), ("Control+y", 3)):
        page.keyboard.press(keys)
        assert until(lambda depth=depth: viewer.scene.stereo.depth == depth)

    play = page.get_by_role("button", name="Play")
    for number, control in enumerate((slider, page.get_by_label("Swap the eyes")), 1):
        control.click()
        page.keyboard.press("ArrowLeft")
        page.keyboard.press("Space")
        assert until(lambda n=number: play.get_attribute("aria-pressed") == ("true" if n == 1 else "false"))
        assert viewer.scene.camera.azimuth == 30 + 5 * number
    assert viewer.scene.stereo.swap


def test_interlaced_rows_follow_the_window(visit):
    viewer, page = visit(blobs(), mode="mip", stereo=vk.Stereo("rows", depth=3), samples=1)
    pictures = [
        vk.render(blobs(), viewer.scene, SIZE, stereo=vk.Stereo("rows", each, 3)) for each in (False, True)
    ]
    # A window without a screen cannot be moved, so the page is told that it has been.
    place = """y => {
        for (const name of ["screenY", "mozInnerScreenY"])
            Object.defineProperty(window, name, {value: y, configurable: true});
    }"""
    for y in (101, 102, 103):
        page.evaluate(place, y)
        assert shows(page, pictures[y % 2])


def test_a_ruler_is_clicked_and_downloaded_and_the_command_names_the_scene(visit):
    voxels = bead(shape := (21, 31, 41), (0, 0, -10)) + bead(shape, (0, 0, 14))
    viewer, page = visit(vk.Volume(voxels, 0.5, "mm"), mode="mip", camera=FRONT, samples=1)
    assert shows(page, vk.render(voxels, viewer.scene, SIZE))
    click(page, "Measure", "Ruler")
    page.get_by_text("Click on the ruler's start").wait_for()
    for x in (-10, 14):
        page.mouse.click(SIZE[0] / 2 + x * pixels_a_unit(shape, SIZE[0]), SIZE[1] / 2)
    page.get_by_text("Length: ").wait_for()
    _, table = download(page, lambda: click(page, "Save all as CSV"))
    (row,) = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert (float(row["value"]), row["unit"]) == (pytest.approx(12, abs=0.1), "mm")
    click(page, "Save")
    assert download(page, lambda: click(page, "Save scene"))[0] in page.inner_text("code")


@in_chromium
def test_on_a_phone_a_swipe_over_the_editor_scrolls_and_long_names_share_their_row(visit):
    channels = vk.Volume(np.stack([blobs()] * 3), axes="czyx", channel_names=["W" * 90, "DAPI", "GFP"])
    viewer, page = visit(channels, context={"has_touch": True})
    page.set_viewport_size({"width": 390, "height": 800})
    (editor := page.locator("#editor")).scroll_into_view_if_needed()
    assert page.get_by_role("button", name="DAPI").bounding_box()["width"] > 100
    before, box, protocol = viewer.scene, editor.bounding_box(), page.context.new_cdp_session(page)
    scrolled = page.evaluate(position := "document.querySelector('aside').scrollTop")
    x, y = box["x"] + 0.6 * box["width"], box["y"] + 40
    for kind, drop in (("touchStart", 0), *(("touchMove", 15 * n) for n in range(1, 6)), ("touchEnd", None)):
        points = [] if drop is None else [{"x": x, "y": y + drop}]
        protocol.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert until(lambda: page.evaluate(position) < scrolled)
    page.keyboard.press("l")
    assert until(lambda: viewer.scene == before.replace(shading=False))
