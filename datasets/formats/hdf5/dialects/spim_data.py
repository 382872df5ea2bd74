"""Parses BigDataViewer's XML file, which names the HDF5 file and holds the geometry."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from volkit.datasets import file_errors
from volkit.datasets.formats import signatures
from volkit.datasets.metadata import attributes

_MAX_TRIED = 50


class SpimData:
    """The contents of the XML file. A setup is one combination of channel, tile, angle and illumination."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        with file_errors.explained(path):
            self._root = ElementTree.fromstring(path.read_bytes().lstrip())
        setups = self._root.iterfind("SequenceDescription/ViewSetups/ViewSetup")
        self._setups = {attributes.number(setup.findtext("id")): setup for setup in setups}
        self._affines = {
            (each.get("timepoint"), each.get("setup")): each.findall(".//affine")
            for each in self._root.iter("ViewRegistration")
        }

    def is_registered(self, time: int, setup: int) -> bool:
        return (str(time), str(setup)) in self._affines

    @property
    def voxel_file(self) -> Path | None:
        """The HDF5 file that the XML names, if any."""
        name = (self._root.findtext("SequenceDescription/ImageLoader/hdf5") or "").strip()
        base = (self._root.findtext("BasePath") or ".").strip()
        return self.path.parent / base / name.replace("\\", "/") if name else None

    def _setup(self, number: int) -> ElementTree.Element:
        return self._setups.get(number, ElementTree.Element("ViewSetup"))

    def view_of(self, time: int, setup: int) -> tuple[object, ...]:
        """Returns a key that is the same for the setups that are channels of one volume."""
        names = (
            self._setup(setup).findtext(f"attributes/{key}") for key in ("tile", "angle", "illumination")
        )
        return *names, *self.registration(time, setup).round(4).flat

    def channel_name(self, setup: int) -> str:
        channel = self._setup(setup).findtext("attributes/channel")
        named = (
            each.findtext("name") for each in self._root.iter("Channel") if each.findtext("id") == channel
        )
        return next(named, None) or self._setup(setup).findtext("name") or ""

    def voxel_size(self, setup: int) -> tuple[list[float], str]:
        """Returns the voxel's edges as (x, y, z), or an empty list if they are not stated, and their unit."""
        element = self._setup(setup)
        sizes = attributes.numbers(element.findtext("voxelSize/size")).tolist()
        return sizes if len(sizes) == 3 else [], (element.findtext("voxelSize/unit") or "").strip()

    def registration(self, time: int, setup: int) -> NDArray[np.float64]:
        """Returns the matrix from a voxel's (x, y, z, 1) to the world.

        The last transform listed applies first.
        """
        result = np.eye(4)
        for affine in self._affines.get((str(time), str(setup)), ()):
            with file_errors.explained(self.path):
                result = result @ np.vstack([attributes.numbers(affine.text).reshape(3, 4), (0, 0, 0, 1)])
        return result


def find_for(voxel_file: Path) -> SpimData | None:
    """Finds an HDF5 file's XML: the one of the same name, or else one beside it that names it."""
    if namesake := signatures.paired_file(voxel_file, voxel_file.suffix, ".xml"):
        return SpimData(namesake)
    for other in islice(sorted(voxel_file.parent.glob("*.xml")), _MAX_TRIED):
        with suppress(OSError):
            if (
                other.is_file()
                and (named := (spim := SpimData(other)).voxel_file)
                and named.samefile(voxel_file)
            ):
                return spim
    return None
