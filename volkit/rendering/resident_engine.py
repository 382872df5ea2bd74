"""The engine for a volume that fits on the device."""

from collections.abc import Iterable, Sequence
from functools import partial

from volkit.checks import Shape
from volkit.datasets.volume import Volume
from volkit.datasets.volume_parts import first_stored, first_voxels
from volkit.rendering.engine import Engine, NewVoxels, Setup
from volkit.rendering.raycasting.channel import Values
from volkit.rendering.raycasting.contents import Contents, Stored, load_channels
from volkit.rendering.raycasting.prepared_scene import PreparedScene, ShownChannel
from volkit.rendering.scene.scene import Scene
from volkit.rendering.volumes import inputs, sampling
from volkit.rendering.volumes.labels import ResidentLabels
from volkit.rendering.volumes.prefilters import Prefilter
from volkit.rendering.volumes.voxel_conversion import is_narrow


class ResidentEngine(Engine):
    """Keeps all voxels on the device, and draws a frame in one march."""

    def __init__(self, given: inputs.Inputs, setup: Setup) -> None:
        super().__init__(given, setup)
        self._contents = Contents()
        stored = map(first_stored, given.channels)
        self._load(stored, given.channels, given.labels and first_voxels(given.labels))
        self._announce([each.chooser(Prefilter(smooth=setup.smooth)) for each in self._channels])

    def _voxels_of(self, volume: Volume) -> NewVoxels:
        return first_voxels(volume)

    def set_data(self, voxels: Sequence[NewVoxels], labels: NewVoxels | None = None) -> None:
        if not self.channel_names:
            voxels, labels = [], voxels[0]
        self._load(((each, 1.0, 0.0) for each in voxels), map(Volume, voxels), labels)

    @property
    def _channels(self) -> Sequence[Values]:
        return self._contents.channels

    def _label(self, voxel: Shape) -> int | None:
        return labels.label(voxel) if (labels := self._contents.labels) else None

    def _new_stage(self, scene: Scene) -> PreparedScene:
        (channels, labels), looks = self._contents, self._looks(scene)
        wanted = self._cleaning(scene), scene.interpolation == "cubic"
        shown = [
            ShownChannel(c, channels[c], channels[c].prepared(*wanted), look) for c, look in looks.items()
        ]
        return PreparedScene(self._runtime, self.placement, scene, shown, labels)

    def _load(self, given: Iterable[Stored], originals: Iterable[Volume], labels: NewVoxels | None) -> None:
        """Uploads the channels, and the labels unless they are None.

        Picks read wide types from `originals`.
        """
        earlier = self._contents
        channels = load_channels(
            given,
            earlier.channels,
            self.device,
            self.placement,
            lambda fields: self.setup.suited_to(fields).wants_image,
            bool(self.setup.smooth),
            self.keeps_look,
        )
        for channel, volume in zip(channels, originals, strict=True):
            if not is_narrow(volume.dtype):
                channel.original = partial(first_voxels, volume)
        contents = Contents(
            channels, earlier.labels if labels is None else ResidentLabels(labels, self.device)
        )
        with self._lock:
            self._contents, self._stage = contents, None
            self.path = self._path()

    def _path(self) -> str:
        """Returns the path that runs, with a notice if images were asked for and cannot serve."""
        if not self.channel_names:
            return "buffer"
        chosen = self._contents.channels[0].prepared(Prefilter(smooth=self.setup.smooth), False).sampling
        if self.setup.path == "image" and not chosen.as_image:
            obstacle = sampling.image_obstacle(self._runtime, self.placement.shape, chosen.dtype)
            self._say(f"Rendering on the 'buffer' path, since 'image' cannot run: {obstacle}.")
        return "image" if chosen.as_image else "buffer"
