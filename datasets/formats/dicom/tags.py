"""The tags of one DICOM frame, wherever its file keeps them."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from typing import Any

import numpy as np
from pydicom.valuerep import DT

# The functional groups of an enhanced file that are read.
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
# The tags that may give a frame's time, the most telling first, and their units in seconds.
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


def flattened(groups: Any) -> list[Any]:
    return [groups.get(name)[0] for name in _GROUPS if groups.get(name)]


@dataclass(frozen=True)
class Tags:
    """The frame `index` has its `own`, and then the ones that it shares."""

    own: list[Any]
    shared: list[Any]
    index: int

    def value(self, key: str) -> Any:
        for owner in (*self.own, *self.shared):
            with suppress(ValueError):
                if (value := owner.get(key)) not in (None, ""):
                    return value
        return None

    def words(self, key: str) -> tuple[str, ...]:
        value = self.value(key)
        return () if value is None else tuple(str(each).strip() for each in np.ravel(value))

    def numbers(self, key: str, count: int | None = None) -> Any:
        with suppress(ValueError):
            if (value := self.value(key)) is not None:
                values = tuple(np.array(value, float).ravel().tolist())
                return values if count in (None, len(values)) and np.isfinite(values).all() else None
        return None

    def number(self, key: str) -> Any:
        """A vector has an entry for each frame."""
        values = self.numbers(key)
        return values and values[self.index if key.endswith("Vector") else 0]

    def seconds(self, clock: str) -> float | None:
        """By one of `CLOCKS`."""
        if (unit := CLOCKS[clock]) is None:
            return self._date_and_time(clock)
        value = self.number(clock)
        is_cine = (
            clock == "NominalCardiacTriggerDelayTime" and (self.number("CardiacNumberOfImages") or 0) > 1
        )
        if is_cine and value is None:  # its phases are pieced together from many heartbeats
            value = self.number("TriggerTime")
        if clock == "FrameTime":  # a film gives the time from each frame to the next
            steps = self.numbers("FrameTimeVector")
            value = sum(steps[: self.index + 1]) if steps else value and value * self.index
        return None if value is None else float(value * unit)

    def _date_and_time(self, clock: str) -> float | None:
        if (text := self.value(clock)) is None:
            return None
        if not clock.endswith("DateTime"):  # old files part their digits
            date = str(self.value(clock.replace("Time", "Date")) or "20000101")
            text = date.replace(".", "") + str(text).replace(":", "")
        with suppress(ValueError, OverflowError):
            moment = DT(str(text).strip())
            return float(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        return None
