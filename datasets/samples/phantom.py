"""A CT-like phantom of a chest with contrast agent, in Hounsfield units plus 1000.

Shapes are signed distances in a cube from -1 to 1, with the head towards +z and the front towards -y.
Only element-wise NumPy is used, so the same function fills arrays and traces as a stencil.
"""

from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from volkit.checks import Triple

Point = tuple[np.ndarray, np.ndarray, np.ndarray]  # (z, y, x)

_VERTEBRA_PITCH = 0.118  # the distance from one vertebra to the next
_AIR, _LUNG, _TISSUE, _HEART, _BLOOD, _MARROW, _BONE = 20.0, 170.0, 1020.0, 1300.0, 1400.0, 1500.0, 2250.0


def density(z: Any, y: Any, x: Any, voxel: float) -> Any:  # noqa: ANN401  (arrays, or a stencil's traced values)
    """Returns the phantom's values at these coordinates, with edges as soft as a scan of this spacing."""
    point = z, y, x
    skeleton = _union(_spine(point), _ribs(point), _shoulders(point), _sternum(point))
    value: float | np.ndarray = _AIR
    for distance, material in (
        (_body(point), _TISSUE),
        (_lungs(point), _LUNG),
        (_organs(point), _HEART),
        (_vessels(point), _BLOOD),
        (skeleton, _BONE),
        (skeleton + 0.03, _MARROW),
    ):
        covered = np.clip(0.5 - distance / (3.0 * voxel), 0.0, 1.0)
        value = value + (material - value) * covered * covered * (3 - 2 * covered)
    grain = np.sin(z * 1291.7 + y * 3117.3 + x * 2749.9) * 437.585
    return value + 30.0 * (grain - np.floor(grain) - 0.5)


def _length(*components: np.ndarray) -> np.ndarray:
    length: np.ndarray = np.sqrt(sum(component * component for component in components))
    return length


def _union(*distances: np.ndarray) -> np.ndarray:
    return reduce(np.minimum, distances)


def _blend(a: np.ndarray, b: np.ndarray, width: float) -> np.ndarray:
    """Returns the smooth union of two shapes, with a fillet of this width."""
    overlap = np.maximum(width - np.abs(a - b), 0.0)
    distance: np.ndarray = np.minimum(a, b) - overlap * overlap * (0.25 / width)
    return distance


def _ellipsoid(point: Point, centre: Triple, radii: Triple) -> np.ndarray:
    scaled: list[np.ndarray] = [(p - c) / r for p, c, r in zip(point, centre, radii, strict=True)]
    distance: np.ndarray = (_length(*scaled) - 1) * min(radii)
    return distance


def _tube(point: Point, *knots: tuple[float, float, float, float]) -> np.ndarray:
    """Returns the distance to a tube through knots (z, y, x, radius)."""
    segments = []
    for start, end in pairwise(knots):
        axis = [b - a for a, b in zip(start[:3], end[:3], strict=True)]
        offset = [p - a for p, a in zip(point, start[:3], strict=True)]
        scale = 1 / sum(step * step for step in axis)
        along = np.clip(sum(o * (step * scale) for o, step in zip(offset, axis, strict=True)), 0.0, 1.0)
        across = _length(*(o - along * step for o, step in zip(offset, axis, strict=True)))
        segments.append(across - start[3] - along * (end[3] - start[3]))
    return _union(*segments)


def _body(point: Point) -> np.ndarray:
    z, y, x = point
    half_width = 0.70 + 0.06 * np.sin(2.4 * z + 0.7)
    trunk = _length(_length(x / half_width, y / 0.56), np.maximum(z - 0.2, 0.0) ** 2 / 0.38) - 1
    neck = _length(x, y - 0.12) - 0.24
    shoulders = _tube((z, y, np.abs(x)), (0.62, 0.1, 0.0, 0.24), (0.57, 0.08, 0.76, 0.19))
    return _blend(_blend(trunk * 0.56, shoulders, 0.14), neck, 0.12)


def _lungs(point: Point) -> np.ndarray:
    z, y, x = point
    lungs = _ellipsoid((z, y, np.abs(x) + 0.12 * z), (0.08, 0.03, 0.34), (0.52, 0.33, 0.22))
    above_diaphragm: np.ndarray = np.maximum(lungs, -_ellipsoid(point, (-0.62, 0.0, 0.0), (0.42, 0.6, 0.8)))
    return above_diaphragm


def _spine(point: Point) -> np.ndarray:
    z, y, x = point
    back = y - 0.24 - 0.05 * np.cos(2.6 * z - 0.4)
    level, side = z - _VERTEBRA_PITCH * np.rint(z / _VERTEBRA_PITCH), np.abs(x)
    waist = 0.072 - 0.016 * z + 7.0 * level * level
    body = -_blend(waist - _length(x * 0.85, back), 0.043 - np.abs(level), 0.02)
    arch = _length(_length(x, back - 0.105) - 0.05, level * 0.7) - 0.018
    wings = _tube((level, back, side), (0.0, 0.11, 0.05, 0.02), (0.01, 0.135, 0.14, 0.016))
    process = _tube((level, back, x), (0.02, 0.15, 0.0, 0.02), (-0.03, 0.225, 0.0, 0.015))
    return _blend(body, _union(arch, wings, process), 0.02)


def _ribs(point: Point) -> np.ndarray:
    z, y, x = point
    side = np.abs(x)
    # Ribs drop towards the front, then rise as cartilage to the sternum.
    forward = np.clip((0.36 - y) / 0.8, 0.0, 1.0)
    inward = np.maximum(0.36 - side, 0.0)
    height = z + 0.25 * forward - inward * forward * (0.42 - 0.6 * z)
    level = _VERTEBRA_PITCH * np.clip(np.rint(height / _VERTEBRA_PITCH), -4, 6)
    taper = np.sqrt(1 - 0.72 * np.clip((z + 0.12) / 0.84, 0.0, 1.0) ** 2)
    cage = (
        (_length((side - 0.1) / (0.50 * taper), (y - 0.12 + 0.14 * taper) / (0.42 * taper)) - 1)
        * 0.45
        * taper
    )
    rib = _length(cage, 0.75 * (height - level)) - 0.016
    # The lowest ribs stop short of the front.
    gap = np.minimum(-y, 0.05 - 1.1 * (z + 0.28) - side)
    return -_blend(-rib, -np.maximum(gap, 0.05 - side), 0.02)


def _sternum(point: Point) -> np.ndarray:
    z, y, x = point
    front = y + 0.44 - 0.42 * np.maximum(z + 0.05, 0.0) ** 2
    distance: np.ndarray = (
        _tube(
            (z, front * 2.2, x),
            (-0.27, 0, 0, 0.025),
            (-0.12, 0, 0, 0.06),
            (0.36, 0, 0, 0.05),
            (0.52, 0, 0, 0.075),
        )
        * 0.6
    )
    return distance


def _shoulders(point: Point) -> np.ndarray:
    half = point[0], point[1], np.abs(point[2])
    clavicle = _tube(
        half,
        (0.59, -0.25, 0.07, 0.032),
        (0.63, -0.19, 0.28, 0.022),
        (0.67, -0.02, 0.5, 0.022),
        (0.68, 0.06, 0.7, 0.028),
    )
    ridge = _tube(half, (0.68, 0.08, 0.72, 0.028), (0.62, 0.24, 0.6, 0.022), (0.5, 0.39, 0.3, 0.016))
    return _blend(
        _blend(clavicle, ridge, 0.03), _ellipsoid(half, (0.56, 0.07, 0.76), (0.085, 0.08, 0.08)), 0.02
    )


def _organs(point: Point) -> np.ndarray:
    z, y, x = point
    heart = _blend(
        _tube(point, (0.02, -0.1, 0.01, 0.17), (-0.15, -0.2, 0.17, 0.09)),
        _ellipsoid(point, (0.03, -0.08, -0.11), (0.13, 0.11, 0.1)),
        0.04,
    )
    half = z, y, np.abs(x) + 0.2 * (z + 0.72)
    kidneys = -_blend(
        -_ellipsoid(half, (-0.72, 0.17, 0.3), (0.18, 0.08, 0.105)),
        _ellipsoid(half, (-0.72, 0.14, 0.19), (0.06, 0.07, 0.07)),
        0.04,
    )
    return _union(heart, kidneys)


def _vessels(point: Point) -> np.ndarray:
    z, y, x = point
    half = z, y, np.abs(x)
    arch = _length(_length(np.maximum(z - 0.28, 0.0), y + 0.02) - 0.135, x - 0.02 - 0.3 * y) - 0.05
    aorta = _union(
        np.maximum(arch, 0.1 - z),
        _tube(point, (0.12, 0.115, 0.055, 0.05), (-0.4, 0.1, 0.045, 0.045), (-1.1, 0.06, 0.0, 0.04)),
    )
    branches = _union(
        _tube(half, (0.42, -0.04, 0.02, 0.024), (0.66, 0.0, 0.09, 0.02), (1.1, 0.03, 0.12, 0.017)),
        _tube(half, (0.55, -0.02, 0.06, 0.02), (0.61, 0.0, 0.3, 0.018), (0.44, 0.03, 0.68, 0.014)),
        _tube(half, (-0.66, 0.08, 0.02, 0.02), (-0.72, 0.15, 0.24, 0.016)),
        _tube(half, (0.2, -0.04, 0.0, 0.04), (0.16, 0.02, 0.24, 0.028), (-0.16, 0.1, 0.42, 0.008)),
        _tube(half, (0.16, 0.02, 0.24, 0.022), (0.42, 0.03, 0.3, 0.007)),
        _tube(half, (0.16, 0.02, 0.24, 0.02), (0.14, -0.08, 0.38, 0.013), (0.0, -0.17, 0.44, 0.006)),
        _tube(half, (0.1, 0.04, 0.28, 0.018), (0.2, 0.15, 0.42, 0.007)),
    )
    return _blend(aorta, branches, 0.02)
