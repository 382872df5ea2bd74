"""Lazy arrays that are derived from others: stacked, concatenated, cropped, rearranged or reinterpreted."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, compress, product
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from volkit.boxes import Box, shape_of
from volkit.datasets.arrays.lazy import LazyArray


class DerivedArray(LazyArray):
    """The base of arrays that take their voxels from other lazy arrays, their `parts`."""

    def __init__(
        self, parts: Sequence[LazyArray], shape: Sequence[int], dtype: DTypeLike, chunks: Sequence[int] | None
    ) -> None:
        super().__init__(shape, dtype, chunks)
        self._parts, self.runs_compiled_reader = parts, parts[0].runs_compiled_reader

    def files(self) -> set[Path]:
        return set().union(*(part.files() for part in self._parts))


class Stacked(DerivedArray):
    """Parts of one shape and type, stacked in C order along new leading axes of sizes `counts`."""

    def __init__(self, parts: Sequence[LazyArray], counts: Sequence[int] | None = None) -> None:
        self._counts = tuple(counts or (len(parts),))
        first = parts[0]
        # Each part costs opening a file, so even a stack of unchunked parts is read by whole planes.
        chunks = first.chunks or (*(1,) * (len(first.shape) - 2), *first.shape[-2:])
        super().__init__(
            parts, (*self._counts, *first.shape), first.dtype, (*(1,) * len(self._counts), *chunks)
        )

    def read(self, box: Box) -> np.ndarray:
        leading, rest = box[: len(self._counts)], box[len(self._counts) :]
        parts = [self._parts[int(np.ravel_multi_index(index, self._counts))] for index in product(*leading)]
        shape = shape_of(box)
        if len(parts) == 1:
            return parts[0].read(rest).astype(self.dtype, copy=False).reshape(shape)
        result = np.empty((len(parts), *shape_of(rest)), self.dtype)
        for target, part in zip(result, parts, strict=True):
            target[...] = part.read(rest)
        return result.reshape(shape)


class Concatenated(DerivedArray):
    """Parts that continue each other along their first axis."""

    def __init__(self, parts: Sequence[LazyArray]) -> None:
        first = parts[0]
        self._starts = [0, *accumulate(part.shape[0] for part in parts)]
        super().__init__(parts, (self._starts[-1], *first.shape[1:]), first.dtype, first.chunks)

    def read(self, box: Box) -> np.ndarray:
        result, wanted = np.empty(shape_of(box), self.dtype), box[0]
        for part, start in zip(self._parts, self._starts, strict=False):
            place = slice(bisect_left(wanted, start), bisect_left(wanted, start + part.shape[0]))
            if own := wanted[place]:
                result[place] = part.read((range(own.start - start, own.stop - start, own.step), *box[1:]))
        return result


class Cropped(DerivedArray):
    """A part of an array. For each axis, `where` has an index, which drops the axis, or a range from 0."""

    def __init__(self, whole: LazyArray, where: Sequence[int | range]) -> None:
        self._whole, self._where = whole, tuple(where)
        kept = {axis: len(part) for axis, part in enumerate(where) if isinstance(part, range)}
        super().__init__(
            [whole], list(kept.values()), whole.dtype, whole.chunks and [whole.chunks[at] for at in kept]
        )

    def read(self, box: Box) -> np.ndarray:
        given = iter(box)
        full = tuple(
            next(given) if isinstance(part, range) else range(part, part + 1) for part in self._where
        )
        return self._whole.read(full).reshape(shape_of(box))


class Expanded(DerivedArray):
    """An array with more axes, of length 1. `is_stored` says of each axis whether `stored` has it."""

    def __init__(self, stored: LazyArray, is_stored: Sequence[bool]) -> None:
        def expanded(sizes: Sequence[int]) -> list[int]:
            given = iter(sizes)
            return [next(given, 0) if has_it else 1 for has_it in is_stored]

        super().__init__(
            [stored], expanded(stored.shape), stored.dtype, stored.chunks and expanded(stored.chunks)
        )
        self._stored, self._is_stored = stored, is_stored

    def read(self, box: Box) -> np.ndarray:
        return self._stored.read(tuple(compress(box, self._is_stored))).reshape(shape_of(box))


class Picked(DerivedArray):
    """The entries `picks` of an array's last axis, in that order."""

    def __init__(self, stored: LazyArray, picks: Sequence[int]) -> None:
        super().__init__([stored], (*stored.shape[:-1], len(picks)), stored.dtype, stored.chunks)
        self._stored, self._picks = stored, picks

    def read(self, box: Box) -> np.ndarray:
        picks = (self._picks[at] for at in box[-1])
        parts = [self._stored.read((*box[:-1], range(pick, pick + 1))) for pick in picks]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


class Transposed(DerivedArray):
    """An array with its axes reversed, for what is stored in Fortran order."""

    def __init__(self, stored: LazyArray) -> None:
        super().__init__([stored], stored.shape[::-1], stored.dtype, stored.chunks and stored.chunks[::-1])
        self._stored = stored

    def read(self, box: Box) -> np.ndarray:
        return self._stored.read(box[::-1]).T


class Unsigned(DerivedArray):
    """Unsigned integers that a program without such a type stored as signed ones."""

    def __init__(self, signed: LazyArray) -> None:
        super().__init__([signed], signed.shape, f"u{signed.dtype.itemsize}", signed.chunks)
        self._signed = signed

    def read(self, box: Box) -> np.ndarray:
        return self._signed.read(box).astype(self.dtype)


class ConstantArray(LazyArray):
    """An array that holds one value throughout, which the file `path` states in place of voxels."""

    def __init__(self, path: Path, shape: Sequence[int], value: ArrayLike, dtype: DTypeLike) -> None:
        super().__init__(shape, dtype)
        self._path, self._value = path.absolute(), value

    def read(self, box: Box) -> np.ndarray:
        return np.full(shape_of(box), self._value, self.dtype)

    def files(self) -> set[Path]:
        return {self._path}


def spare_axes(shape: Sequence[int], most: int) -> list[int]:
    """Returns the axes of length 1 to drop, first ones first, so that `most` axes remain."""
    return [axis for axis, size in enumerate(shape) if size == 1][: max(len(shape) - most, 0)]
