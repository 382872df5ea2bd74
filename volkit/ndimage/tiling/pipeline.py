"""Takes every tile through the device. Each of a few threads does whole tiles, so while one reads, another
transfers, computes or writes."""

import ctypes
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from volkit.ndimage.execution.executor import Executor
from volkit.ndimage.steps import Step, Value
from volkit.ndimage.tiling.halo_tiles import Tiles
from volkit.ndimage.tiling.reader import Reader
from volkit.opencl.drivers import pacing
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels.copy_stream import CopyStream
from volkit.opencl.voxels.storage import MemoryLayout, Storage

LANES = 3

# glibc keeps freed memory for each thread, unless it is asked.
_trim_heap = getattr(ctypes.CDLL(None) if sys.platform == "linux" else None, "malloc_trim", lambda pad: 0)


def sweep(
    engine: Executor,
    steps: Sequence[Step],
    tiles: Tiles,
    given: Mapping[Value, Any],
    targets: Mapping[Value, Any],
    advance: Callable[[int], None],
) -> None:
    readers, waiting = {value: Reader(grid) for value, grid in given.items()}, iter(tiles)
    runtime = engine.runtime
    reading, writing, stopped = threading.Lock(), threading.Lock(), threading.Event()

    def take_tile(stream: CopyStream, blocks: list[Block]) -> bool:
        with reading:
            if stopped.is_set() or (tile := next(waiting, None)) is None:
                return False
            parts = [reader.read(tile.runs) for reader in readers.values()]
        inputs = {
            value: Storage(runtime, block, part.shape, value.dtype, MemoryLayout.PADDED)
            for value, block, part in zip(given, blocks, parts, strict=True)
        }
        stream.upload(list(inputs.values()), parts)
        del parts
        results = stream.download(list(engine.run(steps, inputs, list(targets), {}).values()))
        # Two tiles may share a chunk.
        with writing:
            for target, result in zip(targets.values(), results, strict=True):
                target[tile.core] = result[tile.inner]
            advance(1)
        return True

    def lane(blocks: list[Block]) -> None:
        stream = CopyStream(runtime)
        pacing.cancel_thread_on(stopped)
        with suppress(CancelledError):
            while take_tile(stream, blocks):
                # Tiles at the faces have other sizes, whose freed memory would pile up.
                runtime.allocator.trim(LANES)
                _trim_heap(0)

    count = min(LANES, len(tiles))
    input_blocks = [
        [runtime.allocator.buffer(tiles.most_voxels * value.dtype.itemsize) for value in given]
        for _ in range(count)
    ]
    # Kernels that are still queued may have had these blocks before.
    runtime.finish()
    with ThreadPoolExecutor(count, "volkit-tiles") as pool:
        try:
            lanes = [pool.submit(lane, blocks) for blocks in input_blocks]
            wait(lanes, return_when=FIRST_EXCEPTION)
        finally:
            stopped.set()
    for each in lanes:
        each.result()
