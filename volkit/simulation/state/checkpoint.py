"""Checkpoints: writes a simulation's state to an HDF5 file, and reads it back."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from volkit.boxes import slices
from volkit.datasets.formats.hdf5.access import reading
from volkit.datasets.writing.hdf5_file import new_file
from volkit.errors import ExistingFileError, FileError
from volkit.simulation.mpi.gathering import StreamedArray
from volkit.simulation.state.identity import Identity
from volkit.simulation.state.inputs import LazyGrid

if TYPE_CHECKING:
    import h5py

FORMAT_VERSION = 3
_CHUNK_BYTES = 1 << 18


@dataclass(frozen=True)
class Checkpoint:
    """The contents of a checkpoint file."""

    identity: dict[str, Any]  # what a simulation must share to continue this one
    equation: str  # the digest of its traced graph, which is empty in version 1
    plan: dict[str, Any]  # what it must share to give the same bits
    steps: int
    values: dict[str, Any]  # numbers, and fields as `StreamedArray` or anything that NumPy can read
    traces: list[np.ndarray]  # one array for each receiver
    layers: list[Any]  # each PML's state: a `StreamedArray` to write, or the array that was read

    def groups(self) -> dict[str, dict[str, Any]]:
        """Returns the file's groups, each with its datasets by name."""
        traces, layers = (
            {str(n): each for n, each in enumerate(items)} for items in (self.traces, self.layers)
        )
        return {"values": self.values, "traces": traces, "layers": layers}


def write(path: Path, checkpoint: Checkpoint, overwrite: bool) -> None:
    """Writes the file, on rank 0.

    It replaces an earlier checkpoint freely, and other files only with `overwrite`.
    """
    if path.suffix.lower() in (".vtkhdf", ".xdmf"):
        raise FileError(
            f"A checkpoint is plain HDF5, so name it .h5. For {path.suffix}, see vk.SeriesWriter."
        )
    if path.is_file() and not overwrite and not _is_checkpoint(path):
        raise ExistingFileError(f"{path} exists, and is no checkpoint. Replace it with overwrite=True.")
    with new_file(path, overwrite=True) as file:
        file.attrs.update(
            volkit_checkpoint=FORMAT_VERSION,
            identity=json.dumps(checkpoint.identity),
            equation=checkpoint.equation,
            plan=json.dumps(checkpoint.plan),
            steps=checkpoint.steps,
        )
        for name, content in checkpoint.groups().items():
            group = file.create_group(name)
            for key, value in content.items():
                _store(group, key, value)


def contribute(checkpoint: Checkpoint) -> None:
    """Sends this rank's parts to rank 0, while that one is in `write`."""
    for content in checkpoint.groups().values():
        for value in content.values():
            if isinstance(value, StreamedArray):
                value.write_to(None)


def _store(group: "h5py.Group", name: str, value: object) -> None:
    if isinstance(value, StreamedArray):
        chunks = _chunks(value.shape, value.dtype.itemsize)
        value.write_to(group.create_dataset(name, value.shape, value.dtype, chunks=chunks, fletcher32=True))
    else:
        array = np.asarray(value)
        group.create_dataset(name, data=array, fletcher32=bool(array.ndim and array.size))


def _chunks(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    """Returns a chunk shape that is as thin as it can be, so that a rank reads little beyond its planes."""
    room, chunks = _CHUNK_BYTES // itemsize, []
    for size in reversed(shape):
        chunks.append(min(size, max(room, 1)))
        room //= size
    return tuple(reversed(chunks))


def _listed(group: "h5py.Group") -> list["h5py.Dataset"]:
    """Returns the datasets of a group whose members are numbered from 0."""
    return [group[str(number)] for number in range(len(group))]


def _lazy_value(dataset: "h5py.Dataset") -> object:
    """Returns a stored number, or a stored field as a grid that is not read yet."""
    if dataset.ndim != 3:
        return dataset[()]
    return LazyGrid.from_function(dataset.shape, dataset.dtype, lambda box: dataset[slices(box)])


def _as_number(dataset: "h5py.Dataset", own: type) -> object:
    """Returns a uniform field as a number, of the type `own` if that holds it, and any other as it is."""
    if dataset.ndim != 3 or not all((plane == dataset[0, 0, 0]).all() for plane in dataset):
        return _lazy_value(dataset)
    value = float(dataset[0, 0, 0])
    return own(value) if value.is_integer() and own(value) == value else value


def _is_checkpoint(path: Path) -> bool:
    try:
        with reading(path) as file:
            return "volkit_checkpoint" in file.attrs
    except FileError:
        return False


def read(
    path: Path,
    identity: Identity,
    numbers: Mapping[str, type],
    read_value: Callable[[str, object], object],
    read_layers: Sequence[Callable[["h5py.Dataset"], np.ndarray]],
) -> Checkpoint:
    """Reads a checkpoint, and refuses it unless it has this `identity`.

    `read_value` and `read_layers` are called while the file is open, and read what this rank needs of each
    argument and each PML. `numbers` has the types of the simulation's evolving numbers, which version 1
    stored as fields.
    """
    with reading(path) as file:
        if "volkit_checkpoint" not in file.attrs:
            raise FileError(f"{path} is no checkpoint. Write one with simulation.save.")
        if file.attrs["volkit_checkpoint"] > FORMAT_VERSION:
            raise FileError(f"{path} was written by a newer volkit. Upgrade to read it.")
        stored, is_first = json.loads(file.attrs["identity"]), file.attrs["volkit_checkpoint"] == 1
        equation = None if is_first else str(file.attrs["equation"])
        values = {
            name: _as_number(each, numbers[name]) if is_first and name in numbers else _lazy_value(each)
            for name, each in file["values"].items()
        }
        if difference := identity.difference(stored, equation, values):
            raise FileError(f"{path} is of another simulation: {difference}.")
        return Checkpoint(
            stored,
            equation or "",
            json.loads(file.attrs["plan"]),
            int(file.attrs["steps"]),
            {name: read_value(name, each) for name, each in values.items()},
            [each[()] for each in _listed(file["traces"])],
            [read_layer(each) for read_layer, each in zip(read_layers, _listed(file["layers"]), strict=True)],
        )
