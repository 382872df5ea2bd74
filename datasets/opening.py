"""`open`: from a file's name to a `Volume`, and an account of what was guessed."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from volkit import checks
from volkit.datasets.volume import Volume
from volkit.errors import FileError, InputError, InputTypeError

_log = logging.getLogger("volkit")


@dataclass(frozen=True)
class Opened:
    volume: Volume
    path: Path
    dataset: str
    axes: str
    alternatives: list[str]
    guesses: list[str]
    history: list[Any]


def open(
    path: str | os.PathLike[str], dataset: str | None = None, axes: str | None = None, spacing: Any = None
) -> Volume:
    """The volume in an HDF5 file. No voxels are read until they are needed.

    `dataset` (or "FILE:/path"), `axes` and `spacing` override what the file says or what would be guessed.
    """
    opened = examine(path, dataset, axes, spacing)
    announce(opened)
    return opened.volume


def announce(opened: Opened) -> None:
    for guess in opened.guesses:
        _log.warning("%s", guess)


def as_volume(data: Any) -> Volume:
    """A path, `Volume`, `Field` or array as a `Volume`."""
    if isinstance(data, str | os.PathLike):
        return open(data)
    return data if isinstance(data, Volume) else Volume(data)


def examine(
    location: Any, dataset: str | None = None, axes: str | None = None, spacing: Any = None
) -> Opened:
    from volkit.datasets import hdf5_file, plain_hdf5

    if not isinstance(location, str | os.PathLike):
        raise InputTypeError(f"vk.open takes a file's name, not a {type(location).__name__}. Use vk.Volume.")
    path, suffix = _split(os.fspath(location))
    dataset = dataset or suffix
    alternatives: list[str] = []
    guesses = []
    with hdf5_file.reading(path) as file:
        if dataset is None:
            dataset, *alternatives = plain_hdf5.candidates(file, path)
        entry = plain_hdf5.named(file, path, dataset)
        stated = plain_hdf5.geometry(entry, path)
        history = plain_hdf5.history(entry)
        data = hdf5_file.LazyDataset(path, entry, dataset)
    if alternatives:
        listing = ", ".join(map(repr, alternatives[:8])) + (", ..." if len(alternatives) > 8 else "")
        guesses.append(f"Opened {dataset!r}; the file also has {listing}. Choose with --dataset (dataset=).")
    if axes is None and "axes" not in stated:
        axes = plain_hdf5.guess_axes(data.shape)
        if len(axes) > 3:
            guesses.append(f"Took the axes of {data.shape} for {axes!r}. Correct them with --axes (axes=).")
    if spacing is None and "spacing" in stated:
        try:
            checks.spacing(stated["spacing"])
        except InputError as error:
            raise FileError(f"{path} is unusable as it is: {error} Give --spacing (spacing=).") from error
    stated |= {key: value for key, value in (("axes", axes), ("spacing", spacing)) if value is not None}
    return Opened(
        Volume(data, **stated),
        path,
        "/" + dataset.lstrip("/"),
        stated["axes"],
        alternatives,
        guesses,
        history,
    )


def _split(location: str) -> tuple[Path, str | None]:
    """Splits FILE:/dataset. A file's own name may hold colons, as may a Windows drive."""
    file, separator, dataset = location.rpartition(":/")
    if not separator or len(file) < 2 or os.path.lexists(location):
        return Path(location).expanduser(), None
    return Path(file).expanduser(), f"/{dataset}"
