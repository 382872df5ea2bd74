"""Chooses the split: how many parts each axis of the grid is cut into, for a number of ranks."""

import math
from collections.abc import Iterator, Sequence

from volkit import checks
from volkit.checks import Shape
from volkit.errors import InputError, InputTypeError

Split = tuple[int, int, int]


def _all_splits(ranks: int) -> Iterator[Split]:
    """Yields each way to arrange the ranks, with the most parts along z first, and then along y."""
    divisors = [each for each in range(ranks, 0, -1) if ranks % each == 0]
    return ((z, y, ranks // (z * y)) for z in divisors for y in divisors if ranks % (z * y) == 0)


def surface(shape: Shape, split: Split, wraps: Sequence[bool]) -> int:
    """Returns the area of all cuts, in voxels. An axis that wraps is also cut at its ends."""
    return sum(
        (count - (not wrap)) * math.prod(shape) // size
        for size, count, wrap in zip(shape, split, wraps, strict=True)
        if count > 1
    )


def best_split(shape: Shape, ranks: int, wraps: Sequence[bool], reach: Sequence[int]) -> Split:
    """Returns the split with the least surface, of those whose parts are no thinner than a step's reach."""

    def fits(split: Split) -> bool:
        axes = zip(shape, split, reach, strict=True)
        return all(count == 1 or size // count >= max(depth, 1) for size, count, depth in axes)

    if not (fitting := [*filter(fits, _all_splits(ranks))]):
        fewer = next(count for count in range(ranks - 1, 0, -1) if any(map(fits, _all_splits(count))))
        raise InputError(
            f"{ranks} ranks would cut the grid of {shape} into parts that are empty, or thinner than the "
            f"halo of {tuple(reach)} that the stencil needs. Use {fewer} rank(s), or a larger grid."
        )
    return min(fitting, key=lambda split: surface(shape, split, wraps))


def checked_split(given: object, ndim: int, ranks: int) -> Split:
    """Returns the option `split` with three entries, or raises if it does not suit the problem."""
    if not checks.is_sequence(given) or len(given) != ndim:
        raise InputTypeError(f"split has a number of parts for each of the {ndim} axes; not {given!r}.")
    z, y, x = *[1] * (3 - ndim), *(checks.integer("split", each) for each in given)
    if min(z, y, x) < 1 or z * y * x != ranks:
        raise InputError(
            f"split must make one part for each of the {ranks} rank(s), but is {(z, y, x)[-ndim:]}. "
            "Leave it out to have it chosen."
        )
    return z, y, x
