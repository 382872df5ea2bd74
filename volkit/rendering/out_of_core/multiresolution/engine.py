"""The engine that shows an out-of-core volume at once and coarsely, and finely where it is looked at."""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np

from volkit.host.progress import progress_bar
from volkit.rendering.engine import Shot
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.out_of_core.bricked_film import BrickedFilm, Leg
from volkit.rendering.out_of_core.engine import OutOfCoreEngine, ScanChannel, scan_of_labels
from volkit.rendering.out_of_core.multiresolution import level_of_detail
from volkit.rendering.out_of_core.multiresolution.level import Factors
from volkit.rendering.out_of_core.multiresolution.refinement import ProgressiveRefinement
from volkit.rendering.out_of_core.reader import ScanReader
from volkit.rendering.raycasting import picking, uniforms
from volkit.rendering.raycasting.film import Film
from volkit.rendering.raycasting.prepared_scene import PreparedScene
from volkit.rendering.raycasting.uniforms import ViewStruct
from volkit.rendering.scene.camera import Vector
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import Size, arrange
from volkit.rendering.volumes import inputs
from volkit.rendering.volumes.prefilters import Prefilter
from volkit.rendering.volumes.statistics import Statistics

_RAY_SHARE = 0.15  # of the budget
# Reading waits for the view to be still this long: a zoom passes many details, and frames need the cores.
_STILL_SECONDS = 0.25
_LOOKED_AT = (
    (2, 2),
    (1, 2),
    (3, 2),
    (2, 1),
    (2, 3),
)  # pixels whose depth is probed, in quarters of the picture


class _SeenChannel(ScanChannel):
    """A channel whose one set of statistics serves every level and prefilter."""

    def __init__(
        self, scan: ScanReader, placement: Placement, model: ScanChannel | None, known: Statistics
    ) -> None:
        super().__init__(scan, placement, model)
        self.known = known

    def statistics(self, cleaning: Prefilter) -> Statistics:
        return self.known


class MultiresolutionEngine(OutOfCoreEngine):
    """Draws an overview of the whole volume, and within it a detail at a finer level."""

    _scanned: Sequence[_SeenChannel] = ()
    _wish: tuple[Scene, Size] = Scene(), (2, 2)
    _wished_at = 0.0
    _focus: tuple[object, level_of_detail.Focus | None] = None, None

    def _open(self, given: inputs.Inputs) -> None:
        scans, labels = list(map(ScanReader, given.channels)), scan_of_labels(given)
        sharpening = ProgressiveRefinement([*scans, *filter(None, [labels])], self.placement, self.setup)
        self.setup = sharpening.setup
        scanned = [
            _SeenChannel(scan, self.placement, self._model(c), sharpening.sight.statistics[c])
            for c, scan in enumerate(scans)
        ]
        with self._lock:
            self._scanned, self._labels, self._sharpening = scanned, labels, sharpening
            self._sight, self._stage, self._is_new = sharpening.sight, None, True

    def follow(self, scene: Scene, size: Size) -> bool:
        is_new, self._is_new = self._is_new, False
        if (scene, size) == self._wish:
            return is_new
        self._wish, self._wished_at = (scene, size), time.monotonic()
        return True

    def sharpen(self, is_patient: bool = True) -> bool:
        """Does a short part of the refinement. If `is_patient`, it first waits for the view to be still."""
        sharpening, (scene, size) = self._sharpening, self._wish
        early = self._wished_at + _STILL_SECONDS - time.monotonic()
        if is_patient and self._focus[0] is not None and early > 0:
            time.sleep(early)
            return True
        looks = [(self.known_look(scene, c), each) for c, each in enumerate(self._scanned)]
        # A block's extreme may be noise, which a filter takes out of the surface.
        mode = "mean" if scene.mode == "iso" and any(self._cleaning(scene)) else scene.mode
        kinds = tuple(level_of_detail.kind_for(mode, *pair) for pair in looks)
        isovalues = tuple(each.scale.stored(look.iso) for look, each in looks if mode == "iso")
        if self._focus[0] != (situation := (scene, size, sharpening.sight.factors, kinds)):
            most = sharpening.most_detail(self._is_filtered(scene))
            seen = partial(self._seen_points, scene, size)
            self._focus = (
                situation,
                level_of_detail.focus_of(scene, size, self.placement, sharpening.factors, kinds, most, seen),
            )
        try:
            has_worked = sharpening.advance(kinds, isovalues, self._focus[1])
        except BaseException:
            sharpening.work = ""
            raise
        with self._lock:
            if sharpening is self._sharpening and (sight := sharpening.sight) is not self._sight:
                self._sight, self._stage = sight, None
                for channel, statistics in zip(self._scanned, sight.statistics, strict=True):
                    channel.known = statistics
                self.version += 1
                if sight.factors:
                    self._announce([each.chooser(Prefilter()) for each in self._scanned])
        return has_worked

    def settle(self, scene: Scene, size: Size, progress: bool | None = False) -> None:
        self.follow(scene, size)
        with progress_bar("Reading", 100, progress, keep=False) as advance:
            shown = 0.0
            while self.sharpen(is_patient=False):
                percent = 100 * self._sharpening.progress
                advance(percent - shown)
                shown = percent

    @property
    def sharpness(self) -> tuple[str, str]:
        sight = self._sight
        level = f"level {_ratio(sight.factors)}" if sight.factors else "preview"
        if sight.detail:
            level += f", {_ratio(sight.detail[1].factors)} in focus"
        work = self._sharpening.work
        return level, work and f"{work}: {self._sharpening.progress:.0%}"

    def _seen_points(self, scene: Scene, size: Size) -> list[Vector]:
        """Returns the points of the overview that are seen around the picture's middle."""
        width, height = size = arrange(scene.stereo, size).seen_size
        shot = Shot(scene.replace(stereo=None), size)
        stage = self._stage_for(shot.scene, size)
        pixels = ((width * x // 4, height * y // 4) for x, y in _LOOKED_AT)
        found = (picking.trace(stage, self._view(stage, shot), pixel) for pixel in pixels)
        return [each.point for each in found if each.is_seen]

    def _new_stage(self, scene: Scene) -> PreparedScene:
        sight, looks = self._sight, self._looks(scene)
        stage = self._staged(sight.overview, scene, looks, None, is_whole=True)
        if sight.detail:
            stage.inset = self._staged(sight.detail[0], scene, looks, stage.light)
        return stage

    def _film(self, stage: PreparedScene, shot: Shot) -> Film:
        if not ((inset := stage.inset) and (window := inset.window)):
            return super()._film(stage, shot)

        def viewed(level: PreparedScene) -> tuple[PreparedScene, ViewStruct]:
            return level, self._view(level, shot)

        ratios = stage.placement.extent / inset.placement.extent
        low, high = (tuple((ratios * corner).tolist()) for corner in (window.low, window.high))
        legs = [
            Leg(uniforms.BEFORE_BOX, low, high, partial(viewed, stage)),
            Leg(uniforms.IN_BOX, window.low, window.high, partial(viewed, inset)),
            Leg(uniforms.AFTER_BOX, low, high, partial(viewed, stage)),
        ]
        room = int(self.setup.budget.room * _RAY_SHARE)
        return BrickedFilm(legs, room, False, *self._film_arguments(stage, shot))

    def _under(self, stage: PreparedScene, shot: Shot, pixel: Size) -> picking.Traced:
        """Traces a pixel's ray. The detail decides, unless the overview finds something outside it."""
        coarse = super()._under(stage, shot, pixel)
        if not ((inset := stage.inset) and (window := inset.window)):
            return coarse
        if coarse.is_seen:
            place = inset.placement.world_to_voxel(coarse.point)
            if not (np.less(window.low, place) & np.less(place, window.high)).all():
                return coarse
        return fine if (fine := super()._under(inset, shot, pixel)).is_seen else coarse


def _ratio(factors: Factors) -> str:
    """Writes a level's factors as a ratio, such as 1:8."""
    edges = factors[:1] if len(set(factors)) == 1 else factors
    return "1:" + "\N{MULTIPLICATION SIGN}".join(map(str, edges))
