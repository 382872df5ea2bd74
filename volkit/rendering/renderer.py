"""`Renderer` and `render`: pictures of a volume, with no display or OpenGL."""

from typing import Any

from volkit import checks
from volkit.errors import InputError
from volkit.opencl import field as fields
from volkit.opencl.devices.device import Device, runtime_of
from volkit.rendering.engine import Engine, Setup
from volkit.rendering.raycasting.picking import Pick
from volkit.rendering.resident_engine import ResidentEngine
from volkit.rendering.scene.scene import Scene, as_scene, checked_smooth
from volkit.rendering.scene.stereo import USUAL_SIZE, Frame, checked_layout, checked_size
from volkit.rendering.volumes import inputs
from volkit.rendering.volumes.budget import Budget


class Renderer:
    """Keeps `data` on the device as it is now, for many pictures.

    `data` is a path, `Volume`, `Field` or array, or a list of them as channels. `labels` is another, of whole
    numbers; True takes `data` itself for labels. `path` is "image", "buffer" or "auto". `smooth` serves the
    scenes that leave theirs open. `skipping=False` marches through empty space too, for a benchmark.

    Data that does not fit in `memory` is read again for each picture, in bricks; or, unless `exact`, drawn
    from coarser levels, as in a viewer.
    """

    def __init__(
        self,
        data: Any,
        device: Any = None,
        path: str = "auto",
        *,
        labels: Any = None,
        smooth: float = 0.0,
        skipping: bool = True,
        memory: int | str | None = None,
        exact: bool = True,
    ) -> None:
        options: dict[str, Any] = {"skipping": skipping, "labels": labels, "memory": memory, "exact": exact}
        self._engine = make_engine(data, device, path, smooth, **options)

    @property
    def device(self) -> Device:
        return self._engine.device

    @property
    def path(self) -> str:
        """The path that runs: "image" or "buffer"."""
        return self._engine.path

    def render(
        self,
        scene: Scene | None = None,
        size: tuple[int, int] = USUAL_SIZE,
        *,
        progress: bool | None = None,
        **changes: Any,
    ) -> Frame:
        """uint8 RGBA of shape (height, width, 4), top row first. `changes` are settings of the scene."""
        return self._engine.settled_frame(as_scene(scene, changes), checked_size(size), progress)

    def pick(
        self,
        pixel: tuple[int, int],
        scene: Scene | None = None,
        size: tuple[int, int] = USUAL_SIZE,
        **changes: Any,
    ) -> Pick | None:
        """What `render`'s picture shows at `pixel`, (x, y) from its top left. None for the background."""
        (width, height), (x, y) = checked_size(size), checks.pair("pixel", "(x, y)", pixel)
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"pixel ({x:g}, {y:g}) lies outside a picture of {width}x{height}.")
        self._engine.settle(scene := as_scene(scene, changes), (width, height))
        return self._engine.pick(scene, (width, height), (int(x), int(y)))

    def __repr__(self) -> str:
        return f"<Renderer on {self.device.name}, by the {self.path} path>"


def render(
    data: Any,
    scene: Scene | None = None,
    size: tuple[int, int] = USUAL_SIZE,
    *,
    labels: Any = None,
    device: Any = None,
    path: str = "auto",
    progress: bool | None = None,
    memory: int | str | None = None,
    exact: bool = True,
    **changes: Any,
) -> Frame:
    """One picture of `data`. For several, a `Renderer` saves uploading it again."""
    scene, size = as_scene(scene, changes), checked_size(size)
    checked_layout(scene.stereo, size)
    engine = make_engine(data, device, path, labels=labels, memory=memory, exact=exact, scene=scene)
    return engine.settled_frame(scene, size, progress)


PATHS = ("auto", "image", "buffer")


def make_engine(
    data: Any,
    device: Any = None,
    path: str = "auto",
    smooth: float = 0.0,
    *,
    skipping: bool = True,
    labels: Any = None,
    memory: Any = None,
    exact: bool = True,
    scene: Scene | None = None,
) -> Engine:
    """Unless `exact`, a volume that does not fit is shown by levels. A first `scene` gives `smooth`."""
    path = checks.choice("rendering path", path, PATHS)
    smooth = checked_smooth((scene.smooth or 0) if scene else smooth)
    skipping = checks.flag("skipping", skipping)
    exact = checks.flag("exact", exact)
    given = inputs.gather(data, labels, announces=True)
    device, has_fields = fields.common_device(given.fields, device), bool(given.fields)
    setup = Setup(device, path, smooth, skipping, Budget(runtime_of(device).capabilities, memory))
    given = given.aligned(device, setup.budget.room)
    is_filtered = bool(smooth) or (scene is not None and scene._is_filtered)
    if has_fields or setup.budget.fits(given, setup.wants_image, is_filtered):
        return ResidentEngine(given, setup)
    from volkit.rendering.out_of_core.multiresolution.engine import MultiresolutionEngine
    from volkit.rendering.out_of_core.streaming.engine import StreamingEngine

    return (StreamingEngine if exact else MultiresolutionEngine)(given, setup)
