"""What a DICOM file's header says of each of its frames."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels.utils import pixel_dtype

from volkit.datasets import faults, limits
from volkit.datasets.formats import folders

# Any of these may tell the frames at one place apart.
MOMENT_TAGS = (
    "TemporalPositionIdentifier",
    "TemporalPositionIndex",
    "TimeSlotVector",
    "EchoNumbers",
    "EffectiveEchoTime",
    "TriggerTime",
    "NominalCardiacTriggerDelayTime",
    "AcquisitionNumber",
    "AcquisitionDateTime",
    "AcquisitionTime",
)
_FILM_TAGS = "FrameTime", "FrameTimeVector", "TimeSliceVector", "TimeSlotVector"
_CAVEATS = {
    "ModalityLUTSequence": "Its modality lookup table is not applied: these are the stored values.",
    "RedPaletteColorLookupTableDescriptor": "Its palette is not applied: these are the stored values.",
}
_GROUPS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "FrameContentSequence",
    "MREchoSequence",
    "CardiacSynchronizationSequence",
    "SegmentIdentificationSequence",
    "RealWorldValueMappingSequence",
)


@dataclass(frozen=True)
class Frame:
    path: Path
    index: int
    instance: str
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
    height: float | None  # along the normal
    part: str  # a segment, or a part of complex values
    is_film: bool
    caveats: tuple[str, ...]

    @property
    def kind(self) -> tuple[object, ...]:
        """What the frames of one volume share, beside their orientation."""
        known = tuple(each is None for each in (self.position, self.orientation, self.height))
        return self.series, self.part, self.shape, self.dtype, known, self.is_film

    @property
    def identity(self) -> tuple[object, ...]:
        """What only a copy shares. Anonymisers may give all files one UID."""
        return self.instance, self.series, self.position, self.height, self.order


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
    if "Rows" not in header:
        raise faults.damaged(path, "it has pixels, but no size for them.")
    count = int(header.get("NumberOfFrames") or 1)
    limits.check_parts(path, count)
    samples = int(header.get("SamplesPerPixel") or 1)
    shared = _flattened((header.get("SharedFunctionalGroupsSequence") or [{}])[0])
    shared += [header, *_flattened(header), *header.get("DetectorInformationSequence", ())[:1]]
    each = header.get("PerFrameFunctionalGroupsSequence") or [{}] * count
    if len(each) < count:
        raise faults.damaged(path, f"it has {count} frames, but describes {len(each)}.")
    caveats = [text for key, text in _CAVEATS.items() if key in header]
    if "MOSAIC" in _image_type(header):
        caveats.append("Its slices are tiled into a mosaic, and shown so. Convert it with dcm2niix.")
    title = " ".join(str(header.get(key) or "") for key in ("SeriesNumber", "SeriesDescription"))
    common = {
        "path": path.absolute(),
        "series": str(header.get("SeriesInstanceUID") or ""),
        "title": title.strip() or "1",
        "shape": (int(header.Rows), int(header.Columns), *[samples] * (samples > 1)),
        "dtype": pixel_dtype(header, as_float="PixelData" not in header).newbyteorder("="),
        "is_film": count > 1 and "SliceVector" not in header and any(key in header for key in _FILM_TAGS),
        "caveats": tuple(caveats),
    }
    return [_frame(header, _Tags(_flattened(own), shared, at), common) for at, own in enumerate(each[:count])]


def _image_type(header: Any) -> list[str]:
    return list(header.get("ImageType") or ())


def _flattened(groups: Any) -> list[Any]:
    return [groups.get(name)[0] for name in _GROUPS if groups.get(name)]


@dataclass(frozen=True)
class _Tags:
    """Those of one frame: its `own`, and then the ones that it shares."""

    own: list[Any]
    shared: list[Any]
    index: int

    def numbers(self, key: str, count: int | None = None) -> Any:
        for owner in (*self.own, *self.shared):
            with suppress(ValueError):
                if (value := owner.get(key)) not in (None, ""):
                    values = tuple(np.array(value, float).ravel().tolist())
                    return values if count in (None, len(values)) and np.isfinite(values).all() else None
        return None

    def number(self, key: str) -> Any:
        """A vector has an entry for each frame."""
        values = self.numbers(key)
        if values and key == "AcquisitionTime":  # it may pass midnight
            return values[0] + 1e6 * (self.number("AcquisitionDate") or 0)
        return values and values[self.index if key.endswith("Vector") else 0]


def _frame(header: Any, tags: _Tags, common: dict[str, Any]) -> Frame:
    orientation = tags.numbers("ImageOrientationPatient", 6)
    orientation = orientation if np.any(_normal(orientation)) else None
    position = tags.numbers("ImagePositionPatient", 3) if common["is_film"] else _position(tags, orientation)
    spacing = tags.numbers("PixelSpacing", 2) or tags.numbers("ImagerPixelSpacing", 2) or (None, None)
    slope = (
        tags.number("RescaleSlope") or tags.number("DoseGridScaling") or tags.number("RealWorldValueSlope")
    )
    intercept = tags.number("RescaleIntercept" if tags.number("RescaleSlope") else "RealWorldValueIntercept")
    order = *(tags.number(key) or 0 for key in MOMENT_TAGS), *(tags.numbers("DimensionIndexValues") or ())
    return Frame(
        index=tags.index,
        instance=str(header.get("SOPInstanceUID") or common["path"]),
        position=position,
        orientation=orientation,
        height=float(np.dot(position, _normal(orientation))) if position else _stated_height(header, tags),
        pixel_spacing=(spacing[0] or None, spacing[1] or None),
        thickness=abs(_slice_step(tags) or 0) or None,
        rescale=(slope or 1.0, intercept or tags.number("RescaleIntercept") or 0.0),
        order=(*order, tags.number("InstanceNumber") or 0, tags.index),
        part=f"{tags.number('ReferencedSegmentNumber')} {sorted(set(_image_type(header)) & set('MPRI'))}",
        **common,
    )


def _slice_step(tags: _Tags) -> Any:
    return tags.number("SpacingBetweenSlices") or tags.number("SliceThickness")


def _rise(tags: _Tags) -> float:
    """Doses and nuclear scans give the first frame's position, and the way on from there."""
    if offsets := tags.numbers("GridFrameOffsetVector"):
        return float(offsets[tags.index] - offsets[0])
    slices_before = (tags.number("SliceVector") or tags.index + 1) - 1
    return float(slices_before * (_slice_step(tags) or 1))


def _position(tags: _Tags, orientation: tuple[float, ...] | None) -> tuple[float, ...] | None:
    position: tuple[float, ...] | None = tags.numbers("ImagePositionPatient", 3)
    if position is None or any("ImagePositionPatient" in group for group in tags.own):
        return position
    return tuple((position + _rise(tags) * _normal(orientation)).tolist())


def _stated_height(header: Any, tags: _Tags) -> float | None:
    if int(header.get("NumberOfFrames") or 1) > 1:
        return _rise(tags) if "SliceVector" in header else None
    height: float | None = tags.number("SliceLocation")
    return height
