"""The pixels of DICOM frames. It is also a plugin of pydicom's, so that imagecodecs unpacks lossless JPEG."""

import importlib.util
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import pixels, uid

from volkit.datasets import faults
from volkit.datasets.arrays.lazy import LazyArray, Spans, slices
from volkit.datasets.formats.dicom_frames import Frame, whole_file

_CODECS = {
    uid.JPEGLossless: "jpegsof3_decode",
    uid.JPEGLosslessSV1: "jpegsof3_decode",
    uid.JPEGExtended12Bit: "jpeg8_decode",
    uid.JPEGLSLossless: "jpegls_decode",
    uid.JPEGLSNearLossless: "jpegls_decode",
}
_LARGE_FILE = 64 << 20
DECODER_DEPENDENCIES = dict.fromkeys(_CODECS, ("imagecodecs",))


class Frames(LazyArray):
    """In the order of (t, z)."""

    def __init__(self, frames: Sequence[Frame], counts: tuple[int, int]) -> None:
        super().__init__((*counts, *frames[0].shape), frames[0].dtype, (1, 1, *frames[0].shape))
        self._places = [(frame.path, frame.index) for frame in frames]

    def read(self, spans: Spans) -> NDArray[Any]:
        result = np.empty(tuple(map(len, spans)), self.dtype)
        by_file: dict[Path, list[tuple[int, Any]]] = {}
        for target, (t, z) in zip(np.ndindex(result.shape[:2]), product(*spans[:2]), strict=True):
            path, index = self._places[t * self.shape[1] + z]
            by_file.setdefault(path, []).append((index, target))
        for path, wanted in by_file.items():
            with faults.explained(path):
                planes = _planes(path, [index for index, _ in wanted])
                for (_, target), plane in zip(wanted, planes, strict=True):
                    if plane.shape != self.shape[2:]:
                        raise faults.changed(path)
                    result[target] = plane[slices(spans[2:])]
        return result

    def files(self) -> set[Path]:
        return {path for path, _ in self._places}


def _planes(path: Path, indices: list[int]) -> Iterator[NDArray[Any]]:
    """From a name, pydicom reads only these frames, but not of every kind of file."""
    yield from pixels.iter_pixels(
        path if path.stat().st_size > _LARGE_FILE else whole_file(path), indices=indices
    )


def is_available(syntax: str) -> bool:
    return importlib.util.find_spec("imagecodecs") is not None


def decode(packed: bytes, runner: Any) -> bytes:
    import imagecodecs

    plane = getattr(imagecodecs, _CODECS[runner.transfer_syntax])(packed)
    runner.set_option("planar_configuration", 0)
    return bytes(plane.astype(f"<u{runner.bits_allocated // 8}").tobytes())


for _syntax in _CODECS:
    pixels.get_decoder(_syntax).add_plugin("imagecodecs", (__name__, "decode"))
