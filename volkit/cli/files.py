"""Opens the commands' inputs, and checks that their outputs are safe to write."""

import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from volkit.cli.options import Params
from volkit.errors import FileError, InputError
from volkit.host.files import check_destination, expanded

if TYPE_CHECKING:
    from volkit.datasets.assembly import OpenedVolume
    from volkit.datasets.volume import Volume

# These are the options of `options.file_options`.
PARAM_NAMES = "dataset", "axes", "spacing", "unit", "level", "time", "channel", "shape", "raw_dtype", "offset"


def examine(file: str, params: Params) -> "OpenedVolume":
    """Opens a file as its options say, at the chosen level, time point and channels. It logs nothing."""
    from volkit.datasets import opening

    raw = {"shape": params["shape"], "dtype": params["raw_dtype"], "offset": params["offset"]}
    opened = opening.examine(
        file, params["dataset"], params["axes"], params["spacing"], unit=params["unit"], **raw
    )
    levels, level = opened.volume.levels, params["level"] or 0
    if not -len(levels) <= level < len(levels):
        raise InputError(f"--level {level} is out of range: the file has {len(levels)}, counted from 0.")
    return replace(
        opened,
        volume=levels[level].select(t=params["time"], c=_channel_indices(opened.volume, params["channel"])),
    )


def open_input(file: str, params: Params) -> "OpenedVolume":
    """Opens a file as `examine` does, and logs what was guessed."""
    from volkit.datasets import opening

    opening.log_guesses(opened := examine(file, params))
    return opened


def open_labels(source: "OpenedVolume", params: Params) -> "OpenedVolume | None":
    """Opens the file that --labels names or, if there is none, that dataset of the volume's own file."""
    from volkit.datasets import opening

    if (name := params["labels"]) is None:
        return None
    if params["as_labels"]:
        raise InputError("Give --labels or --as-labels, not both.")
    is_dataset = not any(expanded(path).exists() for path in (name, name.rpartition(":/")[0] or name))
    is_dataset = is_dataset and source.scan.dataset is not None and not re.search(r"\.\w{2,4}(:|$)", name)
    # Labels have no channels.
    axes = params["axes"] and params["axes"].lower().replace("c", "")
    opened = opening.examine(source.path if is_dataset else name, name if is_dataset else None, axes, None)
    opening.log_guesses(opened)
    level = next((each for each in opened.volume.levels if each.shape == source.volume.shape), opened.volume)
    return replace(opened, volume=level.select(t=params["time"] if level.timepoints > 1 else None))


def label_layer(labels: "OpenedVolume | None", params: Params) -> "Volume | bool | None":
    """Returns the renderer's argument `labels`: a volume, True for --as-labels, or None."""
    return labels.volume if labels else params["as_labels"] or None


def _channel_indices(volume: "Volume", text: str | None) -> list[int] | None:
    """Parses --channel, which holds names or numbers separated by commas."""
    if text is None:
        return None
    is_one_name = text.casefold() in (name.casefold() for name in volume.channel_names or ())
    return [
        _channel_index(volume, part) for part in ([text] if is_one_name else map(str.strip, text.split(",")))
    ]


def _channel_index(volume: "Volume", text: str) -> int:
    from volkit import checks

    names = volume.channel_names or ()
    folded = [name.casefold() for name in names]
    is_index = re.fullmatch(r"[+-]?[0-9]{1,18}", text.strip())
    # A channel's name may be a number too, such as a wavelength.
    if is_index and (int(text) < volume.channels or text not in names):
        return int(text)
    if text.casefold() not in folded:
        raise checks.unknown("channel", text, names or [f"0 to {volume.channels - 1}"])
    return names.index(text) if text in names else folded.index(text.casefold())


def short_name(source: "OpenedVolume") -> str:
    """Returns the file's name without its folder, followed by its dataset."""
    return source.path.name + (f":{source.scan.dataset}" if source.scan.dataset else "")


def checked_output(output: Path, source: "OpenedVolume", force: bool) -> Path:
    return checked_outputs([output], source, force)[0]


def checked_outputs(outputs: list[Path], source: "OpenedVolume", force: bool) -> list[Path]:
    """Returns the expanded paths, or raises if one would replace the input, or any file without `force`."""
    from volkit.datasets.volume_internals import files_behind

    outputs = list(map(expanded, outputs))
    for output in outputs:
        check_destination(output, overwrite=True)
    if existing := list(filter(Path.is_file, outputs)):
        # If a volume is stored as a folder, everything in that folder counts as input.
        inputs = {*files_behind(source.volume), *source.scan.headers, *filter(Path.is_file, [source.path])}
        input_ids = {_file_id(each) for each in inputs if each.exists()}
        for output in existing:
            if input_ids & set(map(_file_id, (output, *output.resolve().parents))):
                raise FileError(f"{output} holds the input, which is never replaced. Choose another name.")
        check_destination(existing[0], force)
    return outputs


def _file_id(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def clean_up_on_termination() -> Iterator[None]:
    """Turns SIGTERM and SIGHUP into SystemExit, so that temporary files are removed as after Ctrl-C."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays ignored.
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
