"""A simulation's state as an HDF5 file."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from volkit.datasets.hdf5.access import reading
from volkit.errors import ExistingFileError, FileError
from volkit.files import atomic_write

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    identity: dict[str, Any]  # what a simulation must share to continue this one
    plan: dict[str, Any]  # what it must share to give the same bits
    steps: int
    values: dict[str, Any]  # numbers, and fields as anything that NumPy can read
    traces: list[NDArray[Any]]
    layers: list[NDArray[Any]]


def write(path: Path, checkpoint: Checkpoint, overwrite: bool) -> None:
    """Replaces an earlier checkpoint freely, and other files only with `overwrite`."""
    if path.is_file() and not overwrite and not _is_checkpoint(path):
        raise ExistingFileError(f"{path} exists, and is no checkpoint. Replace it with overwrite=True.")
    with atomic_write(path, overwrite=True) as partial, h5py.File(partial, "w") as file:
        file.attrs.update(
            volkit_checkpoint=FORMAT_VERSION,
            identity=json.dumps(checkpoint.identity),
            plan=json.dumps(checkpoint.plan),
            steps=checkpoint.steps,
        )
        values = file.create_group("values")
        # One at a time, so that the host never holds more than one grid.
        for name, value in checkpoint.values.items():
            _store(values, name, np.asarray(value))
        for name, arrays in (("traces", checkpoint.traces), ("layers", checkpoint.layers)):
            group = file.create_group(name)
            for number, array in enumerate(arrays):
                _store(group, str(number), array)


def _store(group: Any, name: str, array: NDArray[Any]) -> None:
    group.create_dataset(name, data=array, fletcher32=bool(array.ndim and array.size))


def _read_list(group: Any) -> list[NDArray[Any]]:
    return [group[str(number)][()] for number in range(len(group))]


def _is_checkpoint(path: Path) -> bool:
    try:
        with reading(path) as file:
            return "volkit_checkpoint" in file.attrs
    except FileError:
        return False


def read(path: Path, identity: dict[str, Any]) -> Checkpoint:
    """The whole checkpoint, if it is of a simulation with this identity."""
    with reading(path) as file:
        if "volkit_checkpoint" not in file.attrs:
            raise FileError(f"{path} is no checkpoint. Write one with simulation.save.")
        if file.attrs["volkit_checkpoint"] > FORMAT_VERSION:
            raise FileError(f"{path} was written by a newer volkit. Upgrade to read it.")
        stored = json.loads(file.attrs["identity"])
        for key, own in json.loads(json.dumps(identity)).items():
            if stored.get(key) != own:
                raise FileError(
                    f"{path} is of another simulation: its {key} is {stored.get(key)}, not {own}."
                )
        return Checkpoint(
            stored,
            json.loads(file.attrs["plan"]),
            int(file.attrs["steps"]),
            {name: dataset[()] for name, dataset in file["values"].items()},
            _read_list(file["traces"]),
            _read_list(file["layers"]),
        )


def fingerprint(points: NDArray[Any]) -> str:
    return hashlib.sha256(points.astype("<f8").tobytes()).hexdigest()[:12]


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
