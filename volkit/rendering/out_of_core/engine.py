"""What the streaming engine and the multiresolution engine share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from volkit.checks import Shape
from volkit.datasets.opening import as_volume
from volkit.datasets.volume import Volume, is_field
from volkit.rendering.engine import Engine, NewVoxels, Setup
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.out_of_core.brick import Brick
from volkit.rendering.out_of_core.reader import ScanReader
from volkit.rendering.raycasting.channel import Values
from volkit.rendering.raycasting.light_volume import Light
from volkit.rendering.raycasting.prepared_scene import PreparedScene, ShownChannel
from volkit.rendering.scene.scene import Scene, needs_filtering
from volkit.rendering.transfer_functions.automatic import TransferFunction, TransferFunctionChooser
from volkit.rendering.transfer_functions.histogram_analysis import stored_span
from volkit.rendering.volumes import inputs
from volkit.rendering.volumes.prefilters import Prefilter
from volkit.rendering.volumes.statistics import Statistics
from volkit.rendering.volumes.voxel_conversion import exact_number


class ScanChannel(Values):
    """A channel that is read in parts.

    It takes the transfer function of `reference`, an earlier time point, if there is one.
    """

    def __init__(self, scan: ScanReader, placement: Placement, model: "ScanChannel | None") -> None:
        super().__init__(scan.scale, placement)
        self.scan = scan
        self.model: ScanChannel | None = model and (model.model or model)
        self._choosers: dict[Statistics, TransferFunctionChooser] = {}

    @abstractmethod
    def statistics(self, cleaning: Prefilter) -> Statistics: ...

    def chooser(self, cleaning: Prefilter) -> TransferFunctionChooser:
        if self.model:
            return self.model.chooser(cleaning)
        if (statistics := self.statistics(cleaning)) not in self._choosers:
            self._choosers[statistics] = self._chooser_for(statistics)
        return self._choosers[statistics]

    def known_chooser(self, cleaning: Prefilter) -> TransferFunctionChooser:
        return self.chooser(cleaning)

    def value(self, index: Shape) -> float:
        return exact_number(self.scan.value(index))


def scan_of_labels(given: inputs.Inputs) -> ScanReader | None:
    return None if given.labels is None else ScanReader(given.labels, is_labels=True)


class OutOfCoreEngine(Engine):
    """The base of the engines that hold only bricks of a volume on the device."""

    _scanned: Sequence[ScanChannel] = ()
    _labels: ScanReader | None = None

    def __init__(self, given: inputs.Inputs, setup: Setup) -> None:
        super().__init__(given, setup)
        self._given = given
        self._open(given)
        self.path = "image" if self.setup.wants_image and self._runtime.capabilities.images else "buffer"
        if setup.path == "image" != self.path:
            self._say("Rendering on the 'buffer' path, since 'image' cannot run: the device has no images.")

    @abstractmethod
    def _open(self, given: inputs.Inputs) -> None:
        """Opens the volumes. It suits `setup` to a preview of them, so that all bricks are sampled alike."""

    def _voxels_of(self, volume: Volume) -> Volume:
        return volume

    def set_data(self, voxels: Sequence[NewVoxels], labels: NewVoxels | None = None) -> None:
        volumes = [as_volume(np.asarray(each) if is_field(each) else each) for each in voxels]
        if not self.channel_names:
            volumes, labels = [], volumes[0]
        self._given = inputs.Inputs(volumes, self._given.labels if labels is None else as_volume(labels))
        self._open(self._given)

    @property
    def _channels(self) -> Sequence[Values]:
        return self._scanned

    @property
    def _scans(self) -> list[ScanReader]:
        return [*(each.scan for each in self._scanned), *filter(None, [self._labels])]

    def _model(self, channel: int) -> ScanChannel | None:
        """Returns the channel whose transfer function new data keeps, if it keeps one."""
        return self._scanned[channel] if self._scanned and self.keeps_look else None

    def _is_filtered(self, scene: Scene) -> bool:
        return needs_filtering(scene) or any(self._cleaning(scene))

    def _label(self, voxel: Shape) -> int | None:
        return int(np.nan_to_num(self._labels.value(voxel))) if self._labels else None

    def _staged(
        self,
        piece: Brick,
        scene: Scene,
        looks: Mapping[int, TransferFunction],
        light: Light | None,
        is_whole: bool = False,
    ) -> PreparedScene:
        """Prepares a scene for one brick. With `is_whole`, the brick is all of its level."""
        cleaning, shown = self._cleaning(scene), []
        for c, look in looks.items():
            span = stored_span(self._scanned[c].statistics(Prefilter())) if cleaning.denoise else 0
            volume = piece.channels[c].prepared(cleaning, scene.interpolation == "cubic", span)
            # Opacity correction is fitted to the native values, which a prefilter would change.
            is_matched = piece.blends and scene.mode == "dvr" and not any(cleaning)
            blended = piece.blends[c].applied_to(look, piece.placement) if is_matched else None
            shown.append(ShownChannel(c, self._scanned[c], volume, look, blended))
        window = None if is_whole else piece.window
        return PreparedScene(self._runtime, piece.placement, scene, shown, piece.labels, window, light)
