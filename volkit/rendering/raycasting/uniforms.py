"""The `View` struct of view.cl, and the part of it that follows the camera."""

from typing import Any

import numpy as np

from volkit.rendering.geometry import viewpoints
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.scene.camera import Camera, Vector, basis
from volkit.rendering.scene.colours import ink_on, parse_colour, to_linear
from volkit.rendering.scene.layer import MOST_LAYERS
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import Size, arrange
from volkit.rendering.volumes.sampling import BRICK

_CHANNEL = np.dtype(
    [
        ("lookups", "f4", 4),
        ("iso_per_range_per_full_slope", "f4", 3),
        ("solid_side_shading", "i4", 2),
        ("shown_to", "i4", 2),
        ("padding", "i4"),
    ]
)
VIEW = np.dtype(
    [
        ("eyes", "f4", (2, 6, 4)),
        ("channels", _CHANNEL, MOST_LAYERS),
        ("to_voxel", "f4", (3, 4)),
        ("lights", "f4", (3, 4)),
        ("background", "f4", 4),
        ("cells_a_voxel", "f4", 4),
        ("line_colour", "f4", 4),
        *((name, "f4", 4) for name in ("half_size", "corner", "piece_low", "piece_high")),
        ("size", "i4", 4),
        ("light_size", "i4", 4),
        ("eye_corners", "i4", (2, 2)),
        ("weave", "i4", 4),
        ("sizes", "i4", (2, 2)),
        ("step_aspect", "f4", 2),
        ("strengths", "f4", 3),
        *((name, "i4") for name in ("label_shading", "skipping", "anaglyph", "brick_count", "line_count")),
        ("plane_ends", "i4", 3),
        ("piece_part", "i4"),
        ("padding", "i4", 2),
    ]
)

AS_BRICK, BEFORE_BOX, IN_BOX, AFTER_BOX = range(4)

_KEY_LIGHT = -0.54, 0.58, -0.61  # towards it, as right, up and forward of the camera
_FIXED_LIGHT = -15.0, 50.0  # about the same for the default camera, but higher, so that it reaches all sides
# Ambient, key and fill. A fixed light may end up behind the volume, and loses some to shadows.
_FOLLOWING, _STAYING = (0.04, 0.76, 0.17), (0.03, 0.86, 0.21)
_LINE_WIDTH = 1 / 600  # of the picture's height


def fixed_light(scene: Scene) -> Vector | None:
    """The way to the key light, unless that follows the camera. Shadows keep it still, to be reused."""
    angles = scene.light or (_FIXED_LIGHT if scene.shadows else None)
    return None if angles is None else -basis(Camera(*angles))[2]


def light_beside(camera: Camera) -> tuple[float, float]:
    """The azimuth and elevation of the key light that follows this camera."""
    x, y, z = np.dot(_KEY_LIGHT, basis(camera))
    azimuth, elevation = np.degrees([np.arctan2(x, -y), np.arctan2(z, np.hypot(x, y))]).round(1).tolist()
    return azimuth, elevation


def view_struct(
    staged: Any, placement: Placement, scene: Scene, size: Size, step: float, screen_position: Size
) -> Any:
    """A copy of `staged`, which has all that does not change from frame to frame."""
    arrangement, axes = arrange(scene.stereo, size), np.array(basis(scene.camera))
    fixed, to_viewer = fixed_light(scene), -axes[2]
    key = np.dot(_KEY_LIGHT, axes) if fixed is None else fixed
    lights = np.array([key, key + to_viewer, to_viewer])
    *background, coverage = parse_colour(scene.background)
    view = staged.copy()
    with np.errstate(over="ignore"):
        view["eyes"][..., :3] = viewpoints.eyes(placement, scene.camera, scene.stereo, arrangement.aspect)
    view["lights"][:, :3] = lights / np.maximum(np.linalg.norm(lights, axis=1, keepdims=True), 1e-9)
    view["strengths"] = _FOLLOWING if fixed is None else _STAYING
    view["background"] = *(to_linear(np.array(background)) * coverage), coverage
    view["eye_corners"] = arrangement.corners
    view["weave"] = *arrangement.weave, np.dot(arrangement.weave, screen_position) % 2, 0
    view["sizes"] = size, arrangement.eye_size
    view["step_aspect"] = step, arrangement.aspect
    # A step is taken to pass no more than a brick.
    view["skipping"] &= step * placement.most_voxels_a_unit < BRICK - 1
    view["anaglyph"] = scene.stereo is not None and scene.stereo.layout == "anaglyph"
    if "box" in scene.overlays:
        grey = to_linear(np.array(0.2 + 0.5 * ink_on(scene.background)))
        view["line_colour"] = grey, grey, grey, max(_LINE_WIDTH, 1 / arrangement.eye_size[1]) / 2
    if scene.stereo is None or scene.stereo.swap:
        shown_to = view["channels"]["shown_to"]
        shown_to[:] = shown_to[:, ::-1].copy() if scene.stereo else 1
    return view
