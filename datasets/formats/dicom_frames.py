"""What a DICOM file's header says of each of its frames."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels.utils import pixel_dtype

from volkit.datasets import faults, limits
from volkit.datasets.formats import folders

_ORDER = (
    "TemporalPositionIdentifier",
    "TemporalPositionIndex",
    "EchoNumbers",
    "TriggerTime",
    "AcquisitionNumber",
    "InstanceNumber",
)
_GROUPS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "FrameContentSequence",
)


@dataclass(frozen=True)
class Frame:
    path: Path
    index: int
    identity: tuple[str, int]
    series: str
    title: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    position: tuple[float, ...] | None  # of the first pixel, as (x, y, z) in mm
    orientation: tuple[float, ...] | None  # along a row, then down a column
    pixel_spacing: tuple[float | None, float | None]  # between rows, then columns
    thickness: float | None
    rescale: tuple[float, float]
    order: tuple[float, ...]
    is_cine: bool
    is_mosaic: bool

    @property
    def stack(self) -> tuple[object, ...]:
        """What the frames of one volume share. A series may hold a localiser too."""
        # Offset, so that rounding noise about a round cosine does not part them.
        turn = self.orientation and tuple(round(cosine + 0.00137, 2) for cosine in self.orientation)
        return self.series, self.shape, self.dtype, turn

    @cached_property
    def height(self) -> float:
        return float(np.dot(self.position or (0, 0, 0), _normal(self.orientation)))


def _normal(orientation: tuple[float, ...] | None) -> Any:
    return np.cross(orientation[:3], orientation[3:]) if orientation else np.array([0.0, 0, 1])


def whole_file(path: Path, **options: Any) -> Any:
    """Also an old one, with no preamble."""
    dataset: Any = pydicom.dcmread(path, force=True, **options)
    if "TransferSyntaxUID" not in dataset.file_meta:
        is_implicit = dataset.original_encoding[0]
        uids = pydicom.uid
        dataset.file_meta.TransferSyntaxUID = (
            uids.ImplicitVRLittleEndian if is_implicit else uids.ExplicitVRLittleEndian
        )
    return dataset


def series_of(path: Path) -> str | None:
    if folders.is_dicom(path):
        with suppress(Exception):  # a broken file of some other series is no concern
            return str(
                whole_file(
                    path, stop_before_pixels=True, specific_tags=["SeriesInstanceUID"]
                ).SeriesInstanceUID
            )
    return None


def frames_of(path: Path) -> list[Frame]:
    """None for a report, a plan or a directory."""
    header = whole_file(path, defer_size=4096)
    if not any(key in header for key in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        kind = header.file_meta.get("MediaStorageSOPClassUID")
        if not len(header) or "Rows" in header or (kind and "Image Storage" in kind.name):
            raise faults.truncated(path)
        return []
    count = int(header.get("NumberOfFrames") or 1)
    limits.check_parts(path, count)
    samples = int(header.get("SamplesPerPixel") or 1)
    shared = _flattened((header.get("SharedFunctionalGroupsSequence") or [{}])[0])
    shared += [header, *header.get("DetectorInformationSequence", ())[:1]]
    each = header.get("PerFrameFunctionalGroupsSequence") or [{}] * count
    if len(each) != count:
        raise faults.damaged(path, f"it has {count} frames, but describes {len(each)}.")
    common = {
        "path": path.absolute(),
        "series": str(header.get("SeriesInstanceUID") or ""),
        "title": " ".join(str(header.get(key) or "") for key in ("SeriesNumber", "SeriesDescription")).strip()
        or "1",
        "shape": (int(header.Rows), int(header.Columns), *[samples] * (samples > 1)),
        "dtype": pixel_dtype(header, as_float="PixelData" not in header).newbyteorder("="),
        "is_cine": count > 1 and ("FrameTime" in header or "FrameTimeVector" in header),
        "is_mosaic": "MOSAIC" in (header.get("ImageType") or ()),
    }
    instance = str(header.get("SOPInstanceUID") or path)
    return [_frame(_flattened(own), shared, index, instance, common) for index, own in enumerate(each)]


def _flattened(groups: Any) -> list[Any]:
    return [groups.get(name)[0] for name in _GROUPS if groups.get(name)]


def _frame(own: list[Any], shared: list[Any], index: int, instance: str, common: dict[str, Any]) -> Frame:
    def numbers(key: str, count: int | None, owners: list[Any] = own + shared) -> Any:
        for owner in owners:
            if (value := owner.get(key)) not in (None, ""):
                values = tuple(np.array(value, float).ravel().tolist())
                return values if count in (None, len(values)) else None
        return None

    def number(key: str) -> Any:
        return (numbers(key, None) or [None])[0]

    orientation, position = numbers("ImageOrientationPatient", 6), numbers("ImagePositionPatient", 3)
    between = number("SpacingBetweenSlices")
    if index and position and not numbers("ImagePositionPatient", 3, own):
        # Doses and nuclear scans give the first frame's position, and the way on from there.
        offsets = numbers("GridFrameOffsetVector", None)
        rise = (
            offsets[index] - offsets[0]
            if offsets
            else index * (between or number("SliceThickness") or np.nan)
        )
        is_known = np.isfinite(rise) and not common["is_cine"]
        position = tuple(np.add(position, rise * _normal(orientation)).tolist()) if is_known else None
    spacing = numbers("PixelSpacing", 2) or numbers("ImagerPixelSpacing", 2) or (None, None)
    return Frame(
        index=index,
        identity=(f"{instance} {position} {number('InstanceNumber')}", index),
        position=position,
        orientation=orientation,
        pixel_spacing=(spacing[0] or None, spacing[1] or None),
        thickness=abs(between or number("SliceThickness") or 0) or None,
        rescale=(
            number("RescaleSlope") or number("DoseGridScaling") or 1.0,
            number("RescaleIntercept") or 0.0,
        ),
        order=(*(number(key) or 0 for key in _ORDER), index),
        **common,
    )
