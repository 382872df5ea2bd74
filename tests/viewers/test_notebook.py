"""Drives the widget in a real JupyterLab, in Chromium."""

import base64
import io
import json
import secrets
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import volkit as vk
from tests import machine
from tests.rendering.shapes import blobs
from tests.viewers.screens import AT_REST, is_same, until

CELL = """
import pathlib, time, numpy as np, volkit as vk
from tests.rendering.shapes import blobs
viewer = vk.view(blobs(), size=(320, 200), mode="mip", clim=(0, 1))
while not pathlib.Path("seen").exists():
    viewer.update(np.roll(blobs(), 9, 2))
    time.sleep(2)
viewer.update(blobs())
viewer
"""
PIXELS = """image => {
    const canvas = Object.assign(document.createElement("canvas"), {width: image.width, height: image.height});
    canvas.getContext("2d").drawImage(image, 0, 0, image.width, image.height);
    return canvas.toDataURL().split(",")[1];
}"""


@pytest.fixture
def notebook(browser, tmp_path):
    for name in ("jupyterlab", "jupyter_rfb"):
        pytest.importorskip(name)
    cell = {
        "cell_type": "code",
        "id": "0",
        "source": CELL,
        "metadata": {},
        "outputs": [],
        "execution_count": None,
    }
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    book = {"cells": [cell], "metadata": kernel, "nbformat": 4, "nbformat_minor": 5}
    (tmp_path / "view.ipynb").write_text(json.dumps(book))
    token, own = secrets.token_hex(16), dict.fromkeys(("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR"), tmp_path)
    offline = (
        "news_url=None",
        "check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "extension_manager=readonly",
    )
    options = "--no-browser", "--allow-root", "--ip=127.0.0.1", *(f"--LabApp.{each}" for each in offline)
    command, variables = (
        [sys.executable, "-m", "jupyterlab", *options],
        machine.environment(JUPYTER_TOKEN=token, **own),
    )
    with subprocess.Popen(command, env=variables, cwd=tmp_path, stderr=subprocess.DEVNULL) as server:
        try:
            about = until(lambda: "".join(each.read_text() for each in tmp_path.glob("jpserver-*.json")))
            page = browser.new_page(viewport={"width": 1400, "height": 900})
            page.set_default_timeout(180_000)
            page.goto(f"http://127.0.0.1:{json.loads(about)['port']}/doc/tree/view.ipynb?token={token}")
            page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]").wait_for(state="attached")
            yield page
        finally:
            (tmp_path / "seen").touch()
            server.terminate()


def test_a_running_cell_shows_live_and_then_the_widget_answers(notebook, tmp_path):
    view, look = notebook.locator(".jp-OutputArea img").first, AT_REST.replace(mode="mip", clim=(0, 1))

    def shows(voxels, *scenes):
        def is_there():
            shown = np.array(Image.open(io.BytesIO(base64.b64decode(view.evaluate(PIXELS)))))
            return any(is_same(shown, vk.render(voxels, each, shown.shape[1::-1])) for each in scenes)

        view.wait_for()
        return until(lambda: view.evaluate("image => image.width > 9") and is_there())

    notebook.locator(".cm-content").first.click()
    notebook.keyboard.press("Control+Enter")
    assert shows(np.roll(blobs(), 9, 2), look)
    (tmp_path / "seen").touch()
    assert shows(blobs(), look)

    view.click()
    notebook.keyboard.press("ArrowLeft")
    notebook.locator(".jp-OutputArea select").first.select_option("volume")
    assert shows(blobs(), turned := look.replace(mode="dvr", camera=vk.Camera(35)))
    for name in ("Save", "Save scene"):
        notebook.locator(".jp-OutputArea").get_by_role("button", name=name, exact=True).click()
    until((tmp_path / "volkit-001.json").exists)
    assert vk.Scene.load(tmp_path / "volkit-001.json").camera == turned.camera
    assert notebook.get_by_role("button", name="Undo", exact=True).count() == 1
