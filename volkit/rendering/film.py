"""Marches one frame's rays: in bands that fit the device, in short launches, a pass for each sample."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.datasets import limits
from volkit.opencl import pacing
from volkit.opencl.memory import Block
from volkit.progress import progress_bar
from volkit.rendering import program
from volkit.rendering.stage import Stage
from volkit.rendering.stereo import Frame

_GROUP = 8, 8
_BAND_PIXELS = 1 << 23  # a 4K frame is one band
_RAYS_WORTH_A_BAR = 1 << 24
_STEP_SPREAD = 0.1  # among a pixel's rays, so that their samples fall at other depths


class Film:
    """Its work raises `CancelledError` if `superseded` turns true between two launches."""

    def __init__(
        self,
        stage: Stage,
        view: Any,
        lines: NDArray[np.float32],
        samples: int,
        superseded: Callable[[], bool] | None,
    ) -> None:
        self._runtime = runtime = stage.runtime
        self._samples, self._superseded, self._has_launched = samples, superseded, False
        self._width, self._height = view["sizes"][0].tolist()
        self._sampling = stage.features.sampling
        self._kernel = runtime.kernel(
            program.source(stage.features, "frame"), "frame", registers=stage.features.registers
        )
        self._group = runtime.fit_group(self._kernel, _GROUP)
        self._seconds_a_row = self._width * _seconds_a_ray(stage, view)
        view["line_count"], arguments = len(lines), stage.lit_arguments()
        self._arguments, self._view = arguments, view
        self._lines = runtime.upload(lines) if len(lines) else arguments[-1]
        pixels = min(_BAND_PIXELS, runtime.capabilities.max_alloc // (16 if samples > 1 else 4))
        rows = max(pixels // self._width, 1)
        self._bands = [range(top, min(top + rows, self._height)) for top in range(0, self._height, rows)]

    def whole(self, progress: bool | None) -> Frame:
        if progress is None and self._width * self._height * self._samples < _RAYS_WORTH_A_BAR:
            progress = False
        with progress_bar("Rendering", self._height * self._samples, progress, keep=False) as advance:
            shown = advance if progress is not False else None
            return self._joined(
                self._expose(band, self._blocks(band), range(self._samples), shown) for band in self._bands
            )

    def progressively(self) -> Iterator[tuple[Frame, bool]]:
        """The frame after ever more of its samples, and whether that is all. The last is `whole`."""
        bands, done = [(band, self._blocks(band)) for band in self._bands], 0
        while done < self._samples:
            passes = range(done, done := min(max(2 * done, 1), self._samples))
            yield self._joined(self._expose(*band, passes, None) for band in bands), done == self._samples

    def _blocks(self, band: range) -> tuple[Block, Block]:
        """For the sums of its samples, and for its pixels."""
        pixels = self._runtime.allocator.buffer(4 * self._width * len(band))
        return self._runtime.allocator.buffer(4 * pixels.nbytes) if self._samples > 1 else pixels, pixels

    def _joined(self, parts: Iterator[Frame]) -> Frame:
        if len(self._bands) == 1:
            return next(parts)
        what = f"A picture of {self._width}x{self._height}"
        limits.check_memory(4 * self._width * self._height, what, "Ask for a smaller size.")
        frame = np.empty((self._height, self._width, 4), np.uint8)
        for band in self._bands:
            frame[band.start : band.stop] = next(parts)
        return frame

    def _expose(
        self, band: range, blocks: tuple[Block, Block], passes: range, advance: Callable[[int], None] | None
    ) -> Frame:
        runtime = self._runtime
        for number in passes:
            shift, view = _shifts(self._samples)[number], self._view
            if number:
                view = view.copy()
                view["step_aspect"][0] *= 1 - _STEP_SPREAD * number / self._samples
            for first, end in pacing.spans(len(band), self._seconds_a_row * len(band)):
                if self._superseded and self._has_launched:
                    runtime.finish()
                    if self._superseded():
                        raise CancelledError
                numbers = number, self._samples > 1, band.start, band.start + first, band.start + end
                arguments = *self._arguments, view, self._lines, *blocks, shift, *map(np.int32, numbers)
                items = self._items(end - first)
                runtime.launch(
                    self._kernel, items, self._group, arguments, self._seconds_a_row * (end - first)
                )
                self._has_launched = True
                if advance:
                    advance(end - first)
        return runtime.download(blocks[1], 4 * self._width * len(band), np.uint8).reshape(len(band), -1, 4)

    def _items(self, rows: int) -> tuple[int, int]:
        """For whole squares, since interlacing deals their pixels out anew."""
        block, (width, height) = self._sampling.weave_block, self._sampling.item_pixels
        return -(-self._width // block) * block // width, -(-rows // block) * block // height


@cache
def _shifts(samples: int) -> NDArray[np.float32]:
    """Places in a pixel, nearest its centre first: the most even lattice with one in each row and column."""
    numbers = np.arange(samples)

    def closest(stride: int) -> float:
        gaps = np.array([numbers, numbers * stride % samples])[:, 1:]
        return float(np.hypot(*np.minimum(gaps, samples - gaps)).min(initial=samples))

    stride = max((each for each in range(1, samples + 1) if math.gcd(each, samples) == 1), key=closest)
    shifts = (np.column_stack([numbers, (numbers * stride + stride // 2) % samples]) + 0.5) / samples - 0.5
    return np.asarray(shifts[np.argsort(np.hypot(*shifts.T), kind="stable")], np.float32)


def _seconds_a_ray(stage: Stage, view: Any) -> float:
    """A bad case: nothing skipped, and every sample lit."""
    features, capabilities = stage.features, stage.runtime.capabilities
    operations = 20 * (features.channels * (5 if features.cubic else 1) + (features.label_type is not None))
    operations *= 4 if features.mode == "dvr" and view["label_shading"] else 1
    if capabilities.is_cpu:
        operations *= 16 if features.sampling.as_image else 2
    samples = 10 if features.mode == "slices" else stage.placement.mean_edge / float(view["step_aspect"][0])
    return (1 + int(view["anaglyph"])) * operations * samples / capabilities.operations_per_second
