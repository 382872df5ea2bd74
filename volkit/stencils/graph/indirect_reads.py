"""The details of the nodes that read at computed places: in a grid, or in a table."""

import math
from typing import NamedTuple

import numpy as np

from volkit.stencils.graph.nodes import Node, Offset, constant_value

# A "sample" interpolates, and a "gather" reads one voxel. Their operands are a value and three offsets.
GRID_READS = ("sample", "gather")


class Table(NamedTuple):
    """A list of numbers, as bytes, which are quick to compare."""

    data: bytes
    dtype: str

    @classmethod
    def of(cls, values: np.ndarray) -> "Table":
        dtype = np.dtype("<f8" if values.dtype.kind == "f" else values.dtype.newbyteorder("<"))
        return cls(values.astype(dtype).tobytes(), dtype.str)

    @property
    def values(self) -> np.ndarray:
        return np.frombuffer(self.data, self.dtype)


class GridRead(NamedTuple):
    """In a kernel, which field is read at computed offsets, and the `offset` from which those count."""

    argument: int
    offset: Offset


def reach_of(read: Node) -> list[int]:
    """Returns how far a sample or a gather may read along each axis, if its computed offsets are limited."""
    offsets = map(constant_value, read.operands[-3:])
    return [
        math.ceil(abs(each)) if each is not None and math.isfinite(each) else read.detail for each in offsets
    ]


def moving_axes(read: Node) -> list[int]:
    """Returns the axes along which a sample or a gather has an offset."""
    return [axis for axis, offset in enumerate(read.operands[-3:]) if constant_value(offset) != 0]
