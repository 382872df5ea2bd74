import ctypes.util
import shutil
import subprocess

import pytest

from tests import machine
from tests.viewers.fake_frontend import FakeFrontend
from tests.viewers.screens import SCREEN, VirtualScreen
from volkit.opencl.devices.runtime import Runtime

OFFLINE = "background-networking", "component-update", "sync", "quic", "gpu"


@pytest.fixture(autouse=True)
def nothing_built_ahead(monkeypatch):
    """Each viewer would else build a dozen kernels that its test never runs."""
    monkeypatch.setattr(Runtime, "build_ahead", lambda *_, **how: False)


@pytest.fixture
def screen(tmp_path):
    present = shutil.which("Xvfb") and shutil.which("xdotool") and ctypes.util.find_library("GLX_mesa")
    machine.require(present, "xvfb xdotool libgl1 libglx-mesa0 libgl1-mesa-dri")
    size = "{}x{}x24".format(*SCREEN)
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", size]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        screen = VirtualScreen(f":{server.stdout.readline().strip()}", tmp_path)
        yield screen
        if screen.program:
            screen.program.kill()
            screen.program.wait()
        server.terminate()


@pytest.fixture(scope="module")
def playwright():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def chromium(playwright):
    machine.require(shutil.which("chromium"), "chromium")
    flags = ["--no-first-run", *(f"--disable-{name}" for name in OFFLINE)]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture(scope="module")
def firefox(playwright, tmp_path_factory):
    """Returns the system's own Firefox, which this channel drives through WebDriver BiDi."""
    machine.require(shutil.which("firefox-esr"), "firefox-esr")
    downloads = tmp_path_factory.mktemp("downloads")
    browser = playwright.firefox.launch(
        channel="moz-firefox", executable_path=shutil.which("firefox-esr"), downloads_path=downloads
    )
    browser.downloads = downloads
    return browser


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Returns a function that starts a session behind a `FakeFrontend`."""
    monkeypatch.chdir(tmp_path)
    frontends = []
    yield lambda *data, **settings: frontends.append(FakeFrontend(*data, **settings)) or frontends[-1]
    for frontend in frontends:
        frontend.session.close()
