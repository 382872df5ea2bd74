"""Looks up the tags of one DICOM frame, wherever its file keeps them."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.valuerep import DT

# These are the functional groups of an enhanced file that are read.
_GROUPS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "FrameContentSequence",
    "TemporalPositionSequence",
    "MREchoSequence",
    "CardiacSynchronizationSequence",
    "SegmentIdentificationSequence",
    "RealWorldValueMappingSequence",
    "MRImageFrameTypeSequence",
    "CTImageFrameTypeSequence",
    "PETFrameTypeSequence",
    "ParametricMapFrameTypeSequence",
    "XRay3DFrameTypeSequence",
)
# These tags may give a frame's time, the most reliable first. Each has its unit in seconds.
# Those without one give a date and a time of day.
CLOCKS = {
    "FrameReferenceTime": 1e-3,
    "TemporalPositionTimeOffset": 1.0,
    "NominalCardiacTriggerDelayTime": 1e-3,
    "FrameTime": 1e-3,
    "FrameReferenceDateTime": None,
    "FrameAcquisitionDateTime": None,
    "AcquisitionDateTime": None,
    "AcquisitionTime": None,
    "TriggerTime": 1e-3,
    "ContentTime": None,
}


def flattened(groups: Dataset) -> list[Dataset]:
    """Returns the item of each functional group that `groups` has."""
    return [groups.get(name)[0] for name in _GROUPS if groups.get(name)]


@dataclass(frozen=True)
class Tags:
    """The tags of the frame `index`, sought in its `own` groups and then in those that it shares."""

    own: list[Dataset]
    shared: list[Dataset]
    index: int

    def value(self, key: str) -> Any:  # noqa: ANN401  (each tag has its own type)
        """Returns a tag's value as pydicom gives it, or None if it is missing, empty or malformed."""
        for owner in (*self.own, *self.shared):
            with suppress(ValueError):
                if (value := owner.get(key)) not in (None, ""):
                    return value
        return None

    def words(self, key: str) -> tuple[str, ...]:
        value = self.value(key)
        return () if value is None else tuple(str(each).strip() for each in np.ravel(value))

    def numbers(self, key: str, count: int | None = None) -> tuple[float, ...] | None:
        """Returns a tag's numbers, or None unless they are finite and, if `count` is given, that many."""
        with suppress(ValueError):
            if (value := self.value(key)) is not None:
                values = tuple(np.array(value, float).ravel().tolist())
                return values if count in (None, len(values)) and np.isfinite(values).all() else None
        return None

    def number(self, key: str) -> float | None:
        """Returns a tag's first number, or this frame's entry of a vector that has one for each frame."""
        values = self.numbers(key)
        return values[self.index if key.endswith("Vector") else 0] if values else None

    def seconds(self, clock: str) -> float | None:
        """Returns the frame's time by one of `CLOCKS`, or None if it lacks that tag."""
        if (unit := CLOCKS[clock]) is None:
            return self._date_and_time(clock)
        value = self.number(clock)
        is_gated = (
            clock == "NominalCardiacTriggerDelayTime" and (self.number("CardiacNumberOfImages") or 0) > 1
        )
        if is_gated and value is None:  # its phases are pieced together from many heartbeats
            value = self.number("TriggerTime")
        if clock == "FrameTime":  # a cine loop gives the time from each frame to the next
            steps = self.numbers("FrameTimeVector")
            value = sum(steps[: self.index + 1]) if steps else value and value * self.index
        return None if value is None else float(value * unit)

    def _date_and_time(self, clock: str) -> float | None:
        if (text := self.value(clock)) is None:
            return None
        if not clock.endswith("DateTime"):  # old files put separators between the digits
            date = str(self.value(clock.replace("Time", "Date")) or "20000101")
            text = date.replace(".", "") + str(text).replace(":", "")
        with suppress(ValueError, OverflowError):
            stamp = DT(str(text).strip())
            return float(stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp())
        return None
