"""`Layer`: how one channel's values look."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from volkit import checks
from volkit.errors import InputError, InputTypeError
from volkit.rendering.scene import colours

MOST_LAYERS = 4
PRESETS = ("ct-bone", "ct-soft-tissue", "ct-vessels", "mri", "fluorescence", "x-ray", "wave")
EYES = ("both", "left", "right")


@dataclass(frozen=True, kw_only=True)
class Layer:
    """What is None comes from the `preset`, or else is chosen from the data's histogram.

    With `gradient_opacity`, matter has its whole opacity where values change by that share of `clim` over one
    smallest voxel edge, and less in proportion where they change less. `eye` shows it to one eye alone.
    """

    clim: tuple[float, float] | None = None
    cmap: str | colours.Stops | None = None
    opacity: tuple[tuple[float, float], ...] | None = None
    iso: float | None = None
    preset: str | None = None
    gradient_opacity: float | None = None
    visible: bool = True
    eye: str | None = None
    slice_cmap: str | colours.Stops | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "visible", checks.flag("visible", self.visible))
        for name, check in _CHECKS.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, check(value))


def one_for_each(layers: tuple[Layer, ...], count: int) -> tuple[Layer, ...]:
    """Of `count` channels. A lone layer serves them all."""
    return layers * count if len(layers) == 1 else layers + (Layer(),) * (count - len(layers))


def _range(value: object) -> tuple[float, float]:
    low, high = checks.pair("clim", "(low, high)", value)
    if low >= high:
        raise InputError(
            f"clim must rise, but is ({low:g}, {high:g}). To invert colours, add _r to the cmap."
        )
    return low, high


def _colour_map(value: Any) -> str | colours.Stops:
    if isinstance(value, str):
        colours.colour_table(value, 2)
        return value
    pairs = value if checks.is_sequence(value) else ()
    if not len(pairs) or not all(checks.is_sequence(each) and len(each) == 2 for each in pairs):
        raise InputTypeError(
            f"cmap is a colour map's name, such as 'gray', or a list of (share, colour), not {value!r}."
        )
    stops = [(checks.within("A colour's share", at, 0, 1), colours.hex_text(colour)) for at, colour in pairs]
    return tuple(sorted(stops, key=lambda stop: stop[0]))


def _opacity(value: Any) -> tuple[tuple[float, float], ...]:
    if not checks.is_sequence(value) or not len(value):
        raise InputError(f"opacity is a list of (value, alpha) points, not {value!r}.")
    points = tuple(checks.pair("An opacity point", "(value, alpha)", point) for point in value)
    if not all(0 <= alpha <= 1 for _, alpha in points):
        raise InputError(f"Each alpha of opacity is from 0 to 1, but the points are {points}.")
    return tuple(sorted(points, key=lambda point: point[0]))


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "clim": _range,
    "cmap": _colour_map,
    "slice_cmap": _colour_map,
    "opacity": _opacity,
    "iso": lambda value: checks.finite("iso", value),
    "preset": lambda value: checks.term("preset", value, PRESETS),
    "gradient_opacity": lambda value: checks.within("gradient_opacity", value, 0, 1),
    "eye": lambda value: checks.choice("eye", value, EYES),
}
