"""Parses colours and colour maps, and converts between sRGB and linear light."""

import difflib
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from volkit.errors import InputError

if TYPE_CHECKING:
    import cmap

RGBA = tuple[float, float, float, float]
Stops = tuple[tuple[float, str], ...]  # a colour map, as pairs of a share from 0 to 1 and a colour
ColourLike = str | Sequence[float] | np.ndarray  # a name, "#rrggbb", (r, g, b) or (r, g, b, a)

# These are volkit's own maps, beside all those of the cmap package.
OWN_MAPS: dict[str, Stops] = {
    "ivory": ((0.0, "#efe4cf"), (1.0, "#efe4cf")),
    "signed": ((0.0, "#1f5fe0"), (0.3, "#6db4f5"), (0.5, "#f2f2f2"), (0.7, "#f7a35c"), (1.0, "#e0301e")),
    "signed-dark": (
        (0.0, "#b5e2ff"),
        (0.22, "#2b7fe0"),
        (0.5, "#000000"),
        (0.78, "#e0501e"),
        (1.0, "#ffe2a8"),
    ),
}


def to_srgb(linear: np.ndarray) -> NDArray[np.float64]:
    clipped = np.clip(linear, 0, 1)
    return np.asarray(np.where(clipped <= 0.0031308, 12.92 * clipped, 1.055 * clipped ** (1 / 2.4) - 0.055))


def to_linear(srgb: np.ndarray) -> NDArray[np.float64]:
    return np.asarray(np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4))


@lru_cache(64)
def _parse(colour: str | RGBA) -> RGBA:
    import cmap

    red, green, blue, alpha = map(float, cmap.Color(colour).rgba)
    return red, green, blue, alpha


def parse_colour(colour: object) -> RGBA:
    """Returns a colour as sRGB and alpha, each from 0 to 1.

    Numbers are given from 0 to 1, or as whole numbers up to 255 if any of them is above 1.
    """
    try:
        if isinstance(colour, str):
            return _parse(colour.strip())
        values = np.array(colour, float)
        values /= 255 if values.max() > 1 and (values == values.round()).all() else 1
        if values.shape in ((3,), (4,)) and ((values >= 0) & (values <= 1)).all():
            return _parse(tuple(values.tolist()))
    except (ValueError, TypeError):
        pass
    raise InputError(
        f"{colour!r} is no colour. Give a name, '#rrggbb', 'transparent' or, in Python, (r, g, b)."
    )


def hex_text(colour: object) -> str:
    """Returns a colour as '#rrggbb'."""
    return "#" + "".join(f"{round(255 * part):02x}" for part in parse_colour(colour)[:3])


def ink_on(background: ColourLike) -> float:
    """Returns the grey that reads better on a background: 1 for white, or 0 for black.

    A transparent background is taken for white paper.
    """
    *colour, coverage = parse_colour(background)
    return float(coverage * np.dot(colour, (0.21, 0.72, 0.07)) + 1 - coverage < 0.5)


def stored_colour(colour: object) -> str | RGBA:
    """Checks a colour, and returns it as a scene keeps it: text stays text, and numbers become RGBA."""
    parsed = parse_colour(colour)
    return colour if isinstance(colour, str) else parsed


def is_one_colour(source: str | Stops) -> bool:
    """Returns whether a `cmap` setting names a single colour, not a map."""
    return isinstance(source, str) and not (source.endswith("_r") or source in OWN_MAPS or _is_map(source))


@lru_cache(64)
def _is_map(name: str) -> bool:
    import cmap

    with suppress(ValueError, KeyError), warnings.catch_warnings(action="ignore"):
        return name in cmap.Catalog()
    return False


def _colour_map(source: str | Stops) -> "cmap.Colormap":
    """Returns the cmap package's map. A colour that names no map stands for the ramp from black to it."""
    import cmap

    if not isinstance(source, str):
        # The outermost colours hold to the ends.
        before, after = [(0.0, source[0][1])], [(1.0, source[-1][1])]
        return cmap.Colormap([*before * (source[0][0] > 0), *source, *after * (source[-1][0] < 1)])
    if _is_map(source.removesuffix("_r")):
        return cmap.Colormap(source)
    ends: Any = ["black", parse_colour(source.removesuffix("_r"))[:3]]
    return cmap.Colormap(ends[::-1] if source.endswith("_r") else ends)


@lru_cache(64)
def colour_table(name_or_stops: str | Stops, entries: int) -> NDArray[np.float32]:
    """Samples a colour map evenly, and returns a row of four floats in linear light for each entry."""
    import cmap

    source: Any = name_or_stops
    if isinstance(source, str) and (own := OWN_MAPS.get(source.removesuffix("_r"))):
        source = tuple((1 - at, colour) for at, colour in own[::-1]) if source.endswith("_r") else own
    try:
        with warnings.catch_warnings():
            # Several catalogues share names such as "gray"; the first is as good as any.
            warnings.simplefilter("ignore")
            table = _colour_map(source).lut(entries)
    except (ValueError, KeyError) as error:
        known = [*OWN_MAPS, *cmap.Catalog().short_keys()]
        nearest = difflib.get_close_matches(str(name_or_stops), known, n=3) or ["gray", "viridis", "magma"]
        raise InputError(f"Unknown colour map {name_or_stops!r}. Try {', '.join(nearest)}.") from error
    return to_linear(table[:entries]).astype(np.float32)
