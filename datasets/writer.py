"""`save`: writes a volume as chunked, compressed HDF5 that plain h5py and Fiji can read."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from volkit.datasets import units
from volkit.datasets.chunk_writer import GZIP_LEVEL, ChunkWriter
from volkit.datasets.opening import as_volume
from volkit.datasets.volume import Volume
from volkit.errors import InputError, InputTypeError, VolkitError
from volkit.files import atomic_write

_CHUNK_EDGE = 64
_OTHER_FORMATS = "dcm gz ims map mha mhd mrc nhdr nii npy npz nrrd png raw tif tiff vti vtk zarr"


def save(path: str | os.PathLike[str], data: Any, *, overwrite: bool = False) -> None:
    """Writes a `Volume`, `Field` or array. The file appears only when it is whole."""
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"vk.save takes a file's name, then the data; not a {type(path).__name__}.")
    check_suffix(Path(path))
    volume = as_volume(data)
    with creating(Path(path).expanduser(), volume, volume.dtype, overwrite) as moments:
        for (t, c), target in moments.items():
            for z in range(0, volume.shape[0], _CHUNK_EDGE):
                slab = np.s_[z : z + _CHUNK_EDGE, :, :]
                target[slab] = volume.read(t, c, slab)


@contextmanager
def creating(
    path: Path, like: Volume, dtype: np.dtype[Any], overwrite: bool, history: Sequence[Any] = ()
) -> Iterator[dict[tuple[int, int], ChunkWriter]]:
    """Yields where to write each time point and channel. `history` lists what was done to the voxels."""
    import h5py

    counts = {"t": like.timepoints, "c": like.channels}
    leading = {axis: count for axis, count in counts.items() if count > 1}
    with atomic_write(path, overwrite) as partial:
        file = h5py.File(partial, "w")
        try:
            dataset = file.create_dataset(
                "volume",
                (*leading.values(), *like.shape),
                dtype,
                chunks=(1,) * len(leading) + tuple(min(size, _CHUNK_EDGE) for size in like.shape),
                compression="gzip",
                compression_opts=GZIP_LEVEL,
                shuffle=True,
            )
            yield {
                (t, c): ChunkWriter(
                    dataset, [at for at, axis in zip((t, c), "tc", strict=True) if axis in leading]
                )
                for t, c in np.ndindex(*counts.values())
            }
            dataset.attrs.update(attributes(like, "".join(leading) + "zyx"))
            if history:
                dataset.attrs["history"] = json.dumps(list(history))
            file.close()
        except RuntimeError as error:
            if isinstance(error, VolkitError):
                raise
            raise OSError(" ".join(str(error).split())) from error
        finally:
            # After a failed write this fails too, and would hide the cause.
            with suppress(OSError, RuntimeError):
                file.close()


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
