"""A frame whose rays are marched through one piece of a volume after another."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from volkit.checks import Triple
from volkit.opencl.memory.allocator import Block
from volkit.rendering.raycasting.film import Advance, Film
from volkit.rendering.raycasting.prepared_scene import PreparedScene
from volkit.rendering.raycasting.program import Features
from volkit.rendering.scene.stereo import Frame


class Leg(NamedTuple):
    """A part of each ray, as view.cl has it. `load` gives the stage and the view for it."""

    part: int
    low: Triple
    high: Triple
    load: Callable[[], tuple[PreparedScene, Any]]


class BrickedFilm(Film):
    """`stage` need hold no voxels. Rays keep at most `room` bytes; more of them take the `legs` again.

    With `asks`, a leg is loaded only if a ray is waiting for it.
    """

    def __init__(
        self, legs: Sequence[Leg], room: int, asks: bool, stage: PreparedScene, view: Any, *others: Any
    ) -> None:
        self._legs, self._room, self._asks = legs, room, asks
        self._rays_a_pixel = 1 + int(view["anaglyph"])
        self._pixel_bytes = 4 * stage.features.kept_places["STATE_FLOATS"] * self._rays_a_pixel
        super().__init__(stage, view, *others)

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
        answer, rays = self._cleared(4), self._width * len(band) * self._rays_a_pixel

        def launch(stage: PreparedScene, view: Any, asks: bool) -> None:
            view, arguments = view.copy(), stage.lit_arguments()
            view["piece_part"] = leg.part
            view["piece_low"][:3], view["piece_high"][:3] = leg.low[::-1], leg.high[::-1]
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
