"""Splits Siemens' mosaics, in which a volume's slices are tiled row by row into one square picture."""

import math
import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
from pydicom import Dataset

from volkit.datasets import file_errors
from volkit.datasets.formats.dicom.frames import DicomFrame, read_file
from volkit.errors import FileError

_ADVICE = "Export it again with its private tags."


def split(frames: list[DicomFrame]) -> list[DicomFrame]:
    """Returns the frames with each mosaic replaced by its slices."""
    return [each for frame in frames for each in (_slices_of(frame) if "MOSAIC" in frame.part else [frame])]


def _slices_of(mosaic: DicomFrame) -> list[DicomFrame]:
    count, stated_normal = _private_tags(read_file(mosaic.path, stop_before_pixels=True))
    down_step, across_step = mosaic.pixel_spacing
    if not (
        count and mosaic.position and mosaic.orientation and down_step and across_step and mosaic.thickness
    ):
        raise FileError(f"{mosaic.path} is a mosaic that does not say how many slices lie where. {_ADVICE}")
    side, (rows, columns) = math.isqrt(count - 1) + 1, mosaic.shape[:2]
    if rows % side or columns % side:
        raise file_errors.damaged(
            mosaic.path, f"its {rows} x {columns} pixels are no mosaic of {count} slices."
        )
    across, down = np.reshape(mosaic.orientation, (2, 3))
    normal, shape = np.cross(across, down), (rows // side, columns // side)
    # Siemens mostly stacks towards the left, the back or the head, which may be against the normal.
    if stated_normal is None and normal[np.abs(normal).argmax()] < 0:
        raise FileError(f"{mosaic.path} is a mosaic that does not say which way its slices run. {_ADVICE}")
    step = normal * mosaic.thickness * (1 if stated_normal is None else np.sign(normal @ stated_normal))
    # The stated position is that of a slice as large as the mosaic, with the same centre as the first.
    margins = down * down_step * (rows - shape[0]) + across * across_step * (columns - shape[1])
    positions = mosaic.position + margins / 2 + np.outer(range(count), step)
    return [
        replace(
            mosaic,
            shape=(*shape, *mosaic.shape[2:]),
            corner=(number // side * shape[0], number % side * shape[1]),
            position=tuple(position.tolist()),
            height=float(position @ normal),
        )
        for number, position in enumerate(positions)
    ]


def _private_tags(header: Dataset) -> tuple[int, np.ndarray | None]:
    """Returns the number of slices and the direction from one to the next. Anonymisers may remove either."""
    file_errors.require_extra("nibabel", "A Siemens mosaic")
    with warnings.catch_warnings(action="ignore"):  # it calls itself experimental
        from nibabel.nicom import csareader
    csa = csareader.get_csa_header(header)
    count = csa and csareader.get_n_mosaic(csa)
    if not count:
        with suppress(KeyError):
            count = header.private_block(0x0019, "SIEMENS MR HEADER")[0x0A].value
    count = int.from_bytes(count, "little") if isinstance(count, bytes) else int(count or 0)
    return count, csareader.get_slice_normal(csa) if csa else None
