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
from volkit.datasets.formats.dicom.tags import CLOCKS, Tags, flattened

# Any of these may number the frames at one place.
COUNTERS = (
    "TemporalPositionIdentifier",
    "TemporalPositionIndex",
    "TimeSlotVector",
    "NominalPercentageOfCardiacPhase",
    "EchoNumbers",
    "EffectiveEchoTime",
    "AcquisitionNumber",
)
_FILM_TAGS = "FrameTime", "FrameTimeVector", "TimeSliceVector", "TimeSlotVector"
_PIXEL_CLASSES = "Image Storage", "Parametric Map Storage", "US Volume Storage"
_SEGMENTATIONS = "1.2.840.10008.5.1.4.1.1.66.4", "1.2.840.10008.5.1.4.1.1.66.7"
_GE_COMPONENTS = {1: "PHASE", 2: "REAL", 3: "IMAGINARY"}
_PADDING_TAGS = {
    "PixelData": ("PixelPaddingValue", "PixelPaddingRangeLimit"),
    "FloatPixelData": ("FloatPixelPaddingValue", "FloatPixelPaddingRangeLimit"),
    "DoubleFloatPixelData": ("DoubleFloatPixelPaddingValue", "DoubleFloatPixelPaddingRangeLimit"),
}


@dataclass(frozen=True)
class Frame:
    path: Path
    index: int
    instance: str
    series: str
    title: str
    shape: tuple[int, ...]
    dtype: np.dtype
    position: tuple[float, ...] | None  # of the first pixel, as (x, y, z) in mm
    orientation: tuple[float, ...] | None  # along a row, then down a column
    pixel_spacing: tuple[float | None, float | None]  # between rows, then columns
    thickness: float | None  # the stated distance between slices, else their thickness
    has_slice_spacing: bool
    rescale: tuple[float, float]
    lookup: str  # "modality" or "palette", if a table gives the values
    padding: tuple[float, float] | None  # the least and the greatest stored value that stands for none
    marks: dict[str, float]  # its `COUNTERS` and `CLOCKS`, as far as it has them
    order: tuple[float, ...]
    height: float | None  # along the normal
    part: tuple[str, ...]  # its type of image, complex component and segment
    stack: str
    is_film: bool
    is_inverted: bool
    segmentation: str  # its type, if it is one
    corner: tuple[int, int] = (0, 0)  # where it lies in the file's picture

    @property
    def kind(self) -> tuple[object, ...]:
        """What the frames of one volume share, beside their orientation."""
        known = tuple(each is None for each in (self.position, self.orientation, self.height))
        return self.series, self.part, self.shape, self.dtype, known, self.is_film, self.is_inverted

    @property
    def identity(self) -> tuple[object, ...]:
        """What only a copy shares. Anonymisers may give all files one UID."""
        return self.instance, self.series, self.position, self.height, self.part, self.order


def normal_of(orientation: tuple[float, ...] | None) -> Any:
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
    """None for what is no image, such as a report, a plan, a spectrum or a vendor's raw data."""
    header = whole_file(path, defer_size=4096)
    if not (pixel_tag := next((key for key in _PADDING_TAGS if key in header), None)):
        if _should_have_pixels(header):
            raise faults.truncated(path)
        return []
    if "Rows" not in header:
        raise faults.damaged(path, "it has pixels, but no size for them.")
    count = int(header.get("NumberOfFrames") or 1)
    limits.check_parts(path, count)
    shared = flattened((header.get("SharedFunctionalGroupsSequence") or [{}])[0])
    shared += [header, *flattened(header), *header.get("DetectorInformationSequence", ())[:1]]
    each = header.get("PerFrameFunctionalGroupsSequence") or [{}] * count
    if len(each) < count:
        raise faults.damaged(path, f"it has {count} frames, but describes {len(each)}.")
    common = _of_the_file(path, header, pixel_tag)
    common["is_film"] = count > 1 and "SliceVector" not in header and any(key in header for key in _FILM_TAGS)
    return [_frame(header, Tags(flattened(own), shared, at), common) for at, own in enumerate(each[:count])]


def _sop_class(header: Any) -> Any:
    return header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")


def _should_have_pixels(header: Any) -> bool:
    """Its class tells, since objects that are no images may have rows and columns too."""
    if not len(header) or not (kind := _sop_class(header)):
        return not len(header) or "Rows" in header
    is_dose_grid = kind == pydicom.uid.RTDoseStorage and "Rows" in header
    return is_dose_grid or kind in _SEGMENTATIONS or any(name in kind.name for name in _PIXEL_CLASSES)


def _of_the_file(path: Path, header: Any, pixel_tag: str) -> dict[str, Any]:
    title = " ".join(str(header.get(key) or "") for key in ("SeriesNumber", "SeriesDescription"))
    dtype = pixel_dtype(header, as_float=pixel_tag != "PixelData").newbyteorder("=")
    is_segmentation = _sop_class(header) in _SEGMENTATIONS
    colours, samples = header.get("PhotometricInterpretation"), int(header.get("SamplesPerPixel") or 1)
    lookup = "modality" if header.get("ModalityLUTSequence") else ""
    if colours == "PALETTE COLOR" and not is_segmentation:
        lookup, samples = "palette", 3
    return {
        "path": path.absolute(),
        "series": str(header.get("SeriesInstanceUID") or ""),
        "title": title.strip() or "1",
        "shape": (int(header.Rows), int(header.Columns), *[samples] * (samples > 1)),
        "dtype": dtype,
        "lookup": lookup,
        "padding": None if samples > 1 or is_segmentation else _padding(header, pixel_tag, dtype),
        "is_inverted": colours == "MONOCHROME1",
        "segmentation": str(header.get("SegmentationType") or "BINARY") if is_segmentation else "",
    }


def _padding(header: Any, pixel_tag: str, dtype: np.dtype) -> tuple[float, float] | None:
    values = [header.get(key) for key in _PADDING_TAGS[pixel_tag]]
    values = [int.from_bytes(each, "little") if isinstance(each, bytes) else each for each in values]
    if not isinstance(values[0], int | float):
        return None
    ends = np.array([each for each in values if each is not None])
    # Scanners write it as signed or as unsigned, whichever the pixels are.
    ends = ends.astype(f"{dtype.kind}2") if dtype.kind in "iu" else ends
    return float(ends.min()), float(ends.max())


def _frame(header: Any, tags: Tags, common: dict[str, Any]) -> Frame:
    orientation = tags.numbers("ImageOrientationPatient", 6)
    orientation = orientation if np.any(normal_of(orientation)) else None
    position = tags.numbers("ImagePositionPatient", 3) if common["is_film"] else _position(tags, orientation)
    spacing = tags.numbers("PixelSpacing", 2) or tags.numbers("ImagerPixelSpacing", 2) or (None, None)
    marks = {key: tags.number(key) for key in COUNTERS} | {key: tags.seconds(key) for key in CLOCKS}
    order = *(mark or 0 for mark in marks.values()), *(tags.numbers("DimensionIndexValues") or ())
    return Frame(
        index=tags.index,
        instance=str(header.get("SOPInstanceUID") or common["path"]),
        position=position,
        orientation=orientation,
        height=float(position @ normal_of(orientation)) if position else _stated_height(header, tags),
        pixel_spacing=(spacing[0] or None, spacing[1] or None),
        thickness=abs(_slice_step(tags) or 0) or None,
        has_slice_spacing=bool(tags.number("SpacingBetweenSlices")),
        rescale=(1.0, 0.0) if common["lookup"] else _rescale(header, tags),
        marks={key: mark for key, mark in marks.items() if mark is not None},
        order=(*order, tags.number("InstanceNumber") or 0, tags.index),
        part=_part(header, tags),
        stack=" ".join(tags.words("StackID")),
        **common,
    )


def _rescale(header: Any, tags: Tags) -> tuple[float, float]:
    # A parametric map's rescale is always the identity.
    if _sop_class(header) == pydicom.uid.ParametricMapStorage and tags.number("RealWorldValueSlope"):
        return tags.number("RealWorldValueSlope"), tags.number("RealWorldValueIntercept") or 0.0
    slope = (
        tags.number("RescaleSlope") or tags.number("DoseGridScaling") or tags.number("RealWorldValueSlope")
    )
    intercept = tags.number("RescaleIntercept" if tags.number("RescaleSlope") else "RealWorldValueIntercept")
    return slope or 1.0, intercept or tags.number("RescaleIntercept") or 0.0


def _part(header: Any, tags: Tags) -> tuple[str, ...]:
    words = [*(tags.words("FrameType") or tags.words("ImageType")), *tags.words("ComplexImageComponent")]
    with suppress(KeyError, TypeError):  # GE gives every component the same type of image
        words.append(_GE_COMPONENTS[header.private_block(0x0043, "GEMS_PARM_01")[0x2F].value])
    return *words, *(f"segment {number}" for number in tags.words("ReferencedSegmentNumber"))


def _slice_step(tags: Tags) -> Any:
    return tags.number("SpacingBetweenSlices") or tags.number("SliceThickness")


def _rise(tags: Tags) -> float:
    """Doses and nuclear scans give the first frame's position, and the way on from there."""
    if offsets := tags.numbers("GridFrameOffsetVector"):
        return float(offsets[tags.index] - offsets[0])
    slices_before = (tags.number("SliceVector") or tags.index + 1) - 1
    return float(slices_before * (_slice_step(tags) or 1))


def _position(tags: Tags, orientation: tuple[float, ...] | None) -> tuple[float, ...] | None:
    position: tuple[float, ...] | None = tags.numbers("ImagePositionPatient", 3)
    if position is None or any("ImagePositionPatient" in group for group in tags.own):
        return position
    return tuple((position + _rise(tags) * normal_of(orientation)).tolist())


def _stated_height(header: Any, tags: Tags) -> float | None:
    if int(header.get("NumberOfFrames") or 1) > 1:
        return _rise(tags) if "SliceVector" in header else None
    height: float | None = tags.number("SliceLocation")
    return height
