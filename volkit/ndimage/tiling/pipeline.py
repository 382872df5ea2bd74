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
from volkit.opencl.voxels.copy_stream import Ferry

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
    reading, writing, stopped = threading.Lock(), threading.Lock(), threading.Event()

    def take_tile(ferry: Ferry) -> bool:
        with reading:
            if stopped.is_set() or (tile := next(waiting, None)) is None:
                return False
            parts = [reader.read(tile.runs) for reader in readers.values()]
        inputs = dict(zip(given, ferry.send(parts), strict=True))
        del parts
        results = ferry.fetch(list(engine.run(steps, inputs, list(targets), {}).values()))
        # Two tiles may share a chunk.
        with writing:
            for target, result in zip(targets.values(), results, strict=True):
                target[tile.core] = result[tile.inner]
            advance(1)
        return True

    def lane(ferry: Ferry) -> None:
        pacing.cancel_thread_on(stopped)
        with suppress(CancelledError):
            while take_tile(ferry):
                # Tiles at the faces have other sizes, whose freed memory would pile up.
                engine.runtime.allocator.trim(LANES)
                _trim_heap(0)

    count = min(LANES, len(tiles))
    ferries = [
        Ferry(engine.runtime, [value.dtype for value in given], tiles.most_voxels) for _ in range(count)
    ]
    with ThreadPoolExecutor(count, "volkit-tiles") as pool:
        try:
            lanes = [pool.submit(lane, ferry) for ferry in ferries]
            wait(lanes, return_when=FIRST_EXCEPTION)
        finally:
            stopped.set()
    for each in lanes:
        each.result()
