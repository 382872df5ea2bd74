"""`DataSource`: the data that a viewer was given, and the choice of its datasets, channels and labels."""

import logging
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from volkit.datasets import opening
from volkit.datasets.assembly import OpenedVolume
from volkit.datasets.volume import Volume
from volkit.errors import InputError, VolkitError
from volkit.rendering.scene.layer import MOST_LAYERS
from volkit.rendering.volumes.inputs import RenderData, VolumeData, as_volumes
from volkit.rendering.volumes.vectors import drawn

_log = logging.getLogger("volkit")

_MOST_LISTED = 200


@dataclass(frozen=True)
class DataSource:
    """Describes the volumes to show and the file that they came from. It holds nothing on a device."""

    volumes: tuple[Volume, ...]
    labels: Volume | bool | None = None  # True shows the volume itself as labels
    name: str = ""
    path: Path | None = None
    datasets: tuple[str, ...] = ()  # all the datasets in that file
    dataset: str | None = None
    label_dataset: str | None = None
    chosen: tuple[int, ...] = ()  # the channels that the user chose; if empty, the first ones are shown

    @cached_property
    def channels(self) -> list[Volume]:
        """Every channel that can be chosen, each as a volume of its own."""
        counts = (min(volume.channels, _MOST_LISTED) for volume in self.volumes)
        return [
            volume.select(c=c)
            for volume, count in zip(self.volumes, counts, strict=True)
            for c in range(count)
        ]

    @property
    def channel_names(self) -> list[str]:
        return [(each.channel_names or [""])[0] or f"channel {c}" for c, each in enumerate(self.channels)]

    @property
    def shown(self) -> tuple[int, ...]:
        """The indices in `channels` of those that are shown, one for each layer."""
        return self.chosen or tuple(range(min(len(self.channels), 1 if self.labels is True else MOST_LAYERS)))

    @property
    def has_choices(self) -> bool:
        """Whether the user can choose other channels, or another dataset as labels."""
        return len(self.channels) > len(self.shown) or len(self.datasets) > 1

    @property
    def timepoints(self) -> int:
        return max(volume.timepoints for volume in self.volumes)

    def at(self, t: int) -> tuple[list[Volume], Volume | bool | None]:
        """Returns the shown channels and the labels at time point `t`. A shorter series gives its last."""

        def at_time(volume: Volume) -> Volume:
            return volume.select(t=min(t, volume.timepoints - 1))

        labels = at_time(self.labels) if isinstance(self.labels, Volume) else self.labels
        return [at_time(self.channels[c]) for c in self.shown], labels

    def command_line_options(self, t: int) -> list[str]:
        """Returns the options with which a command opens this choice from the file, at time point `t`."""
        chosen = {
            "--dataset": self.dataset if len(self.datasets) > 1 else None,
            "--channel": ",".join(map(str, self.chosen)),
            "--labels": self.label_dataset,
            "--time": str(t) if self.timepoints > 1 else None,
        }
        return [word for option, value in chosen.items() if value and self.path for word in (option, value)]

    def same_channels_of(self, data: RenderData) -> RenderData:
        """Returns the chosen channels of a program's new data."""
        if not self.chosen:
            return data
        channels = DataSource(tuple(as_volumes(data))).channels
        if len(channels) != len(self.channels):
            raise InputError(f"The new data has {len(channels)} channel(s), not {len(self.channels)}.")
        return [channels[c] for c in self.chosen]

    def with_dataset(self, dataset: str) -> "DataSource":
        """Returns the source for another dataset of the same file."""
        opening.log_guesses(opened := opening.examine(self.path, dataset))
        return DataSource((drawn(opened.volume),), None, self.name, self.path, self.datasets, dataset)

    def with_labels(self, dataset: str | None) -> "DataSource":
        """Returns this source with that dataset as labels, at a level of the same shape if it has one."""
        if dataset is None:
            return replace(self, labels=None, label_dataset=None)
        volume = opening.examine(self.path, dataset).volume
        fitting = (level for level in volume.levels if level.shape == self.volumes[0].shape)
        return replace(self, labels=next(fitting, volume), label_dataset=dataset)


def source_of(
    data: RenderData | OpenedVolume, labels: VolumeData | bool | None = None, name: str | None = None
) -> DataSource:
    """Returns the source for the data and labels that `view` was given, without reading voxels."""
    if isinstance(data, str | os.PathLike):
        opening.log_guesses(data := opening.examine(data))
    own_labels = labels or None if isinstance(labels, bool | None) else as_volumes(labels)[0]
    if isinstance(data, OpenedVolume):
        name = name or data.path.absolute().name
        source = DataSource(
            (drawn(data.volume),), own_labels, name, data.path, _datasets(data), data.scan.dataset
        )
    else:
        source = DataSource(tuple(as_volumes(data)), own_labels, name or "")
    if len(source.channels) > len(source.shown):
        _log.warning(
            "Showing the first %d of %d channels. Choose in the panel or with --channel (volume.select(c=)).",
            len(source.shown),
            sum(volume.channels for volume in source.volumes),
        )
    return source


def _datasets(opened: OpenedVolume) -> tuple[str, ...]:
    """Returns the sorted names of the datasets in an opened file, if its format has datasets."""
    scan = opened.scan
    if scan.dataset is None:
        return ()
    if not scan.alternatives:
        # A dataset that was opened by name does not list the others, so the file is examined again.
        with suppress(VolkitError):
            scan = opening.examine(opened.path).scan
    found = dict.fromkeys([opened.scan.dataset, scan.dataset, *scan.alternatives])
    return tuple(sorted([name for name in found if name is not None][:_MOST_LISTED]))
