"""`Renderer` and `render`: pictures of a volume, with no display or OpenGL."""

from typing import Any

from volkit.opencl.device import Device
from volkit.rendering.engine import Engine, Frame, checked_size
from volkit.rendering.scene import Scene, as_scene


class Renderer:
    """Keeps `data` (a path, `Volume`, `Field` or array) on the device as it is now, for many pictures.

    `path` is "image", "buffer" or "auto". `smooth` first blurs it by a Gaussian of that sigma, in smallest
    voxel edges. `skipping=False` marches through empty space too, which only a benchmark wants.
    """

    def __init__(
        self, data: Any, device: Any = None, path: str = "auto", *, smooth: float = 0.0, skipping: bool = True
    ) -> None:
        self._engine = Engine(data, device, path, smooth, skipping)

    @property
    def device(self) -> Device:
        return self._engine.device

    @property
    def path(self) -> str:
        """The path that runs: "image" or "buffer"."""
        return self._engine.path

    def render(
        self, scene: Scene | None = None, size: tuple[int, int] = (1280, 720), **changes: Any
    ) -> Frame:
        """uint8 RGBA of shape (height, width, 4), top row first. `changes` are settings of the scene."""
        frame = self._engine.frame(as_scene(scene, changes), checked_size(size))
        assert frame is not None
        return frame


def render(
    data: Any,
    scene: Scene | None = None,
    size: tuple[int, int] = (1280, 720),
    *,
    device: Any = None,
    path: str = "auto",
    smooth: float = 0.0,
    **changes: Any,
) -> Frame:
    """One picture of `data`. For several, a `Renderer` saves uploading it again."""
    scene, size = as_scene(scene, changes), checked_size(size)
    return Renderer(data, device, path, smooth=smooth).render(scene, size)
