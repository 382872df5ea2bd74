"""Everything behind a `Renderer`, open to the viewers: new data, cancelled frames, the chosen looks."""

import logging
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from volkit import checks
from volkit.checks import Triple
from volkit.datasets.volume_parts import fields_of, first_stored, first_voxels, narrowest_voxel_bytes
from volkit.errors import InputError
from volkit.opencl import field as fields
from volkit.opencl.device import runtime_of
from volkit.rendering import inputs, picking, sampling, tints
from volkit.rendering.cleaning import Cleaning
from volkit.rendering.contents import Contents, Stored, load_channels
from volkit.rendering.film import Film
from volkit.rendering.geometry import Placement
from volkit.rendering.labels import ResidentLabels
from volkit.rendering.layer import Layer
from volkit.rendering.look import Histogram, Look, LookChooser
from volkit.rendering.overlays import annotations, outline
from volkit.rendering.parameters import view_struct
from volkit.rendering.scene import Scene, checked_smooth
from volkit.rendering.stage import Shown, Stage, staged_settings
from volkit.rendering.stereo import Frame, Size, checked_layout

_log = logging.getLogger("volkit")

PATHS = ("auto", "image", "buffer")

_NO_LINES = np.zeros((0, 8), np.float32)


class Engine:
    """`smooth` serves the scenes that leave theirs open."""

    def __init__(
        self,
        data: Any,
        device: Any,
        path: str,
        smooth: float = 0.0,
        skipping: bool = True,
        labels: Any = None,
    ) -> None:
        path = checks.choice("rendering path", path, PATHS)
        self._smooth, skipping = checked_smooth(smooth), checks.flag("skipping", skipping)
        given = inputs.gather(data, labels, announces=True)
        self.device = fields.common_device(_fields_among(given), device)
        self._runtime = runtime = runtime_of(self.device)
        # Before reading what a file declares.
        for volume in given.volumes:
            runtime.allocator.check_size(math.prod(volume.shape) * min(narrowest_voxel_bytes(volume), 4))
        self.placement = Placement(given.volumes[0])
        self.channel_names = [(each.channel_names or [None])[0] for each in given.channels]
        self._wants_image = path == "image" or (path == "auto" and not runtime.capabilities.is_cpu)
        # A step is taken to pass no more than a brick.
        self._longest_skipping_step = (
            skipping * (sampling.BRICK - 1) / np.linalg.norm(self.placement.to_voxel, 2)
        )
        self.keeps_look = True  # when new data comes
        self._lock = threading.RLock()
        self._stage: tuple[object, Stage] | None = None
        self._said: set[str] = set()
        self._contents = Contents()
        self._load(map(first_stored, given.channels), given.labels and first_voxels(given.labels))
        self.path = self._path(announces=path == "image")
        for number, channel in enumerate(self._contents.channels):
            if notice := channel.chooser(Cleaning(smooth=self._smooth)).notice:
                self._say(f"Channel {number}: {notice}" if len(self.channel_names) > 1 else notice)

    def matching_voxels(self, data: Any) -> list[Any]:
        """`data` as a field or an array for each channel, if those can take the place of the volume's."""
        given = inputs.gather(data, None if self.channel_names else True)
        if (shape := given.volumes[0].shape) != self.placement.shape:
            raise InputError(f"The new data has shape {shape}, but the volume has {self.placement.shape}.")
        if len(given.channels) != len(self.channel_names):
            raise InputError(
                f"The new data has {len(given.channels)} channel(s), but {len(self.channel_names)} are shown."
            )
        fields.common_device(_fields_among(given), self.device)
        return list(map(first_voxels, given.volumes))

    def set_data(self, voxels: Sequence[Any], labels: Any = None) -> None:
        """Takes `matching_voxels`, and new labels if they change too."""
        if not self.channel_names:
            voxels, labels = [], voxels[0]
        self._load(((each, 1.0, 0.0) for each in voxels), labels)

    def layers(self, scene: Scene) -> tuple[Layer, ...]:
        """One for each channel. A lone layer serves them all."""
        layers, count = scene.layers, len(self.channel_names)
        if len(layers) > max(count, 1):
            raise InputError(f"The scene has {len(layers)} layers, but the volume has {count} channel(s).")
        return layers * count if len(layers) == 1 else layers + (Layer(),) * (count - len(layers))

    def look(self, scene: Scene, channel: int = 0) -> Look:
        with self._lock:
            chooser = self._contents.channels[channel].chooser(self._cleaning(scene))
        look = self._chosen(chooser, scene, channel)
        if look.notice:
            self._say(look.notice)
        return look

    def known_look(self, scene: Scene, channel: int = 0) -> Look:
        """Never waits for the device, so it may lag behind a change of filter until the next frame."""
        return self._chosen(self._known_chooser(scene, channel), scene, channel)

    def known_histogram(self, scene: Scene, channel: int) -> Histogram:
        return self._known_chooser(scene, channel).histogram

    def _known_chooser(self, scene: Scene, channel: int) -> LookChooser:
        return self._contents.channels[channel].known_chooser(self._cleaning(scene))

    def _chosen(self, chooser: LookChooser, scene: Scene, channel: int) -> Look:
        role = tints.role(self.channel_names, channel)
        return chooser.choose(self.layers(scene)[channel], scene.mode, role)

    def step(self, scene: Scene) -> float:
        """Small volumes are magnified on screen, and cheap, so they get finer steps."""
        return scene.step or min(max(self.placement.radius / 400, 0.25), 0.75)

    def frame(
        self, scene: Scene, size: Size, screen_position: Size = (0, 0), progress: bool | None = False
    ) -> Frame:
        """Interlacing follows the screen's rows and columns, so it needs the frame's `screen_position`."""
        stage, film = self._film(scene, size, screen_position, None)
        return annotations.annotated(film.whole(progress), scene, stage, self.channel_names)

    def side_frame(self, scene: Scene, size: Size) -> Frame:
        """A plain frame that leaves the kept stage, with its light volume, as it is."""
        with self._lock:
            stage = self._new_stage(scene)
        view = view_struct(stage.view, self.placement, scene, size, self.step(scene), (0, 0))
        return Film(stage, view, _NO_LINES, 1, None).whole(False)

    def is_staged(self, scene: Scene) -> bool:
        """Whether the last frame's scene differed from this one in no more than a camera does."""
        kept = self._stage
        return kept is not None and kept[0] == staged_settings(scene)

    def refinements(
        self, scene: Scene, size: Size, screen_position: Size, superseded: Callable[[], bool]
    ) -> Iterator[tuple[Frame, bool]]:
        """Ever smoother frames until `superseded`, and whether each is the last, which is `frame`."""
        stage, film = self._film(scene, size, screen_position, superseded)
        try:
            for frame, is_last in film.progressively():
                yield annotations.annotated(frame, scene, stage, self.channel_names), is_last
        except CancelledError:
            return

    def pick(
        self, scene: Scene, size: Size, pixel: Size, screen_position: Size = (0, 0)
    ) -> picking.Pick | None:
        with self._lock:
            contents, (stage, view) = self._contents, self._view(scene, size, screen_position)
        return picking.pick(contents, stage, view, pixel)

    def probe(self, point: Triple) -> picking.Pick | None:
        """What is at a physical point."""
        voxel = self.placement.voxel_at(point)
        return voxel and picking.at_voxel(self._contents, point, voxel, 0 if self.channel_names else None)

    def _film(
        self, scene: Scene, size: Size, screen_position: Size, superseded: Callable[[], bool] | None
    ) -> tuple[Stage, Film]:
        stage, view = self._view(scene, size, screen_position)
        lines = outline.lines(stage, scene, size) if "box" in scene.overlays else _NO_LINES
        return stage, Film(stage, view, lines, scene.samples or 1, superseded)

    def _view(self, scene: Scene, size: Size, screen_position: Size) -> tuple[Stage, Any]:
        checked_layout(scene.stereo, size)
        stage, step = self._stage_for(scene), self.step(scene)
        view = view_struct(stage.view, self.placement, scene, size, step, screen_position)
        view["skipping"] = step < self._longest_skipping_step
        return stage, view

    def _stage_for(self, scene: Scene) -> Stage:
        settings = staged_settings(scene)
        with self._lock:
            if self._stage is None or self._stage[0] != settings:
                self._stage = None  # frees its memory first
                self._stage = settings, self._new_stage(scene)
                if self._stage[1].is_cut_away:
                    self._say(f"Nothing is left by the crop box and clip planes. {self.placement.extents()}")
            return self._stage[1]

    def _new_stage(self, scene: Scene) -> Stage:
        channels, labels = self._contents
        looks = {c: self.look(scene, c) for c, layer in enumerate(self.layers(scene)) if layer.visible}
        wanted = self._cleaning(scene), scene.interpolation == "cubic"
        shown = [Shown(c, channels[c], channels[c].prepared(*wanted), look) for c, look in looks.items()]
        return Stage(self._runtime, self.placement, scene, shown, labels)

    def _cleaning(self, scene: Scene) -> Cleaning:
        smooth = self._smooth if scene.smooth is None else scene.smooth
        return Cleaning(scene.median or 0, scene.denoise, smooth)

    def _load(self, given: Iterable[Stored], labels: Any) -> None:
        earlier = self._contents
        channels = load_channels(
            given,
            earlier.channels,
            self.device,
            self.placement,
            self._wants_image,
            self._smooth,
            self.keeps_look,
        )
        contents = Contents(
            channels, earlier.labels if labels is None else ResidentLabels(labels, self.device)
        )
        with self._lock:
            self._contents, self._stage = contents, None

    def _path(self, announces: bool) -> str:
        if not self.channel_names:
            return "buffer"
        way = self._contents.channels[0].prepared(Cleaning(smooth=self._smooth), False).sampling
        if announces and not way.as_image:
            obstacle = sampling.image_obstacle(self._runtime, self.placement.shape, way.dtype)
            self._say(f"Rendering on the 'buffer' path, since 'image' cannot run: {obstacle}.")
        return "image" if way.as_image else "buffer"

    def _say(self, notice: str) -> None:
        if notice not in self._said:
            self._said.add(notice)
            _log.warning("%s", notice)


def _fields_among(given: inputs.Inputs) -> list[Any]:
    return [field for volume in given.volumes for field in fields_of(volume)]
