"""`OpenOptions`: how the commands open a file and its labels, kept so that a viewer can do it again."""

import re
from dataclasses import replace
from typing import NamedTuple

from volkit import checks
from volkit.datasets import opening
from volkit.datasets.assembly import OpenedVolume
from volkit.datasets.volume import Volume
from volkit.errors import InputError
from volkit.host.files import StrPath, expanded


class OpenOptions(NamedTuple):
    """The commands' options of these names. None stands for one that was not given."""

    axes: str | None = None
    spacing: float | tuple[float, ...] | None = None
    unit: str | None = None
    level: int | None = None
    time: int | None = None
    channel: str | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    offset: int | None = None

    def words(self) -> list[str]:
        """Returns the options as they are written on a command line."""
        return [
            word
            for name, value in self._asdict().items()
            if value is not None
            for word in (f"--{name}", ",".join(map(str, value)) if isinstance(value, tuple) else str(value))
        ]

    def examine(self, file: StrPath, dataset: str | None = None) -> OpenedVolume:
        """Opens a file at the chosen level, time point and channels. It logs nothing."""
        opened = opening.examine(
            file,
            dataset,
            self.axes,
            self.spacing,
            unit=self.unit,
            shape=self.shape,
            dtype=self.dtype,
            offset=self.offset,
        )
        levels, level = opened.volume.levels, self.level or 0
        if not -len(levels) <= level < len(levels):
            raise InputError(f"--level {level} is out of range: the file has {len(levels)}, counted from 0.")
        return replace(
            opened, volume=levels[level].select(t=self.time, c=_channel_indices(opened.volume, self.channel))
        )

    def of_channels(self, chosen: tuple[int, ...]) -> "OpenOptions":
        """Returns the options that give only the `chosen` ones of the channels that these give."""
        listed = self.channel.split(",") if self.channel else range(max(chosen) + 1)
        return self._replace(channel=",".join(str(listed[c]) for c in chosen))

    def open_labels(self, volume: Volume, file: StrPath, dataset: str | None) -> OpenedVolume:
        """Opens labels for a volume that was opened with these options, at its level and time point."""
        # Labels have no channels, and one set of them may serve a whole series.
        axes = self.axes and self.axes.lower().replace("c", "")
        if axes and len(axes) == 4 and len(opening.examine(file, dataset).axes) == 3:
            axes = axes.replace("t", "")
        opened = opening.examine(file, dataset, axes)
        opening.log_guesses(opened)
        level = next((each for each in opened.volume.levels if each.shape == volume.shape), opened.volume)
        return replace(opened, volume=level.select(t=self.time if level.timepoints > 1 else None))


def names_a_dataset(labels: str, source: OpenedVolume) -> bool:
    """Returns whether the text of --labels means a dataset of the source's own file, and no other file."""
    is_file = any(expanded(path).exists() for path in (labels, labels.rpartition(":/")[0] or labels))
    return not is_file and source.scan.dataset is not None and not re.search(r"\.\w{2,4}(:|$)", labels)


def _channel_indices(volume: Volume, text: str | None) -> list[int] | None:
    """Parses --channel, which holds names or numbers separated by commas."""
    if text is None:
        return None
    is_one_name = text.casefold() in (name.casefold() for name in volume.channel_names or ())
    return [
        _channel_index(volume, part) for part in ([text] if is_one_name else map(str.strip, text.split(",")))
    ]


def _channel_index(volume: Volume, text: str) -> int:
    names = volume.channel_names or ()
    folded = [name.casefold() for name in names]
    is_index = re.fullmatch(r"[+-]?[0-9]{1,18}", text.strip())
    # A channel's name may be a number too, such as a wavelength.
    if is_index and (int(text) < volume.channels or text not in names):
        return int(text)
    if text.casefold() not in folded:
        raise checks.unknown("channel", text, names or [f"0 to {volume.channels - 1}"])
    return names.index(text) if text in names else folded.index(text.casefold())
