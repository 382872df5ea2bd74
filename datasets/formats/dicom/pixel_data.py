"""Decodes the pixels of DICOM frames.

This module is also a pydicom plugin that has imagecodecs decode lossless JPEG and its kin. pydicom looks up
`DECODER_DEPENDENCIES`, `is_available` and `decode` by name.
"""

import importlib.util
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom import pixels, uid
from pydicom.pixels.decoders.base import DecodeRunner

from volkit.boxes import Box, shape_of, slices
from volkit.datasets import file_errors
from volkit.datasets.arrays.changes import FileVersion
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.formats.dicom.frames import DicomFrame, read_file
from volkit.datasets.formats.dicom.slice_positions import SliceLayout

_CODECS = {
    uid.JPEGLossless: "jpegsof3_decode",
    uid.JPEGLosslessSV1: "jpegsof3_decode",
    uid.JPEGExtended12Bit: "jpeg8_decode",
    uid.JPEGLSLossless: "jpegls_decode",
    uid.JPEGLSNearLossless: "jpegls_decode",
}
_LARGE_FILE = 64 << 20
DECODER_DEPENDENCIES = dict.fromkeys(_CODECS, ("imagecodecs",))


class _SourceFile(NamedTuple):
    """A DICOM file, and how its stored values are to be read."""

    version: FileVersion
    lookup: str
    padding: tuple[float, float] | None


class _SliceSource(NamedTuple):
    """Where one plane of the volume comes from."""

    file: _SourceFile
    frame: int
    source: tuple[int, ...]  # its corner in that frame
    target: tuple[int, ...]  # its corner in the volume's plane


class DicomArray(LazyArray):
    """A volume's frames along (t, z), with their lookup tables applied.

    If pixels are missing, it holds floats.
    """

    def __init__(self, layout: SliceLayout, first: DicomFrame) -> None:
        frames = {plane[0].path: plane[0] for row in layout.planes for plane in row if plane}
        files = {
            path: _SourceFile(FileVersion(path, len(frames) == 1), each.lookup, each.padding)
            for path, each in frames.items()
        }
        self._slices = [
            [
                plane and _SliceSource(files[plane[0].path], plane[0].index, plane[0].corner, plane[1])
                for plane in row
            ]
            for row in layout.planes
        ]
        self._size, self._files = first.shape[:2], set(files)
        dtype = first.dtype
        if any(each.lookup for each in files.values()):
            dtype = np.dtype(np.uint16 if all(each.lookup for each in files.values()) else np.float32)
        is_wider = layout.size != self._size and not first.segmentation
        self._has_gaps = is_wider or any(each.padding for each in files.values())
        plane = (*layout.size, *first.shape[2:])
        super().__init__(
            (len(layout.planes), len(layout.planes[0]), *plane),
            np.promote_types(dtype, np.float32) if self._has_gaps else dtype,
            (1, 1, *plane),
        )

    def read(self, box: Box) -> np.ndarray:
        blank = np.nan if self._has_gaps else 0
        result = np.full(shape_of(box), blank, self.dtype)
        by_file: dict[_SourceFile, list[tuple[_SliceSource, tuple[int, ...]]]] = {}
        for place, (t, z) in zip(np.ndindex(result.shape[:2]), product(*box[:2]), strict=True):
            if found := self._slices[t][z]:
                by_file.setdefault(found.file, []).append((found, place))
        for file, wanted in by_file.items():
            with file.version.unchanged(), file_errors.explained(file.version.path):
                pictures = _pictures(file, sorted({each.frame for each, _ in wanted}))
            for each, place in wanted:
                plane = np.full(self.shape[2:], blank, self.dtype)
                plane[self._at(each.target)] = pictures[each.frame][self._at(each.source)]
                result[place] = plane[slices(box[2:])]
        return result

    def _at(self, corner: tuple[int, ...]) -> tuple[slice, ...]:
        """Returns the index of a slice that begins at `corner`."""
        return tuple(slice(start, start + size) for start, size in zip(corner, self._size, strict=True))

    def files(self) -> set[Path]:
        return self._files


def _pictures(file: _SourceFile, indices: list[int]) -> dict[int, np.ndarray]:
    """Decodes these frames of a file.

    Given a path, pydicom reads only those frames, but that fails for some kinds of file, so it is kept for
    large ones.
    """
    path, is_large = file.version.path, file.version.size > _LARGE_FILE
    dataset = read_file(path, stop_before_pixels=is_large) if file.lookup or not is_large else None
    pictures = {}
    for index, stored in zip(
        indices, pixels.iter_pixels(path if is_large else dataset, indices=indices), strict=True
    ):
        values = stored
        if file.lookup == "modality":
            values = pixels.apply_modality_lut(stored.astype(np.int64), dataset)
        elif file.lookup == "palette":
            values = pixels.apply_color_lut(stored, dataset)[..., :3]
        if file.padding:
            values = np.where((file.padding[0] <= stored) & (stored <= file.padding[1]), np.nan, values)
        pictures[index] = values
    return pictures


def is_available(syntax: str) -> bool:
    return importlib.util.find_spec("imagecodecs") is not None


def decode(compressed: bytes, runner: DecodeRunner) -> bytes:
    import imagecodecs

    plane = getattr(imagecodecs, _CODECS[runner.transfer_syntax])(compressed)
    runner.set_option("planar_configuration", 0)
    return bytes(plane.astype(f"<u{runner.bits_allocated // 8}").tobytes())


for _syntax in _CODECS:
    pixels.get_decoder(_syntax).add_plugin("imagecodecs", (__name__, "decode"))
