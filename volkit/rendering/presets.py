"""Looks for the common kinds of data. CT's stand at Hounsfield units, and the others follow the histogram."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.rendering.classes import Classes
from volkit.rendering.colours import Stops

Points = tuple[tuple[float, float], ...]


class Recipe(NamedTuple):
    """Levels are shares of the range. A density is the optical depth over the volume's width."""

    colours: Stops
    densities: Points
    iso: float
    is_lit: bool = True


class _Tissues(NamedTuple):
    window: tuple[float, float]
    colours: Stops
    densities: Points
    iso: float


CT = {
    "ct-bone": _Tissues(
        (-400, 1400),
        ((140, "#b06a48"), (260, "#dcb48c"), (480, "#efe0c2"), (1400, "#fffdf6")),
        ((150, 0), (260, 60), (500, 500)),
        300,
    ),
    "ct-soft-tissue": _Tissues(
        (-250, 450),
        (
            (-250, "#e0ac8c"),
            (-90, "#ecc890"),
            (10, "#b85444"),
            (90, "#bc3a30"),
            (200, "#e8b490"),
            (450, "#fff8e8"),
        ),
        ((-600, 0), (-300, 500)),
        -400,
    ),
    "ct-vessels": _Tissues(
        (-150, 750),
        ((130, "#801414"), (240, "#cc2c20"), (400, "#e45838"), (540, "#f0d0a8"), (750, "#fffaf0")),
        ((130, 0), (210, 40), (340, 250), (750, 500)),
        200,
    ),
}


def ct(name: str) -> Recipe:
    (low, high), colours, densities, iso = CT[name]

    def share(value: float) -> float:
        return (value - low) / (high - low)

    stops = (0.0, colours[0][1]), *((share(value), colour) for value, colour in colours if value > low)
    return Recipe(stops, tuple((share(value), density) for value, density in densities), share(iso))


def hounsfield_scale(
    bulk: tuple[float, float], counts: NDArray[np.float64], classes: Classes
) -> tuple[float, float, str | None]:
    """The value of water, the values to one Hounsfield unit, and a notice if those are a guess."""
    low, high = bulk
    if low > -500 and high <= 255:
        water = low + classes.soft_median * (high - low)
        guess = f"{low:g} is taken for air and {water:.4g} for water"
        return water, (water - low) / 1000, f"The values are no Hounsfield units. For the preset, {guess}."
    values = np.linspace(low, high, len(counts))
    tissue, dip = counts[abs(values - 1025) < 150].sum(), counts[abs(values - 600) < 150].sum()
    if low > -500 and tissue > max(0.02, 1.5 * dip):
        return 1024, 1, "The values seem to be Hounsfield units plus 1024, and the preset takes them so."
    return 0, 1, None


def mri(classes: Classes) -> Recipe:
    """Opaque from the skin in, and grey, so that a cut reads as a slice does."""
    soft = classes.soft
    colours = (
        (0.0, "#a08878"),
        (soft, "#b8a090"),
        (1.15 * soft, "#58504c"),
        (classes.dense, "#b8b0a8"),
        (1.0, "#ffffff"),
    )
    return Recipe(
        tuple(sorted((min(at, 1.0), colour) for at, colour in colours)),
        ((0.7 * soft, 0), (1.2 * soft, 250)),
        soft,
    )


def glow(classes: Classes, tint: str, is_lit: bool) -> Recipe:
    """Bright objects in the dark. The fewer they are, the denser."""
    width = max(1 - classes.background_share, 1e-4) ** 0.5
    foot, full = 0.5 * classes.soft, classes.dense_mean
    densities = (foot, 0), (classes.soft, 0.8 / width), (classes.dense, 6 / width), (full, 16 / width)
    return Recipe(
        ((0.0, _dimmed(tint, 0.45)), (full, tint), (1.0, _paled(tint))), densities, classes.dense, is_lit
    )


def x_ray(counts: NDArray[np.float64]) -> Recipe:
    """White matter that only absorbs shows 1 - exp(-depth), as a film does. Dense matter counts for more."""
    levels = np.linspace(0, 1, 9)
    mean = float(np.dot(counts, np.linspace(0, 1, len(counts)) ** 2.5))
    densities = np.column_stack([levels, 0.1 * levels**2.5 / max(mean, 1e-3)]).tolist()
    return Recipe(((0.0, "#dce8ff"), (1.0, "#ffffff")), tuple(map(tuple, densities)), 0.5, is_lit=False)


def _dimmed(tint: str, share: float) -> str:
    return "#" + bytes(round(share * part) for part in bytes.fromhex(tint[1:])).hex()


def _paled(tint: str) -> str:
    return "#" + bytes(round(part + 0.35 * (255 - part)) for part in bytes.fromhex(tint[1:])).hex()
