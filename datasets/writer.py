"""`save`: writes a volume as chunked, compressed HDF5 that plain h5py and Fiji can read."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from volkit.datasets import units
from volkit.datasets.opening import as_volume
from volkit.datasets.volume import Volume
from volkit.errors import InputError, InputTypeError
from volkit.files import atomic_write

_CHUNK_EDGE = 64
_OTHER_FORMATS = "dcm gz ims map mha mhd mrc nhdr nii npy npz nrrd png raw tif tiff vti vtk zarr"


def save(path: str | os.PathLike[str], data: Any, *, overwrite: bool = False) -> None:
    """Writes a `Volume`, `Field` or array. The file appears only when it is whole."""
    import h5py

    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"vk.save takes a file's name, then the data; not a {type(path).__name__}.")
    check_suffix(Path(path))
    volume = as_volume(data)
    counts = {"t": volume.timepoints, "c": volume.channels}
    leading = {axis: count for axis, count in counts.items() if count > 1}
    chunks = (1,) * len(leading) + tuple(min(size, _CHUNK_EDGE) for size in volume.shape)
    with atomic_write(Path(path).expanduser(), overwrite) as partial, h5py.File(partial, "w") as file:
        dataset = file.create_dataset(
            "volume",
            (*leading.values(), *volume.shape),
            volume.dtype,
            chunks=chunks,
            compression="gzip",
            compression_opts=1,
            shuffle=True,
        )
        dataset.attrs.update(attributes(volume, "".join(leading) + "zyx"))
        for position in np.ndindex(*leading.values()):
            for slab in range(math.ceil(volume.shape[0] / _CHUNK_EDGE)):
                planes = slice(slab * _CHUNK_EDGE, (slab + 1) * _CHUNK_EDGE)
                moment = dict(zip(leading, position, strict=True))
                dataset[*position, planes] = volume.read(**moment, region=np.s_[planes, :, :])


def check_suffix(path: Path) -> None:
    if path.suffix.lower().lstrip(".") in _OTHER_FORMATS.split():
        raise InputError(f"Volumes are written as HDF5. Name the file {path.stem}.h5.")


def attributes(volume: Volume, axes: str) -> dict[str, Any]:
    from volkit.datasets.plain_hdf5 import FORMAT_VERSION

    result = {name: getattr(volume, name) for name in ("spacing", "origin", "direction")}
    if volume.unit:
        result["unit"] = volume.unit
        result["element_size_um"] = np.multiply(volume.spacing, units.MICROMETRES[volume.unit])
    return result | {"axes": axes, "volkit_format": FORMAT_VERSION}
