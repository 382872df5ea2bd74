"""What the models of waves share: a grid with absorbing layers around the user's own."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from volkit import checks
from volkit.boxes import Box, inside
from volkit.errors import InputError
from volkit.models.model import Model, grid_of, shape_of
from volkit.opencl.field import Field
from volkit.simulation.pml.layer import FACES, AbsorbingLayer
from volkit.simulation.state import inputs
from volkit.stencils.tracing import compounds


def named_faces(given: str | Sequence[str]) -> np.ndarray:
    """Returns whether each axis's low and high face is among those `given`."""
    names = given if checks.is_sequence(given) else [given]
    return np.isin(FACES, [checks.choice("face", face, FACES) for face in names]).reshape(3, 2)


def _nearest(side: range, size: int) -> range:
    """Returns the voxels of an axis of that size that are nearest to some, which may lie beyond it."""
    first, last = (min(max(end, 0), size - 1) for end in (side[0], side[-1]))
    return range(first, last + 1)


def _fits(shape: Sequence[int], grid: Sequence[int]) -> bool:
    """Returns whether a shape is a grid's, or that of a profile or a plane in it."""
    return len(shape) == 3 and all(own in (1, size) for own, size in zip(shape, grid, strict=True))


class OpenModel(Model):
    """A model whose fields include its absorbing layers. Its constructor starts with `_surround`."""

    interior: tuple[slice, ...]

    @staticmethod
    def _flat_axes(medium: object) -> np.ndarray:
        """Returns whether each axis has one voxel."""
        return np.equal(shape_of(medium), 1)

    def _surround(self, medium: object, absorbing: int, closed: np.ndarray) -> None:
        """Makes room for a layer at each face of `medium` that is not `closed`."""
        if checks.integer("absorbing", absorbing) < 0:
            raise InputError(f"absorbing is a number of cells, and cannot be {absorbing}.")
        self._inner = shape_of(medium)
        self._margins = np.where(closed, 0, absorbing)
        self.interior = tuple(
            slice(int(low), int(low) + n) for n, (low, _) in zip(self._inner, self._margins, strict=True)
        )

    def _placement(
        self, medium: object, spacing: Sequence[float], origin: object, device: object
    ) -> dict[str, object]:
        """Returns the options that keep the medium where it is, in space and on its device."""
        own = grid_of("the medium", medium)
        return {
            "spacing": spacing,
            "origin": np.subtract(checks.point("origin", origin), self._margins[:, 0] * spacing),
            "device": own.device if device is None and isinstance(own, Field) else device,
        }

    def _add_layers(self, courants: Sequence[float | None] = (None,) * 3) -> None:
        for axis, side in np.argwhere(self._margins).tolist():
            face, cells = FACES[2 * axis + side], int(self._margins[axis, side])
            self.add(AbsorbingLayer(face, cells, courant=courants[axis]))

    def _padded(self, name: str, value: object, mode: Literal["edge", "constant"] = "edge") -> object:
        """Returns a grid with the layers around it, which hold its edge values or zero. Numbers stay so."""
        if checks.is_number(value):
            return value
        inner = grid_of(name, value)
        if not _fits(inner.shape, self._inner):
            raise InputError(f"{name} has shape {inner.shape}, but the medium has {self._inner}.")
        dtype = np.dtype(np.float64 if inner.dtype.kind == "f" and inner.dtype.itemsize >= 8 else np.float32)
        margins = self._margins * np.equal(inner.shape, self._inner)[:, None]  # a profile stays one

        def padded(part: np.ndarray, nearest: Box, wanted: Box) -> np.ndarray:
            pairs = list(zip(nearest, wanted, strict=True))
            around = tuple(range(min(a.start, b.start), max(a.stop, b.stop)) for a, b in pairs)
            widths = [(a.start - b.start, b.stop - a.stop) for a, b in zip(nearest, around, strict=True)]
            return np.pad(part.astype(dtype, copy=False), widths, mode)[inside(wanted, around)]

        def read(boxes: list[Box]) -> list[np.ndarray]:
            wanted = [
                tuple(
                    range(side.start - by, side.stop - by)
                    for side, by in zip(box, margins[:, 0], strict=True)
                )
                for box in boxes
            ]
            nearest = [tuple(map(_nearest, box, inner.shape)) for box in wanted]
            return list(map(padded, inputs.read(inner, nearest), nearest, wanted))

        z, y, x = (margins.sum(axis=1) + inner.shape).tolist()
        return inputs.LazyGrid((z, y, x), dtype, read)

    def __setitem__(self, name: str, value: object) -> None:
        """Changes an argument. A field's values may be given with the absorbing layers or without."""
        super().__setitem__(name, self._with_layers(name, value))

    def _with_layers(self, name: str, value: object) -> object:
        if name in self._ranges and not compounds.has_components(value):
            return value if _fits(grid_of(name, value).shape, self.shape) else self._padded(name, value)
        own = [
            self._padded(name, each, "constant")
            if tuple(getattr(each, "shape", ())) == self._inner != self.shape
            else each
            for each in compounds.components(value)
        ]
        return own if compounds.has_components(value) else own[0]
