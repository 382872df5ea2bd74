"""How commands open their input and guard their output."""

import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from volkit.errors import FileError, InputError
from volkit.host.files import check_destination, expanded

if TYPE_CHECKING:
    from volkit.datasets.assembly import Opened
    from volkit.datasets.volume import Volume

OPTIONS = "dataset", "axes", "spacing", "unit", "level", "time", "channel", "shape", "raw_dtype", "offset"


def examine(file: str, given: dict[str, Any]) -> "Opened":
    from volkit.datasets import opening

    raw = {"shape": given["shape"], "dtype": given["raw_dtype"], "offset": given["offset"]}
    found = opening.examine(
        file, given["dataset"], given["axes"], given["spacing"], unit=given["unit"], **raw
    )
    levels, level = found.volume.levels, given["level"] or 0
    if not -len(levels) <= level < len(levels):
        raise InputError(f"--level {level} is out of range: the file has {len(levels)}, counted from 0.")
    return replace(
        found, volume=levels[level].select(t=given["time"], c=_channels(found.volume, given["channel"]))
    )


def opened(file: str, given: dict[str, Any]) -> "Opened":
    """`examine`, saying what was guessed."""
    from volkit.datasets import opening

    opening.announce(found := examine(file, given))
    return found


def opened_labels(source: "Opened", given: dict[str, Any]) -> "Opened | None":
    """The file that --labels names; or, if there is none, that dataset of the volume's own file."""
    from volkit.datasets import opening

    if (name := given["labels"]) is None:
        return None
    if given["as_labels"]:
        raise InputError("Give --labels or --as-labels, not both.")
    is_dataset = not any(expanded(path).exists() for path in (name, name.rpartition(":/")[0] or name))
    is_dataset = is_dataset and source.scan.dataset is not None and not re.search(r"\.\w{2,4}(:|$)", name)
    # Labels have no channels.
    axes = given["axes"] and given["axes"].lower().replace("c", "")
    found = opening.examine(source.path if is_dataset else name, name if is_dataset else None, axes, None)
    opening.announce(found)
    level = next((each for each in found.volume.levels if each.shape == source.volume.shape), found.volume)
    return replace(found, volume=level.select(t=given["time"] if level.timepoints > 1 else None))


def label_layer(labels: "Opened | None", given: dict[str, Any]) -> Any:
    """As the renderer takes it."""
    return labels.volume if labels else given["as_labels"] or None


def _channels(volume: "Volume", text: str | None) -> list[int] | None:
    if text is None:
        return None
    is_one = text.casefold() in (name.casefold() for name in volume.channel_names or ())
    return [_channel(volume, part) for part in ([text] if is_one else map(str.strip, text.split(",")))]


def _channel(volume: "Volume", text: str) -> int:
    from volkit import checks

    names = volume.channel_names or ()
    folded = [name.casefold() for name in names]
    is_index = re.fullmatch(r"[+-]?[0-9]{1,18}", text.strip())
    # A name may be a wavelength.
    if is_index and (int(text) < volume.channels or text not in names):
        return int(text)
    if text.casefold() not in folded:
        raise checks.unknown("channel", text, names or [f"0 to {volume.channels - 1}"])
    return names.index(text) if text in names else folded.index(text.casefold())


def short_name(source: "Opened") -> str:
    return source.path.name + (f":{source.scan.dataset}" if source.scan.dataset else "")


def checked_output(output: Path, source: "Opened", force: bool) -> Path:
    return checked_outputs([output], source, force)[0]


def checked_outputs(outputs: list[Path], source: "Opened", force: bool) -> list[Path]:
    from volkit.datasets.volume_parts import files_behind

    outputs = list(map(expanded, outputs))
    for output in outputs:
        check_destination(output, overwrite=True)
    if existing := list(filter(Path.is_file, outputs)):
        # A folder among the files behind a volume is all input.
        inputs = {*files_behind(source.volume), *source.scan.headers, *filter(Path.is_file, [source.path])}
        taken = {_identity(each) for each in inputs if each.exists()}
        for output in existing:
            if taken & set(map(_identity, (output, *output.resolve().parents))):
                raise FileError(f"{output} holds the input, which is never replaced. Choose another name.")
        check_destination(existing[0], force)
    return outputs


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def tidy_on_termination() -> Iterator[None]:
    """So that the temporary file goes, as it does after Ctrl-C."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # One that is ignored, as under nohup, stays so.
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
