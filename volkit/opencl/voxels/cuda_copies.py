"""Copies grids between a device and the CUDA arrays of other libraries on the same card.

An ordinary CUDA allocation cannot be shared with OpenCL, so CUDA copies it to or from one that can.
"""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np
from numpy.lib.array_utils import byte_bounds

from volkit import dlpack
from volkit.checks import Shape
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.drivers import cuda
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels import conversion
from volkit.opencl.voxels.conversion import Strided
from volkit.opencl.voxels.storage import MemoryLayout, Storage, pitch_of

# A slice of a large array is staged with the gaps between its voxels, about this much at a time.
_STAGED_BYTES = 256 << 20
# Shared memory comes in pages of 2 MiB, so smaller grids do not stay in it without need.
_LEAST_KEPT_BYTES = 1 << 20


def read(runtime: Runtime, tensor: dlpack.Tensor, shape: Shape) -> list[Storage]:
    """Returns a copy of a CUDA array, or of its two parts if it is complex. bfloat16 becomes float32.

    The array may be changed or freed as soon as this returns.
    """
    memory, is_bfloat = tensor.memory[(None,) * (3 - tensor.memory.ndim)], tensor.type_name == dlpack.BFLOAT16
    parts = (memory.real, memory.imag) if memory.dtype.kind == "c" else (memory,)
    dtype = np.dtype(np.float32) if is_bfloat else parts[0].dtype
    has_no_padding = pitch_of(shape[2], MemoryLayout.PADDED, runtime.capabilities) == shape[2]
    is_plain = dtype == memory.dtype and memory.flags.c_contiguous
    may_stay = memory.nbytes >= _LEAST_KEPT_BYTES and runtime.allocator.has_cuda_buffers_to_spare
    if is_plain and has_no_padding and may_stay:
        runtime.allocator.share_with_cuda(memory.nbytes)
        return [Storage(runtime, _staged(runtime, memory), shape, dtype, MemoryLayout.PADDED)]
    results = [Storage.empty(runtime, shape, dtype, MemoryLayout.PADDED) for _ in parts]
    type_name, limit = dlpack.BFLOAT16 if is_bfloat else dtype.name, max(memory.nbytes, _STAGED_BYTES)
    for box in _boxes(memory, tuple(slice(0, size) for size in shape), limit):
        block, first = _staged(runtime, memory[box]), byte_bounds(memory[box])[0]
        for part, result in zip(parts, results, strict=True):
            piece, target = part[box], Strided.of(result)
            strides = tuple(each // piece.itemsize for each in piece.strides)
            source = Strided(block, type_name, strides, (piece.ctypes.data - first) // piece.itemsize)
            offset = sum(side.start * stride for side, stride in zip(box, target.strides, strict=True))
            conversion.copy(runtime, target._replace(offset=offset), source, cast(Shape, piece.shape))
    return results


def write(memory: np.ndarray, storage: Storage) -> None:
    """Copies a grid to a C-contiguous CUDA array of its size and type, and waits for that."""
    storage = shareable(storage)
    source = memory_of(storage.block)
    storage.runtime.finish()
    source.card.copy(memory.ctypes.data, source.address, memory.nbytes)


def shareable(storage: Storage) -> Storage:
    """Returns a grid without padding, in memory that CUDA can use: the same if that fits, and else a copy."""
    if cuda.memory_of(storage.block.handle) and storage.pitch == storage.shape[2]:
        return storage.to(MemoryLayout.DENSE)
    return shareable_copy(storage)


def shareable_copy(storage: Storage) -> Storage:
    result = _empty(storage.runtime, storage.shape, storage.dtype)
    result.fill_from(storage)
    return result


def interleaved(real: Storage, imag: Storage) -> Storage:
    """Returns the parts as complex numbers lie in an array, in memory that CUDA can use."""
    depth, height, width = real.shape
    result = _empty(real.runtime, (depth, height, 2 * width), real.dtype)
    for offset, part in enumerate((real, imag)):
        target = Strided(result.block, real.dtype.name, (2 * height * width, 2 * width, 2), offset)
        conversion.copy(real.runtime, target, Strided.of(part), real.shape)
    return result


def memory_of(block: Block) -> cuda.CudaMemory:
    """Returns CUDA's side of a block that is known to have one."""
    return cast(cuda.CudaMemory, cuda.memory_of(block.handle))


def _empty(runtime: Runtime, shape: Shape, dtype: np.dtype) -> Storage:
    nbytes = math.prod(shape) * dtype.itemsize
    if nbytes >= _LEAST_KEPT_BYTES:
        runtime.allocator.share_with_cuda(nbytes)
    return Storage(runtime, runtime.allocator.cuda_buffer(nbytes), shape, dtype, MemoryLayout.DENSE)


def _staged(runtime: Runtime, memory: np.ndarray) -> Block:
    """Returns a copy of all the bytes from an array's lowest address to its highest."""
    first, end = byte_bounds(memory)
    block = runtime.allocator.cuda_buffer(end - first)
    target = memory_of(block)
    # The block may come from the pool, with kernels on it still queued.
    runtime.finish()
    target.card.copy(target.address, first, end - first)
    return block


def _boxes(memory: np.ndarray, box: tuple[slice, ...], limit: int) -> Iterator[tuple[slice, ...]]:
    """Halves a box until each part spans at most `limit` bytes. Rows are cut only between whole words."""
    piece, units = memory[box], (1, 1, 4)
    reaches = [
        (size - 1) * abs(stride) * (size > unit)
        for size, stride, unit in zip(piece.shape, piece.strides, units, strict=True)
    ]
    if sum(reaches) < limit:
        yield box
        return
    axis = reaches.index(max(reaches))
    middle = box[axis].start + max(piece.shape[axis] // (2 * units[axis]), 1) * units[axis]
    for half in (slice(box[axis].start, middle), slice(middle, box[axis].stop)):
        yield from _boxes(memory, (*box[:axis], half, *box[axis + 1 :]), limit)
