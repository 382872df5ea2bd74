"""Measures the statistics that an out-of-core channel would have in memory."""

import numpy as np

from volkit.boxes import Box
from volkit.host.progress import progress_bar
from volkit.opencl.devices.device import runtime_of
from volkit.rendering.engine import Setup
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.out_of_core import block_statistics
from volkit.rendering.out_of_core.brick import Brick
from volkit.rendering.out_of_core.cache import Arrays
from volkit.rendering.out_of_core.engine import ScanChannel
from volkit.rendering.out_of_core.reader import ScanReader
from volkit.rendering.out_of_core.streaming.bricking import Bricking, most_voxels
from volkit.rendering.transfer_functions.automatic import TransferFunctionChooser
from volkit.rendering.transfer_functions.histogram_analysis import stored_span
from volkit.rendering.volumes.prefilters import Prefilter, reach_of
from volkit.rendering.volumes.statistics import Statistics

_UNMEASURED = Statistics(0, 1, 0, 1, np.ones(256) / 256)


class MeasuredChannel(ScanChannel):
    """A channel whose statistics take a pass over the scan for each prefilter, and are cached."""

    shows_progress: bool | None = False

    def __init__(
        self, scan: ScanReader, placement: Placement, model: ScanChannel | None, setup: Setup
    ) -> None:
        super().__init__(scan, placement, model)
        self._setup, self._runtime = setup, runtime_of(setup.device)
        self._measured: dict[Prefilter, Statistics] = {}

    def idle_chooser(self) -> TransferFunctionChooser:
        """Returns a chooser that needs no measuring, for a layer that leaves nothing to choose."""
        return self._chooser_for(_UNMEASURED)

    def statistics(self, cleaning: Prefilter) -> Statistics:
        if cleaning not in self._measured:
            raw = self.statistics(Prefilter()) if any(cleaning) else None
            what = "survey", tuple(map(float, cleaning)), self._placement.spacing, self.scan.scale
            if (found := self.scan.cache.load(what)) is None:
                self.scan.cache.store(what, found := self._survey(cleaning, stored_span(raw) if raw else 0))
            self._measured[cleaning] = block_statistics.measure(self._runtime, found, raw)
        return self._measured[cleaning]

    def _survey(self, cleaning: Prefilter, span: float) -> Arrays:
        scan, parts = self.scan, []
        scan.check_substance()
        margins = [reach + 1 for reach in reach_of(cleaning, self._placement)]
        bricks = Bricking(scan.shape, scan.chunks, margins, most_voxels(self._setup, [scan], any(cleaning)))
        with progress_bar("Measuring", len(bricks), self.shows_progress, keep=False) as advance:
            for own in bricks:
                parts.append(self._survey_brick(bricks.held(own), own, cleaning, span))
                advance(1)
        return block_statistics.joined(parts)

    def _survey_brick(self, held: Box, own: Box, cleaning: Prefilter, span: float) -> Arrays:
        voxels = self.scan.read(held)
        if any(cleaning):
            self._runtime.allocator.trim(0)
            piece = Brick(
                self._setup._replace(path="buffer"), self._placement, held, own, [voxels], None, True
            )
            voxels = piece.channels[0].prepared(cleaning, False, span).field().numpy()
        return block_statistics.of_block(voxels, held, own, self.scan.shape)
