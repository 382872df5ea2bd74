"""The engine that makes an out-of-core volume's exact picture, by taking its bricks through the device."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from volkit import boxes
from volkit.boxes import Box
from volkit.host.progress import progress_bar
from volkit.rendering.engine import Shot
from volkit.rendering.geometry import viewpoints
from volkit.rendering.out_of_core import regions
from volkit.rendering.out_of_core.brick import Brick, bounds_of
from volkit.rendering.out_of_core.bricked_film import BrickedFilm, Leg
from volkit.rendering.out_of_core.engine import OutOfCoreEngine, scan_of_labels
from volkit.rendering.out_of_core.reader import ScanReader
from volkit.rendering.out_of_core.streaming import native_picking
from volkit.rendering.out_of_core.streaming.bricking import Bricking, most_voxels
from volkit.rendering.out_of_core.streaming.measuring import MeasuredChannel
from volkit.rendering.raycasting import uniforms
from volkit.rendering.raycasting.film import Film
from volkit.rendering.raycasting.light_volume import Light
from volkit.rendering.raycasting.picking import Traced
from volkit.rendering.raycasting.prepared_scene import PreparedScene
from volkit.rendering.raycasting.program import LIGHT_MARGIN
from volkit.rendering.raycasting.uniforms import ViewStruct
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import Frame, Size, arrange
from volkit.rendering.transfer_functions.automatic import TransferFunction
from volkit.rendering.volumes import inputs, splines
from volkit.rendering.volumes.prefilters import reach_of
from volkit.rendering.volumes.sampling import ROUNDED_IN_IMAGES

_RAY_SHARE = 0.25  # of the budget
_GRADIENT_REACH, _LABEL_REACH = 3, 5  # voxels around a sample
_GLANCE = 4 << 20, 1 << 18  # the most bytes and voxels of a preview
_LIGHT_BYTES = 20  # for each cell of the light volume


class StreamingEngine(OutOfCoreEngine):
    """Reads, for every frame, the bricks of native voxels that its rays reach."""

    _scanned: Sequence[MeasuredChannel] = ()
    _shows_progress: bool | None = False

    def _open(self, given: inputs.Inputs) -> None:
        scans = list(map(ScanReader, given.channels))
        rounded = (each for each in scans if each.dtype.name in ROUNDED_IN_IMAGES)
        self.setup = self.setup.suited_to(each.glance(*_GLANCE) for each in rounded)
        scanned = [
            MeasuredChannel(each, self.placement, self._model(c), self.setup) for c, each in enumerate(scans)
        ]
        with self._lock:
            self._scanned, self._labels = scanned, scan_of_labels(given)
            self._stage = None

    def frame(
        self, scene: Scene, size: Size, screen_position: Size = (0, 0), progress: bool | None = False
    ) -> Frame:
        self._shows_progress = progress
        for channel in self._scanned:
            channel.shows_progress = progress
        try:
            return super().frame(scene, size, screen_position, progress)
        finally:
            self._runtime.allocator.trim(0)

    def look(self, scene: Scene, channel: int = 0) -> TransferFunction:
        """Returns a channel's transfer function.

        Measuring takes a pass over the scan, which is spared if the layer leaves nothing to choose.
        """
        layer = self.layers(scene)[channel]
        needed = {"dvr": layer.opacity, "iso": layer.iso}.get(scene.mode, True)
        if None not in (layer.clim, layer.cmap, needed):
            return self._chosen(self._scanned[channel].idle_chooser(), scene, channel)
        look = super().look(scene, channel)
        if notice := self._scanned[channel].chooser(self._cleaning(scene)).notice:
            self._say(notice)
        return look

    def _under(self, stage: PreparedScene, shot: Shot, pixel: Size) -> Traced:
        scene, looks = shot.scene, {each.number: each.look for each in stage.shown}
        bricks = self._bricks(scene, None, 2 * self.step(scene))
        most = most_voxels(self.setup, self._scans, self._is_filtered(scene))
        return native_picking.along(
            super()._under(stage, shot, pixel),
            pixel,
            self.placement,
            stage.features.projects,
            lambda own: boxes.voxels_in(bricks.held(own)) <= most,
            partial(self._load, shot, looks, None, bricks),
        )

    def _load(
        self,
        shot: Shot,
        looks: Mapping[int, TransferFunction],
        light: Light | None,
        bricks: Bricking,
        own: Box,
    ) -> tuple[PreparedScene, ViewStruct]:
        """Reads a brick, and returns its prepared scene and its view."""
        stage = self._stage_of(shot.scene, looks, light, bricks.held(own), own)
        return stage, self._view(stage, shot)

    def _new_stage(self, scene: Scene) -> PreparedScene:
        """Prepares a scene with its tables and its light volume, but only a blank brick of a few voxels."""
        corner = boxes.overlap(boxes.whole((2, 2, 2)), boxes.whole(self.placement.shape))
        stage = self._stage_of(scene, self._looks(scene), None, corner, corner, is_blank=True)
        if stage.light:
            self._find_light(stage.light, scene)
        return stage

    def _stage_of(
        self,
        scene: Scene,
        looks: Mapping[int, TransferFunction],
        light: Light | None,
        held: Box,
        own: Box,
        is_blank: bool = False,
    ) -> PreparedScene:
        """Reads the visible channels and the labels of the box `held`, and prepares the scene for them."""

        def voxels(scan: ScanReader, is_seen: bool) -> np.ndarray:
            if is_seen and not is_blank:
                return scan.read(held)
            return np.zeros([len(side) if is_seen else 1 for side in held], scan.dtype)

        # Bricks differ in size, so the buffers that the last one has freed would only pile up.
        self._runtime.finish()
        self._runtime.allocator.trim(0)
        channels = (voxels(each.scan, c in looks) for c, each in enumerate(self._scanned))
        labels = voxels(self._labels, True) if self._labels and scene.label_opacity > 0 else None
        piece = Brick(self.setup, self.placement, held, own, channels, labels, self._is_filtered(scene))
        return self._staged(piece, scene, looks, light)

    def _bricks(self, scene: Scene, light: Light | None, reach: float) -> Bricking:
        """Cuts the volume into bricks whose margins serve samples up to `reach` world units beyond them."""
        is_cubic = scene.interpolation == "cubic"
        around = _LABEL_REACH if self._labels else _GRADIENT_REACH + is_cubic
        steps = np.ceil(reach * np.linalg.norm(self.placement.to_voxel, axis=1)[::-1]).astype(int)
        margins = steps + around + splines.REACH * is_cubic + reach_of(self._cleaning(scene), self.placement)
        reserved = _LIGHT_BYTES * light.grid.count if light else 0
        most = most_voxels(self.setup, self._scans, self._is_filtered(scene), reserved)
        return Bricking(self.placement.shape, self._scans[0].chunks, margins.tolist(), most)

    def _find_light(self, light: Light, scene: Scene) -> None:
        """Computes the light volume, in a pass over the bricks."""
        grid, looks = light.grid, self._looks(scene)
        bricks, kept = self._bricks(scene, light, 2 * grid.edge), regions.kept_by(scene, self.placement)
        with progress_bar("Lighting", len(bricks), self._shows_progress, keep=False) as advance:
            for own in bricks:
                # A brick takes the cells whose centres lie in it. Cells beyond the volume absorb nothing.
                ends = [[getattr(side, end) for side in own[::-1]] for end in ("start", "stop")]
                first, end = (
                    np.ceil(ends * grid.cells_a_voxel(self.placement) - 0.5).astype(int) + LIGHT_MARGIN
                )
                if (first < end).all() and all(boxes.overlap(bricks.held(own), kept)):
                    stage = self._stage_of(scene, looks, light, bricks.held(own), own)
                    light.absorb(stage.features, [*stage.unlit_arguments(), stage.view], first, end)
                    del stage
                advance(1)
        light.shine(scene)

    def _film(self, stage: PreparedScene, shot: Shot) -> Film:
        scene, looks = shot.scene, {each.number: each.look for each in stage.shown}
        if all(kept := regions.kept_by(scene, self.placement)) and kept == boxes.whole(self.placement.shape):
            for scan in self._scans:
                scan.check_substance()
        bricks = self._bricks(scene, stage.light, 2 * self.step(scene))
        eyes = viewpoints.eyes(
            self.placement, scene.camera, scene.stereo, arrange(scene.stereo, shot.size).aspect
        )
        load = partial(self._load, shot, looks, stage.light, bricks)
        legs = [
            Leg(uniforms.NEXT_IN_ORDER, *bounds_of(own, self.placement.shape), partial(load, own))
            for own in bricks.in_order(self.placement, eyes, scene.camera.fov == 0)
            if all(boxes.overlap(bricks.held(own), kept))
        ]
        room = int(self.setup.budget.room * _RAY_SHARE)
        return BrickedFilm(legs, room, True, *self._film_arguments(stage, shot))
