"""Marches a frame's rays through one brick after another, and keeps each ray's state in between."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Triple
from volkit.opencl.memory.allocator import Block
from volkit.rendering.raycasting.film import Advance, Film
from volkit.rendering.raycasting.prepared_scene import PreparedScene
from volkit.rendering.raycasting.program import Features
from volkit.rendering.raycasting.uniforms import ViewStruct
from volkit.rendering.scene.stereo import Frame


class Leg(NamedTuple):
    """The segment of each ray that one brick takes, relative to the box from `low` to `high`.

    `load` brings the brick to the device, and returns its prepared scene and its view.
    """

    part: int  # a value of the view's `ray_segment`
    low: Triple
    high: Triple
    load: Callable[[], tuple[PreparedScene, ViewStruct]]


class BrickedFilm(Film):
    """Makes a frame from the `segments` of its rays in turn, so `prepared` need hold no voxels.

    The ray states take at most `room` bytes. If more are needed, the segments are taken again for the rest.
    With `asks`, a segment's brick is loaded only if a ray is waiting for it.
    """

    def __init__(
        self,
        legs: Sequence[Leg],
        room: int,
        asks: bool,
        stage: PreparedScene,
        view: ViewStruct,
        lines: NDArray[np.float32],
        samples: int,
        superseded: Callable[[], bool] | None,
    ) -> None:
        self._legs, self._room, self._asks = legs, room, asks
        self._rays_a_pixel = 1 + int(view["anaglyph"])
        self._pixel_bytes = 4 * stage.features.kept_places["STATE_FLOATS"] * self._rays_a_pixel
        super().__init__(stage, view, lines, samples, superseded)

    def _band_pixels(self) -> int:
        most = min(self._room, self._runtime.capabilities.max_alloc) // self._pixel_bytes
        return min(super()._band_pixels(), most)

    def _is_worth_a_bar(self) -> bool:
        return self._asks or super()._is_worth_a_bar()

    def _features(self, stage: PreparedScene) -> Features:
        return stage.features._replace(in_pieces=True)

    def _expose(self, band: range, blocks: tuple[Block, Block], passes: range, advance: Advance) -> Frame:
        pixels = self._width * len(band)
        together = max(self._room // (pixels * self._pixel_bytes), 1)
        for first in range(0, len(passes), together):
            kept = {
                number: self._cleared(pixels * self._pixel_bytes)
                for number in passes[first : first + together]
            }
            rounds = range(1 + self._stage.features.has_label_round)
            for of_labels in rounds:
                for leg in self._legs:
                    self._take(leg, band, kept, of_labels)
                    if advance:
                        advance(len(band) * len(kept) / (len(rounds) * len(self._legs)))
            for number in list(kept):
                self._develop(band, blocks, number, kept.pop(number), pixels * self._rays_a_pixel, None)
        return self._pixels(band, blocks[1])

    def _take(self, leg: Leg, band: range, kept: dict[int, Block], of_labels: int) -> None:
        """Takes a band's rays through one segment. `ray_states` has a buffer for each pass."""
        answer, rays = self._cleared(4), self._width * len(band) * self._rays_a_pixel

        def launch(stage: PreparedScene, view: ViewStruct, asks: bool) -> None:
            view, arguments = view.copy(), stage.lit_arguments()
            view["ray_segment"] = leg.part
            view["brick_low"][:3], view["brick_high"][:3] = leg.low[::-1], leg.high[::-1]
            for number, block in kept.items():
                more = block, answer, *map(np.int32, (rays, asks, of_labels))
                self._launch("brick", stage, arguments, view, more, band, number)

        if self._asks:
            launch(self._stage, self._view, asks=True)
        if not self._asks or self._runtime.download(answer, 1, np.int32)[0]:
            launch(*leg.load(), asks=False)

    def _cleared(self, nbytes: int) -> Block:
        self._runtime.clear(block := self._runtime.allocator.buffer(nbytes))
        return block
