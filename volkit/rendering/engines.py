"""Chooses the engine for some data: one that holds it, or one that takes it in pieces."""

from typing import Any

from volkit import checks
from volkit.opencl import field as fields
from volkit.opencl.device import runtime_of
from volkit.rendering import inputs
from volkit.rendering.budget import Budget
from volkit.rendering.engine import Engine, Setup
from volkit.rendering.resident_engine import ResidentEngine
from volkit.rendering.scene import Scene, checked_smooth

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
    from volkit.rendering.large.streaming import StreamingEngine
    from volkit.rendering.large.zooming import ZoomingEngine

    return (StreamingEngine if exact else ZoomingEngine)(given, setup)
