"""A viewer builds ahead what the next click needs, and says when it must wait for a build."""

import threading

import pytest

from tests.rendering.shapes import blobs
from tests.viewers.screens import until
from volkit.host import build_notices
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.programs.builds import KernelSource


@pytest.mark.parametrize("keys", ["m", "mm", "mmmm", "a", "v", "smooth"])
def test_a_click_needs_no_kernel_that_was_not_asked_for(keys, start, monkeypatch):
    asked, used, kernel = set(), set(), Runtime.kernel
    monkeypatch.setattr(Runtime, "build_ahead", lambda _, sources, **how: asked.update(sources))
    frontend = start((1000 * blobs()).astype("u2"))
    frontend.picture()
    frontend.picture()

    def noted(runtime, *given, **options):
        used.add(KernelSource(*given, **options))
        return kernel(runtime, *given, **options)

    known = asked.copy()
    monkeypatch.setattr(Runtime, "kernel", noted)
    if keys == "smooth":
        frontend.session.set_scene(frontend.scene.replace(smooth=2.3))
    else:
        frontend.keys(*keys)
    frontend.picture()
    assert "frame" in {each.name for each in used}
    assert [each.name for each in used - known] == []


def test_it_says_so_and_answers_while_it_builds(start, monkeypatch):
    frontend, released, kernel = start(blobs()), threading.Event(), Runtime.kernel
    frontend.picture()

    def slow(*given, **options):
        with build_notices.building():
            released.wait()
        return kernel(*given, **options)

    def is_said():
        return "building kernels" in frontend.caption()

    monkeypatch.setattr(Runtime, "kernel", slow)
    try:
        frontend.keys("m")
        until(is_said)
        frontend.keys("m")
        assert frontend.scene.mode == "minip"
    finally:
        released.set()
    frontend.picture()
    assert not is_said()
