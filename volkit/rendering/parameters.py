"""Fills in the `View` struct of view.cl."""

from typing import Any

import numpy as np

from volkit.opencl.storage import vector4
from volkit.rendering import geometry
from volkit.rendering.camera import basis
from volkit.rendering.colours import parse_colour, to_linear
from volkit.rendering.geometry import Placement
from volkit.rendering.scene import Scene
from volkit.rendering.stereo import Size, arrange
from volkit.rendering.tables import COLOURS, Tables

_VIEW = np.dtype(
    [
        ("eyes", "f4", (2, 6, 4)),
        ("to_voxel", "f4", (3, 4)),
        ("lights", "f4", (3, 4)),
        ("background", "f4", 4),
        ("lookups", "f4", 4),
        ("size", "i4", 4),
        ("eye_corners", "i4", (2, 2)),
        ("weave", "i4", 4),
        ("sizes", "i4", (2, 2)),
        ("step_iso_per_range", "f4", 3),
        ("shading_skipping_anaglyph", "i4", 3),
        ("padding", "i4", 2),
    ]
)

_KEY_LIGHT = -0.54, 0.58, -0.61  # towards it, as right, up and forward of the camera


def view_struct(
    placement: Placement,
    shape: tuple[int, ...],
    scene: Scene,
    tables: Tables,
    size: Size,
    step: float,
    skipping: bool,
    screen_position: Size,
) -> Any:
    arrangement = arrange(scene.stereo, size)
    axes = np.array(basis(scene.camera))
    key, to_viewer = np.dot(_KEY_LIGHT, axes), -axes[2]
    *background, coverage = parse_colour(scene.background)
    view = np.zeros((), _VIEW)
    with np.errstate(over="ignore"):
        view["eyes"][..., :3] = geometry.eyes(placement, scene.camera, scene.stereo, arrangement.aspect)
    view["to_voxel"][:, :3] = placement.to_voxel
    view["lights"][:, :3] = [light / np.linalg.norm(light) for light in (key, key + to_viewer, to_viewer)]
    view["background"] = *(to_linear(np.array(background)) * coverage), coverage
    view["lookups"] = tables.lookups
    view["size"] = vector4(shape)
    view["eye_corners"] = arrangement.corners
    view["weave"] = *arrangement.weave, np.dot(arrangement.weave, screen_position) % 2, 0
    view["sizes"] = size, arrangement.eye_size
    view["step_iso_per_range"] = step, tables.iso, tables.lookups[1] / (COLOURS - 1)
    view["shading_skipping_anaglyph"] = (
        scene.shading,
        skipping,
        scene.stereo is not None and scene.stereo.layout == "anaglyph",
    )
    return view
