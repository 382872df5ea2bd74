"""Decides which of a file's arrays is the likeliest to be the scan, and picks one by name."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from volkit.datasets.metadata import axes
from volkit.errors import InputError

_AUXILIARY = re.compile(
    r"label|mask|seg|dark|white|flat|thumbnail|preview|histogram|error|variance|uncertaint|prediction"
    r"|probabilit|b(ou)?nds|#refs#",
    re.IGNORECASE,
)
_MAIN_DATA = re.compile(r"(raw|volume|data|image|stack)$", re.IGNORECASE)
_AUXILIARY_DISCOUNT = 100  # only a far larger array opens despite such a name
_LISTED = 20


def could_be_volume(shape: Sequence[int] | None, kind: str) -> bool:
    """Returns whether an array of this shape and NumPy `dtype.kind` can be opened as a volume."""
    return (
        bool(shape and len(shape) >= 3 and all(shape) and sum(size > 1 for size in shape) <= 5)
        and kind in "biuf"
    )


def is_auxiliary(name: str) -> bool:
    """Returns whether a name suggests auxiliary data, such as a mask, dark frames or a thumbnail."""
    return bool(_AUXILIARY.search(name))


def ranked(shapes: Mapping[str, Sequence[int]]) -> list[str]:
    """Returns the names, the likeliest first. Size decides, but not between arrays within a factor of two."""
    extents = {name: _extent(shape) for name, shape in shapes.items()}
    weights = {
        name: math.prod(extents[name]) * (1 if is_auxiliary(name) else _AUXILIARY_DISCOUNT) for name in shapes
    }
    heaviest = max(
        (weights[name] for name in shapes if 1 not in extents[name]), default=max(weights.values(), default=0)
    )

    def rank(name: str) -> tuple[object, ...]:
        times_lighter = heaviest // weights[name]
        return (
            1 in extents[name],
            times_lighter,
            not _MAIN_DATA.search(name),
            len(shapes[name]),
            natural_key(name),
        )

    return sorted(shapes, key=rank)


def _extent(shape: Sequence[int]) -> list[int]:
    """Returns the sizes of the axes that would be taken for z, y and x."""
    shape = shape if len(shape) <= 5 else [1] * 5 + [size for size in shape if size > 1]
    letters, _ = axes.assign_roles(axes.unnamed(len(shape[-5:])), shape[-5:])
    return [size for letter, size in zip(letters, shape[-5:], strict=True) if letter in "zyx"]


def natural_key(name: str) -> list[str | int]:
    """Returns a sort key that puts slice9 before slice10."""
    return [
        int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]{1,40})", name.casefold()))
    ]


def listing(names: Sequence[str], most: int = _LISTED) -> str:
    """Returns the first `most` names for a message, with a count of the rest."""
    more = f", and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:200]) for name in names[:most]) + more


def pick(path: Path, names: Sequence[str], wanted: str | None) -> tuple[str, list[str]]:
    """Returns the name `wanted` and no others, or else the first name and all the others."""
    if wanted is None:
        return names[0], list(names[1:])
    for name in names:
        if name.strip("/") == wanted.strip("/"):
            return name, []
    raise unknown_dataset(path, wanted, names)


def unknown_dataset(path: Path, wanted: str, names: Sequence[str]) -> InputError:
    return InputError(f"{path} has no volume {wanted!r}. It has: {listing(names) or 'none'}.")
