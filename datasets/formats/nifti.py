"""NIfTI 1 and 2, whole or as a pair, and the older Analyze, by nibabel."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from volkit.datasets import axes
from volkit.datasets.arrays.packing import Packing
from volkit.datasets.arrays.raw_array import RawArray
from volkit.datasets.arrays.streams import Stream
from volkit.datasets.axes import RAS_TO_LPS, Axis
from volkit.datasets.formats import signatures
from volkit.datasets.scan import Scan
from volkit.errors import MissingFileError

_LENGTHS = {1: "m", 2: "mm", 3: "um"}
_TIMES = {8: "s", 16: "ms", 24: "us", 32: "Hz", 40: "ppm", 48: "rad/s"}


def read(path: Path, wanted: str | None) -> Scan:
    stream = Stream.of(signatures.beside(path, ".img", ".hdr") or path)
    header, is_whole = _header(signatures.head_of(stream))
    offset, header_path = header.get_data_offset(), stream.path
    if is_whole:
        offset = max(offset, header.single_vox_offset)
    elif voxels := signatures.beside(stream.path, ".hdr", ".img"):
        stream = Stream.of(voxels) if voxels.suffix.lower() == ".gz" else Stream(voxels)
    else:
        raise MissingFileError(f"{path} takes its voxels from {path.with_suffix('.img')}, which is missing.")
    is_nifti = isinstance(header, nibabel.Nifti1Header)
    codes = int(header["xyzt_units"]) if is_nifti else 2
    guesses: list[str] = []
    space, origin = _space(header, is_nifti, _LENGTHS.get(codes & 7, ""), guesses)
    shape, dtype = header.get_data_shape()[::-1], header.get_data_dtype()
    time = Axis("t", "t", _short(header["pixdim"][4]), _TIMES.get(codes & 56, ""))
    described = [*space, time, Axis("c", "c"), Axis(), Axis()][: len(shape)][::-1]
    if dtype.names:  # RGB or RGBA
        shape, dtype, described = (*shape, len(dtype.names)), np.uint8, [*described, Axis("c", "c")]
    slope, intercept = header.get_slope_inter()
    return Scan(
        "NIfTI" if is_nifti else "Analyze",
        RawArray(stream, offset, shape, dtype),
        described,
        origin=origin,
        packing=Packing(slope or 1.0, intercept or 0.0),
        guesses=guesses,
        headers=[header_path],
    )


def _header(head: bytes) -> tuple[Any, bool]:
    """And whether the voxels follow it."""
    if len(head) < 348:
        raise EOFError
    if head[4:7] in (b"n+2", b"ni2"):
        kind: Any = nibabel.Nifti2Header if head[5:6] == b"+" else nibabel.nifti2.Nifti2PairHeader
        return kind(head[:540], check=True), head[5:6] == b"+"
    kinds = {b"n+1": nibabel.Nifti1Header, b"ni1": nibabel.nifti1.Nifti1PairHeader}
    kind = kinds.get(head[344:347], nibabel.Spm2AnalyzeHeader)
    return kind(head[:348], check=True), head[344:347] == b"n+1"


def _space(header: Any, is_nifti: bool, unit: str, guesses: list[str]) -> tuple[list[Axis], Any]:
    affine = header.get_best_affine()
    if not (is_nifti and (header["sform_code"] or header["qform_code"])):
        guesses.append("The file does not say how the patient lies, so left and right may be swapped.")
        if is_nifti:
            affine = np.diag([*header["pixdim"][1:4], 1])
    elif header["qform_code"] and np.linalg.det(affine) * np.linalg.det(header.get_qform()) < 0:
        guesses.append("The file's sform and qform disagree on left and right. Took the sform.")
    space = axes.placed(RAS_TO_LPS @ affine[:3, :3], unit)
    return [replace(axis, step=_short(axis.step)) for axis in space], axes.reversed_triple(
        RAS_TO_LPS @ affine[:3, 3]
    )


def _short(value: Any) -> float:
    """To the digits that float32 holds."""
    return float(f"{value:.7g}")
