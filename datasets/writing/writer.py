"""`vk.save`: writes a volume as chunked, compressed HDF5 that plain h5py and Fiji can read."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from volkit import boxes, checks
from volkit.checks import VoxelSource
from volkit.datasets import size_limits
from volkit.datasets.analysis.label_detection import holds_labels
from volkit.datasets.arrays import blocks
from volkit.datasets.metadata import units
from volkit.datasets.opening import as_volume
from volkit.datasets.volume import Volume, state_of
from volkit.datasets.volume_internals import (
    ChannelArray,
    as_labels,
    check_declared_size,
    hints_of,
    holds_means,
    with_hints,
)
from volkit.datasets.writing import pyramids
from volkit.datasets.writing.chunk_writer import GZIP_LEVEL, ChunkWriter
from volkit.datasets.writing.hdf5_file import new_file
from volkit.errors import InputError, InputTypeError
from volkit.host import interrupts
from volkit.host.files import StrPath, check_destination, expanded
from volkit.host.progress import progress_bar

if TYPE_CHECKING:
    import h5py

_OTHER_FORMATS = (
    "dcm gz ims jpeg jpg map mha mhd mrc nhdr nii npy npz nrrd ply png raw stl tif tiff vti vtk zarr"
)
_QUIET_BYTES = 64 << 20

Targets = dict[tuple[int, int], ChunkWriter]  # by time point and channel


@interrupts.reraise_dropped()
def save(
    path: StrPath,
    data: Volume | VoxelSource | ArrayLike,
    *,
    overwrite: bool = False,
    pyramid: bool = True,
    progress: bool | None = None,
    labels: bool | None = None,
) -> None:
    """Writes a volume to a chunked, compressed HDF5 file.

    The voxels are copied in blocks of at most 512 MiB, so the volume may be larger than memory. They go to
    the dataset '/volume' with the geometry as attributes, which `vk.open`, h5py and Fiji read. The file takes
    its name only when it is whole, so a failure leaves an earlier file as it was.

    Parameters
    ----------
    path : str or os.PathLike
        The file to write. Another format's suffix, such as '.tif', is refused. If it is a symbolic link, its
        target is written.
    data : Volume, Field or array_like
        What to write, with all its time points and channels. An array has the axes (z, y, x).
    overwrite : bool, default False
        Whether to replace a file that exists.
    pyramid : bool, default True
        Whether to add ever coarser copies, until no side is above 32 voxels. They are the `levels` of the
        volume when it is opened again.
    progress : bool, optional
        Whether to show a progress bar. By default one is shown in a terminal, for 64 MiB or more.
    labels : bool, optional
        Whether the values are ids, so that the coarser copies get the most frequent one and not the mean.
        By default they are if their format says so, or if they are whole numbers and their dataset, their
        file or `path` has a word such as 'labels', 'mask' or 'seg' in its name.

    Raises
    ------
    VolkitError
        If the file exists and `overwrite` is not set, or it cannot be written; if `data` is no volume or
        cannot be read; or if `labels` is set for a coarser level that may hold means.

    See Also
    --------
    volkit.open : Opens the file again.
    volkit.SeriesWriter : Writes a time series one time point at a time.

    Examples
    --------
    >>> vk.save("saved.h5", vk.Volume(np.ones((40, 40, 40), np.uint8), spacing=2, unit="um"))
    >>> for level in vk.open("saved.h5").levels:
    ...     print(level)
    <Volume (40, 40, 40) uint8, spacing (2.0, 2.0, 2.0) um>
    <Volume (20, 20, 20) uint8, spacing (4.0, 4.0, 4.0) um>
    """
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"vk.save takes a file's name, then the data; not a {type(path).__name__}.")
    path, volume, pyramid = expanded(path), as_volume(data), checks.flag("pyramid", pyramid)
    if labels is None:
        labels = holds_labels(volume, path.name)
    volume = as_labels(volume) if checks.flag("labels", labels) else with_hints(volume, is_labels=False)
    if labels and holds_means(volume):
        raise InputError("This level may hold means, which are no labels. Save the full resolution.")
    check_writable(path, volume, overwrite)
    pyramid = pyramid and any(pyramids.levels(volume))
    voxels = math.prod(volume.shape) * volume.timepoints * volume.channels
    if progress is None and voxels * volume.dtype.itemsize < _QUIET_BYTES:
        progress = False
    chunks, block = blocks.chunk_and_block_shapes(
        volume.shape, ChannelArray(volume, 0, 0).chunks, volume.dtype.itemsize
    )
    with (
        progress_bar("Writing", voxels * (5 if pyramid else 4), progress) as advance,
        creating(
            path, volume, volume.dtype, overwrite, state_of(volume).history, pyramid, chunks, advance
        ) as targets,
    ):
        for (t, c), target in targets.items():
            for region in map(boxes.slices, boxes.tiles(boxes.whole(volume.shape), block)):
                target[region] = part = volume.read(t, c, region)
                advance(4 * part.size)  # reading back for the pyramid takes about a quarter as long


@contextmanager
def creating(
    path: Path,
    like: Volume,
    dtype: np.dtype,
    overwrite: bool,
    history: Sequence[object],
    pyramid: bool,
    chunks: Sequence[int] = (blocks.CHUNK_EDGE,) * 3,
    advance: Callable[[int], None] = lambda voxels: None,
) -> Iterator[Targets]:
    """Creates a file for a volume `like` this, and yields a target to fill for each time point and channel.

    The pyramid and the metadata are written afterwards. `history` lists what was done to the voxels.
    """
    from volkit.datasets.formats.hdf5.dialects import volkit_file

    kind = "mode" if hints_of(like).is_labels else "mean"
    with new_file(path, overwrite) as file:
        yield (finer := _create(file, volkit_file.VOLUME, like, dtype, chunks))
        for number, (level, factors) in enumerate(pyramids.levels(like) if pyramid else (), 1):
            coarser = _create(file, f"{volkit_file.PYRAMID}/{number}", level, dtype, (blocks.CHUNK_EDGE,) * 3)
            for stack, target in coarser.items():
                counted = advance if number == 1 else lambda voxels: None
                pyramids.fill(target, finer[stack], factors, kind, counted)
            finer = coarser
        _describe(file, like, history)


def _create(file: h5py.File, name: str, like: Volume, dtype: np.dtype, chunks: Sequence[int]) -> Targets:
    """Creates one level's dataset, with axes for time and channels only where there are several."""
    counts = {"t": like.timepoints, "c": like.channels}
    leading = {axis: count for axis, count in counts.items() if count > 1}
    dataset = file.create_dataset(
        name,
        (*leading.values(), *like.shape),
        dtype,
        chunks=(1,) * len(leading) + tuple(map(min, like.shape, chunks)),
        compression="gzip",
        compression_opts=GZIP_LEVEL,
        shuffle=True,
    )
    dataset.attrs.update(attributes(like, "".join(leading) + "zyx"))
    return {
        (t, c): ChunkWriter(dataset, [at for at, axis in zip((t, c), "tc", strict=True) if axis in leading])
        for t, c in np.ndindex(*counts.values())
    }


def _describe(file: h5py.File, volume: Volume, history: Sequence[object]) -> None:
    """Writes what belongs to the whole file: the history, channel names, motion and times."""
    from volkit.datasets.formats.hdf5.dialects import volkit_file

    for key, entries in (("history", history), ("channel_names", volume.channel_names)):
        if entries:
            file[volkit_file.VOLUME].attrs[key] = json.dumps(list(entries))
    if (motion := hints_of(volume).motion) and volume.timepoints > 1:
        file[volkit_file.MOTION] = motion.matrices.reshape(-1, 16)
        file[volkit_file.MOTION].attrs["registration"] = int(motion.is_registration)
    if volume.times:
        file[volkit_file.TIMES] = volume.times
        if volume.time_unit:
            file[volkit_file.TIMES].attrs["unit"] = (
                volume.time_unit.encode(errors="replace").replace(b"\0", b"").decode()
            )


def check_writable(path: Path, volume: Volume, overwrite: bool) -> None:
    """Refuses a bad destination or an implausibly large volume, before any work is done."""
    check_suffix(path)
    check_destination(path, overwrite)
    stacks = volume.timepoints * volume.channels
    check_declared_size(volume, stacks)
    size_limits.check_part_count(path, stacks, size_limits.MAX_STACKS)


def check_suffix(path: Path) -> None:
    """Refuses a name whose suffix belongs to another format."""
    if path.suffix.lower().lstrip(".") in _OTHER_FORMATS.split():
        raise InputError(f"Volumes are written as HDF5. Name the file {path.stem}.h5.")


def attributes(volume: Volume, axes: str) -> dict[str, object]:
    """Returns the HDF5 attributes that describe a volume's dataset in volkit's format."""
    from volkit.datasets.formats.hdf5.dialects.volkit_file import FORMAT_VERSION

    result = {name: getattr(volume, name) for name in ("spacing", "origin", "direction")}
    if volume.unit:
        result["unit"] = volume.unit
        result["element_size_um"] = np.multiply(volume.spacing, units.MICROMETRES[volume.unit])
    hints = hints_of(volume)
    stated = {"spacing": hints.states_spacing, "position": hints.states_position}
    flags = {
        "stated": " ".join(part for part, is_stated in stated.items() if is_stated),
        "labels": int(hints.is_labels),
        "inverted": int(hints.is_negative),
    }
    result |= {name: value for name, value in flags.items() if value}
    return result | {"axes": axes, "volkit_format": FORMAT_VERSION}
