"""Ever coarser copies of a volume, each the means of the one before."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.datasets.volume import Volume
from volkit.datasets.writing.chunk_writer import ChunkWriter

_COARSEST_EDGE = 32
_NEARLY_TWICE = 1.99


def levels(volume: Volume) -> Iterator[tuple[Volume, list[int]]]:
    """The geometry of each, and its factors. An axis is halved once its voxels are not twice the finest's."""
    shape, spacing, origin = np.array(volume.shape), np.array(volume.spacing), np.array(volume.origin)
    while shape.max() > _COARSEST_EDGE:
        factors = np.where((shape > 1) & (spacing < _NEARLY_TWICE * spacing[shape > 1].min()), 2, 1)
        origin = origin + volume.direction @ (spacing * (factors - 1) / 2)
        shape, spacing = -(-shape // factors), spacing * factors
        outline = np.broadcast_to(False, (volume.timepoints, volume.channels, *shape))
        yield Volume(outline, spacing, volume.unit, origin, volume.direction, "tczyx"), factors.tolist()


def fill(
    target: ChunkWriter, finer: ChunkWriter, factors: Sequence[int], advance: Callable[[int], None]
) -> None:
    def shrunk(region: tuple[slice, ...]) -> NDArray[Any]:
        sides = zip(region, factors, finer.shape, strict=True)
        source = finer[tuple(slice(part.start * by, min(part.stop * by, size)) for part, by, size in sides)]
        advance(source.size)
        return means(source, factors)

    target.fill(shrunk)


def means(voxels: NDArray[Any], factors: Sequence[int]) -> NDArray[Any]:
    """In the same type, leaving out NaN. Factors are 1 or 2; an odd axis ends in a mean of fewer voxels."""
    values = voxels.astype(np.promote_types(voxels.dtype, np.float32), copy=False)
    with np.errstate(all="ignore"):
        if voxels.dtype.kind != "f":
            rounded = np.rint(_halved(values, factors))
            # The greatest 64-bit integers round up out of their type as floats.
            top = 1 if voxels.dtype == bool else np.nextafter(np.iinfo(voxels.dtype).max + 1.0, 0)
            return np.asarray(np.minimum(rounded, top).astype(voxels.dtype))
        result = _halved(values, factors)
        if np.isnan(result).any():
            present = ~np.isnan(values)
            result = _halved(np.where(present, values, 0), factors) / _halved(
                present.astype(values.dtype), factors
            )
        return result.astype(voxels.dtype)


def _halved(values: NDArray[Any], factors: Sequence[int]) -> NDArray[Any]:
    for axis in np.flatnonzero(np.equal(factors, 2)):
        along = np.moveaxis(values, axis, 0)
        halved, pairs = along[::2].copy("K"), len(along) // 2
        halved[:pairs] *= 0.5
        halved[:pairs] += 0.5 * along[1::2]
        values = np.moveaxis(halved, 0, axis)
    return values
