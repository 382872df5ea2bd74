"""Marches a frame's rays through one brick after another, and keeps each ray's state in between."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Triple
from volkit.opencl.memory.allocator import Block
from volkit.rendering.raycasting.frame_marcher import Advance, FrameMarcher
from volkit.rendering.raycasting.prepared_scene import PreparedScene
from volkit.rendering.raycasting.program import KernelFeatures
from volkit.rendering.raycasting.uniforms import ViewStruct
from volkit.rendering.scene.stereo import Frame


class RaySegment(NamedTuple):
    """The segment of each ray that one brick takes, relative to the box from `low` to `high`.

    `load` brings the brick to the device, and returns its prepared scene and its view.
    """

    ray_segment: int  # a value of the view's `ray_segment`
    low: Triple
    high: Triple
    load: Callable[[], tuple[PreparedScene, ViewStruct]]


class BrickMarcher(FrameMarcher):
    """Makes a frame from the `segments` of its rays in turn, so `prepared` need hold no voxels.

    The ray states take at most `room` bytes. If more are needed, the segments are taken again for the rest.
    With `queries_first`, a segment's brick is loaded only if a ray is waiting for it.
    """

    def __init__(
        self,
        segments: Sequence[RaySegment],
        room: int,
        queries_first: bool,
        prepared: PreparedScene,
        view: ViewStruct,
        lines: NDArray[np.float32],
        samples: int,
        superseded: Callable[[], bool] | None,
    ) -> None:
        self._segments, self._room, self._queries_first = segments, room, queries_first
        self._rays_per_pixel = 1 + int(view["anaglyph"])
        self._pixel_bytes = 4 * prepared.features.ray_state_layout["STATE_FLOATS"] * self._rays_per_pixel
        super().__init__(prepared, view, lines, samples, superseded)

    def _band_pixels(self) -> int:
        most = min(self._room, self._runtime.capabilities.max_alloc) // self._pixel_bytes
        return min(super()._band_pixels(), most)

    def _is_worth_a_bar(self) -> bool:
        return self._queries_first or super()._is_worth_a_bar()

    def _features(self, prepared: PreparedScene) -> KernelFeatures:
        return prepared.features._replace(in_bricks=True)

    def _render_band(
        self, band: range, blocks: tuple[Block, Block], passes: range, advance: Advance
    ) -> Frame:
        pixels = self._width * len(band)
        together = max(self._room // (pixels * self._pixel_bytes), 1)
        for first in range(0, len(passes), together):
            ray_states = {
                number: self._cleared(pixels * self._pixel_bytes)
                for number in passes[first : first + together]
            }
            rounds = range(1 + self._prepared.features.has_label_round)
            for of_labels in rounds:
                for segment in self._segments:
                    self._march_segment(segment, band, ray_states, of_labels)
                    if advance:
                        advance(len(band) * len(ray_states) / (len(rounds) * len(self._segments)))
            for number in list(ray_states):
                self._launch_frame(
                    band, blocks, number, ray_states.pop(number), pixels * self._rays_per_pixel, None
                )
        return self._pixels(band, blocks[1])

    def _march_segment(
        self, segment: RaySegment, band: range, ray_states: dict[int, Block], of_labels: int
    ) -> None:
        """Takes a band's rays through one segment. `ray_states` has a buffer for each pass."""
        answer, rays = self._cleared(4), self._width * len(band) * self._rays_per_pixel

        def launch(prepared: PreparedScene, view: ViewStruct, is_query: bool) -> None:
            view, arguments = view.copy(), prepared.lit_arguments()
            view["ray_segment"] = segment.ray_segment
            view["brick_low"][:3], view["brick_high"][:3] = segment.low[::-1], segment.high[::-1]
            for number, block in ray_states.items():
                more = block, answer, *map(np.int32, (rays, is_query, of_labels))
                self._launch("brick", prepared, arguments, view, more, band, number)

        if self._queries_first:
            launch(self._prepared, self._view, is_query=True)
        if not self._queries_first or self._runtime.download(answer, 1, np.int32)[0]:
            launch(*segment.load(), is_query=False)

    def _cleared(self, nbytes: int) -> Block:
        self._runtime.clear(block := self._runtime.allocator.buffer(nbytes))
        return block
