"""Lazy arrays that give a volume's voxels on another grid, a part at a time."""

import math
from pathlib import Path

import numpy as np

from volkit import kernels
from volkit.boxes import Box, shape_of
from volkit.checks import Shape
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.metadata.grid import IndexMap
from volkit.datasets.volume import Volume
from volkit.datasets.volume_internals import ChannelArray, files_behind, first_voxels
from volkit.opencl import field as fields
from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.voxels.storage import C_TYPES, vector4
from volkit.rendering.volumes import sampling, voxel_conversion

_TILE_VOXELS = 1 << 24
_TILE_SHARE = 1 / 256  # of the budget's bytes, in voxels


def on_grid(
    volume: Volume, shape: Shape, where: IndexMap, is_labels: bool, device: Device, room: int
) -> LazyArray:
    """Returns a volume's voxels on a grid of `shape`, whose voxels `where` places in the volume.

    Beyond the volume, labels are 0 and other values NaN.
    """
    if rounded := where.as_reorientation(shape):
        return _Reoriented(volume, shape, rounded, is_labels)
    most = min(_TILE_VOXELS, runtime_of(device).capabilities.max_alloc // 8, int(room * _TILE_SHARE))
    return _Resampled(volume, shape, where, is_labels, device, most)


class _Regridded(LazyArray):
    """The base of the arrays that read a volume through an index map."""

    def __init__(self, volume: Volume, shape: Shape, where: IndexMap, keeps_type: bool) -> None:
        chunks = np.abs(np.linalg.inv(where.matrix)) @ ChannelArray(volume, 0, 0).chunks
        dtype = volume.dtype if keeps_type else np.promote_types(volume.dtype, np.float32)
        super().__init__(shape, dtype, np.clip(chunks.round(), 1, shape).astype(int).tolist())
        self._volume, self._where = volume, where

    def files(self) -> set[Path]:
        return files_behind(self._volume)


class _Reoriented(_Regridded):
    """Serves grids that differ by flips, transposes and a crop, and keeps each voxel as it is."""

    def __init__(self, volume: Volume, shape: Shape, where: IndexMap, is_labels: bool) -> None:
        is_covered = where.stays_within(shape, volume.shape)
        super().__init__(volume, shape, where, is_labels or is_covered)
        self._blank = 0 if is_labels or is_covered else np.nan

    def read(self, box: Box) -> np.ndarray:
        result = np.full(shape_of(box), self._blank, self.dtype)
        own_axes = np.abs(self._where.matrix).argmax(axis=0).tolist()
        region, kept = [slice(0)] * 3, []
        for axis, (span, own) in enumerate(zip(box, own_axes, strict=True)):
            sign = int(self._where.matrix[own, axis])
            places = sign * np.array(span) + int(self._where.offset[own])
            inside = np.flatnonzero((places >= 0) & (places < self._volume.shape[own]))
            if not len(inside):
                return result
            end = places[inside[-1]] + sign
            region[own] = slice(places[inside[0]], end if end >= 0 else None, sign * span.step)
            kept.append(slice(inside[0], inside[-1] + 1))
        result[tuple(kept)] = np.transpose(first_voxels(self._volume, region), own_axes)
        return result


class _Resampled(_Regridded):
    """Resamples on the device, in tiles of `most` voxels: labels by the nearest voxel, others trilinearly."""

    def __init__(
        self, volume: Volume, shape: Shape, where: IndexMap, is_labels: bool, device: Device, most: int
    ) -> None:
        super().__init__(volume, shape, where, is_labels)
        self._is_labels, self._device, self._most = is_labels, device, most

    def read(self, box: Box) -> np.ndarray:
        result = np.full(shape_of(box), 0 if self._is_labels else np.nan, self.dtype)
        self._fill(result, box)
        return result

    def _fill(self, target: np.ndarray, box: Box) -> None:
        """Resamples a box into `target`, halving it until its source fits in a tile."""
        steps, starts = [span.step for span in box], [span.start for span in box]
        matrix = self._where.matrix * steps
        where = IndexMap(matrix, self._where.matrix @ starts + self._where.offset)
        corners = where.corners(target.shape)
        low = np.maximum(np.floor(corners.min(axis=0)), 0).astype(int)
        high = np.minimum(np.ceil(corners.max(axis=0)) + 1, self._volume.shape).astype(int)
        if (low >= high).any():
            return
        # Only a preview skips voxels, and it must not read all of the source.
        strides = np.maximum(np.abs(matrix).max(axis=1), 1).astype(int) if max(steps) > 1 else np.ones(3, int)
        if max(np.prod((high - low) / strides), target.size) > self._most and target.size > 1:
            axis = int(np.argmax(np.subtract(target.shape, 1) * np.linalg.norm(matrix, axis=0)))
            for part in (slice(target.shape[axis] // 2), slice(target.shape[axis] // 2, None)):
                halved = (*box[:axis], box[axis][part], *box[axis + 1 :])
                self._fill(target[(slice(None),) * axis + (part,)], halved)
            return
        region = list(map(slice, low.tolist(), high.tolist(), strides.tolist()))
        inner = IndexMap(matrix / strides[:, None], (where.offset - low) / strides)
        target[...] = self._sampled(np.asarray(first_voxels(self._volume, region)), inner, target.shape)

    def _sampled(self, voxels: np.ndarray, where: IndexMap, shape: tuple[int, ...]) -> np.ndarray:
        if self._is_labels:
            # Ids are copied as bits, and stored in whole words, which every device can do.
            bits = np.dtype(f"u{self.dtype.itemsize}")
            source = fields.dense_field(voxels.astype(self.dtype, copy=False).view(bits), self._device)
            words = self._launch(source, where, shape, np.promote_types(bits, np.uint32), NEAREST=1)
            return words.astype(bits).view(self.dtype)
        source, scale = voxel_conversion.to_sampled_type(voxels, self._device)
        values = self._launch(source, where, shape, np.dtype(np.float32))
        return values if scale == voxel_conversion.ValueScale() else scale.true_array(values.astype(float))

    def _launch(
        self, source: fields.Field, where: IndexMap, shape: tuple[int, ...], dtype: np.dtype, **more: int
    ) -> np.ndarray:
        runtime = runtime_of(self._device)
        constants = sampling.voxel_constants(source.dtype) | {"RESULT": C_TYPES[dtype.name], **more}
        kernel = runtime.kernel(kernels.source("rendering/preprocessing/resample.cl", constants), "resample")
        block = runtime.allocator.buffer(math.prod(shape) * dtype.itemsize)
        vectors = (np.array([*each[::-1], 0], np.float32) for each in (where.offset, *where.matrix.T[::-1]))
        arguments = [fields.storage_of(source).block, vector4(source.shape), block, vector4(shape), *vectors]
        seconds = 100 * math.prod(shape) / runtime.capabilities.operations_per_second
        runtime.launch(kernel, shape[::-1], runtime.fit_group(kernel, (32, 2, 1)), arguments, seconds)
        return runtime.download(block, math.prod(shape), dtype).reshape(shape)
