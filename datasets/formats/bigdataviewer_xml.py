"""Opens a BigDataViewer dataset by its XML file, which names the HDF5 file that holds the voxels."""

from pathlib import Path

from volkit.datasets import file_errors
from volkit.datasets.formats.hdf5 import reader
from volkit.datasets.formats.hdf5.dialects.spim_data import SpimData
from volkit.datasets.metadata.scan import Scan
from volkit.errors import FileError


def read(path: Path, wanted: str | None) -> Scan:
    spim = SpimData(path)
    if spim.voxel_file is None:
        raise FileError(
            f"{path} is of BigDataViewer, but names no HDF5 file. Open its voxels' own file or folder."
        )
    return reader.read(file_errors.checked_source(path, spim.voxel_file), wanted, spim.path)
