"""`view`: a window on a volume."""

import os
import sys
from pathlib import Path
from typing import Any

from volkit.rendering.engine import Engine
from volkit.rendering.scene import Scene, as_scene
from volkit.rendering.stereo import Size, arrange, checked_size
from volkit.viewers.desktop import desktop, require_display

_SAMPLES_AT_REST = 8


class Viewer:
    """An open window, as `view` returns it."""

    def __init__(self, engine: Engine, scene: Scene, size: Size, title: str) -> None:
        self._desktop = desktop()
        from volkit.viewers.window import Window

        self._window = self._desktop.call(lambda: Window(self._desktop, engine, scene, size, title))

    @property
    def scene(self) -> Scene:
        """The scene as the user has turned it, ready for `vk.render`."""
        return self._window.controls.scene

    @property
    def closed(self) -> bool:
        return self._window.closed.is_set()

    def update(self, data: Any) -> None:
        """Shows these values, as they are now, in the same geometry. Does nothing once closed."""
        if not self.closed:
            self._window.feed.offer(data)
            self._desktop.keep_up()

    def wait(self) -> None:
        """Returns when the window has been closed."""
        self._desktop.wait(self._window.closed)

    def close(self) -> None:
        self._desktop.call(self._window.close)


def view(
    data: Any,
    scene: Scene | None = None,
    size: tuple[int, int] = (1280, 720),
    *,
    block: bool | None = None,
    device: Any = None,
    path: str = "auto",
    labels: Any = None,
    title: str | None = None,
    **changes: Any,
) -> Viewer:
    """Opens a window on a path, `Volume`, `Field` or array.

    Returns when the window is closed; with `block=False`, or in an interactive interpreter, at once.
    """
    scene, size = as_scene(scene, changes), checked_size(size)
    arrange(scene.stereo, size)
    require_display()
    name = title or (Path(data).name if isinstance(data, str | os.PathLike) else None)
    engine = Engine(data, device, path, scene.smooth or 0, labels=labels)
    engine.layers(scene)
    scene = scene.replace(samples=scene.samples or _SAMPLES_AT_REST)
    viewer = Viewer(engine, scene, size, f"{name} - volkit" if name else "volkit")
    interactive = hasattr(sys, "ps1") or sys.flags.interactive
    if not interactive or sys.platform == "darwin" if block is None else block:
        try:
            viewer.wait()
        finally:
            viewer.close()
    return viewer
