"""A simulation's state as an HDF5 file."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.datasets.formats.hdf5.access import reading
from volkit.datasets.writing.hdf5_file import new_file
from volkit.errors import ExistingFileError, FileError
from volkit.simulation.mpi.gathering import Pieces
from volkit.simulation.state.inputs import Planes

FORMAT_VERSION = 1
_CHUNK_BYTES = 1 << 18


@dataclass(frozen=True)
class Checkpoint:
    identity: dict[str, Any]  # what a simulation must share to continue this one
    plan: dict[str, Any]  # what it must share to give the same bits
    steps: int
    values: dict[str, Any]  # numbers, and fields as `Pieces` or anything that NumPy can read
    traces: list[NDArray[Any]]
    layers: list[Any]

    def groups(self) -> dict[str, dict[str, Any]]:
        traces, layers = (
            {str(n): each for n, each in enumerate(items)} for items in (self.traces, self.layers)
        )
        return {"values": self.values, "traces": traces, "layers": layers}


def write(path: Path, checkpoint: Checkpoint, overwrite: bool) -> None:
    """Replaces an earlier checkpoint freely, and other files only with `overwrite`."""
    if path.is_file() and not overwrite and not _is_checkpoint(path):
        raise ExistingFileError(f"{path} exists, and is no checkpoint. Replace it with overwrite=True.")
    with new_file(path, overwrite=True) as file:
        file.attrs.update(
            volkit_checkpoint=FORMAT_VERSION,
            identity=json.dumps(checkpoint.identity),
            plan=json.dumps(checkpoint.plan),
            steps=checkpoint.steps,
        )
        for name, content in checkpoint.groups().items():
            group = file.create_group(name)
            for key, value in content.items():
                _store(group, key, value)


def contribute(checkpoint: Checkpoint) -> None:
    """What the other ranks do while the first one writes."""
    for content in checkpoint.groups().values():
        for value in content.values():
            if isinstance(value, Pieces):
                value.pour(None)


def _store(group: Any, name: str, value: Any) -> None:
    if isinstance(value, Pieces):
        chunks = _chunks(value.shape, value.dtype.itemsize)
        value.pour(group.create_dataset(name, value.shape, value.dtype, chunks=chunks, fletcher32=True))
    else:
        array = np.asarray(value)
        group.create_dataset(name, data=array, fletcher32=bool(array.ndim and array.size))


def _chunks(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    """As thin as they can be, so that a rank reads little more than its own planes."""
    room, chunks = _CHUNK_BYTES // itemsize, []
    for size in reversed(shape):
        chunks.append(min(size, max(room, 1)))
        room //= size
    return tuple(reversed(chunks))


def _listed(group: Any) -> list[Any]:
    return [group[str(number)] for number in range(len(group))]


def _unread(dataset: Any) -> Any:
    if dataset.ndim != 3:
        return dataset[()]
    return Planes.made_by(dataset.shape, dataset.dtype, lambda run: dataset[run.start : run.stop])


def _is_checkpoint(path: Path) -> bool:
    try:
        with reading(path) as file:
            return "volkit_checkpoint" in file.attrs
    except FileError:
        return False


def read(
    path: Path,
    identity: dict[str, Any],
    read_value: Callable[[str, Any], Any],
    read_layers: Sequence[Callable[[Any], Any]],
) -> Checkpoint:
    """A checkpoint of a simulation with this identity. The functions take what they need of its datasets."""
    with reading(path) as file:
        if "volkit_checkpoint" not in file.attrs:
            raise FileError(f"{path} is no checkpoint. Write one with simulation.save.")
        if file.attrs["volkit_checkpoint"] > FORMAT_VERSION:
            raise FileError(f"{path} was written by a newer volkit. Upgrade to read it.")
        stored = json.loads(file.attrs["identity"])
        for key, own in json.loads(json.dumps(identity)).items():
            if stored.get(key) != own:
                raise FileError(f"{path} is of another simulation: {_difference(key, stored.get(key), own)}.")
        return Checkpoint(
            stored,
            json.loads(file.attrs["plan"]),
            int(file.attrs["steps"]),
            {name: read_value(name, _unread(each)) for name, each in file["values"].items()},
            [each[()] for each in _listed(file["traces"])],
            [read_layer(each) for read_layer, each in zip(read_layers, _listed(file["layers"]), strict=True)],
        )


def _difference(what: str, stored: Any, own: Any) -> str:
    if isinstance(stored, dict) and isinstance(own, dict) and stored.keys() == own.keys():
        key = next(key for key in own if stored[key] != own[key])
        return _difference(f"{what}[{key!r}]", stored[key], own[key])
    return f"its {what} is {stored}, not {own}"


def plain(value: Any) -> Any:
    """`value` as JSON can hold it. Other objects count by name, since a repr may hold an address."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, tuple | list):
        return [plain(each) for each in value]
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, str | int | float | None):
        return repr(value)
    return getattr(value, "__name__", type(value).__name__)
