"""Sorts a DICOM volume's frames by time and height."""

from collections.abc import Sequence

import numpy as np

from volkit.datasets.formats.dicom.frames import COUNTERS, DicomFrame
from volkit.datasets.formats.dicom.stacking import group_by_height
from volkit.datasets.formats.dicom.tags import CLOCKS
from volkit.errors import FileError

Rows = list[list[DicomFrame]]  # one for each time point, from the lowest frame up

_DAY = 86400  # seconds
_ECHOES = "EchoNumbers", "EffectiveEchoTime"
_UNRELIABLE_CLOCKS = "TriggerTime", "ContentTime"  # one restarts at each heartbeat, and one dates the file


def by_time_and_height(
    frames: Sequence[DicomFrame], guesses: list[str]
) -> tuple[Rows, tuple[float, ...] | None]:
    """Returns the frames of each time point, and the time points' seconds if the files give them."""
    frames = sorted(frames, key=lambda frame: frame.order)
    if frames[0].is_cine and len({frame.position for frame in frames}) == 1:
        guesses.append("This is no volume, but a film of one slice. To stack it, give --axes ztyx (axes=).")
        rows = [[frame] for frame in frames]
    elif frames[0].height is None:
        rows = [frames]
    else:
        groups = group_by_height(frames)
        rows = _by_shared_tag(groups, guesses) or _by_acquisition_order(groups, guesses)
    return _sorted_by_time(rows)


def _by_shared_tag(groups: Rows, guesses: list[str]) -> Rows | None:
    """Forms time points by a tag whose value all frames of one share.

    Returns None if there is no such tag.
    """
    if (repeats := max(map(len, groups))) == 1:
        return [[group[0] for group in groups]]
    for tag in (*COUNTERS, *CLOCKS):
        by_value = [{frame.time_tags.get(tag, 0): frame for frame in group} for group in groups]
        values = sorted({value for group in by_value for value in group})
        whole = [value for value in values if all(value in group for group in by_value)]
        if whole and len(values) == repeats and list(map(len, by_value)) == list(map(len, groups)):
            _note_left_out(len(whole), repeats, guesses)
            if "Temporal" not in tag and tag not in CLOCKS:
                guesses.append(f"Took slices at one place for time points, by their {tag}.")
            return [[group[value] for group in by_value] for value in whole]
    return None


def _by_acquisition_order(groups: Rows, guesses: list[str]) -> Rows:
    """Forms time points from each height's first frame, then its second, and so on."""
    counts = list(map(len, groups))
    clock = None if _has_echoes(groups) else _clock_of(groups)
    if clock:
        groups = [sorted(group, key=lambda frame: frame.time_tags[clock]) for group in groups]
    rows = [list(row) for row in zip(*groups, strict=False)]
    if len(rows) == 1:
        guesses.append(
            f"Left out {sum(counts) - len(counts)} slices that lie where others do. Took the earliest."
        )
    elif len(rows) < max(counts) and not (clock and _are_in_step(rows, clock)):
        raise FileError(
            f"The series of {groups[0][0].path} has {max(counts)} slices at some places and {len(rows)} at "
            "others, and does not say which belong together. Copy it again, or move the odd files away."
        )
    else:
        _note_left_out(len(rows), max(counts), guesses)
        guesses.append("Took slices at one place for time points, in the order of their making.")
    return rows


def _note_left_out(kept: int, count: int, guesses: list[str]) -> None:
    if kept < count:
        guesses.append(f"Left out {count - kept} of {count} time points, which lack slices.")


def _are_in_step(rows: Rows, clock: str) -> bool:
    """Returns whether each height is taken equally late in every time point.

    That is so when only the last time point is cut short.
    """
    times = np.array([[frame.time_tags[clock] for frame in row] for row in rows])
    return bool(np.ptp(times - times[:, :1], axis=0).max() < np.diff(times, axis=0).min() / 2)


def _has_echoes(groups: Rows) -> bool:
    return any(len({frame.time_tags.get(tag) for frame in group}) > 1 for group in groups for tag in _ECHOES)


def _clock_of(groups: Rows) -> str | None:
    """Returns the first of `CLOCKS` that tells all frames at each height apart."""

    def tells(clock: str, group: list[DicomFrame]) -> bool:
        return len({frame.time_tags.get(clock) for frame in group} - {None}) == len(group)

    return next((clock for clock in CLOCKS if all(tells(clock, group) for group in groups)), None)


def _sorted_by_time(rows: Rows) -> tuple[Rows, tuple[float, ...] | None]:
    """Sorts the time points by their times, and returns those too.

    A time point begins with its earliest frame.
    """
    groups = [list(group) for group in zip(*rows, strict=True)]
    if len(rows) == 1 or _has_echoes(groups) or not (clock := _clock_of(groups)):
        return rows, None
    times = np.array([min(frame.time_tags[clock] for frame in row) for row in rows])
    # A run past midnight may keep its first date, or have none.
    if not CLOCKS[clock] and np.ptp(times) < _DAY and np.diff(np.sort(times)).max() > 0.9 * _DAY:
        times[times < times.min() + _DAY / 2] += _DAY

    def is_numbered(*tags: str) -> bool:
        return any(len({frame.time_tags.get(tag) for frame in groups[0]}) == len(rows) for tag in tags)

    is_unreliable = clock in _UNRELIABLE_CLOCKS and is_numbered(*COUNTERS[:2]) and (np.diff(times) < 0).any()
    # The time of day says nothing of a heartbeat's phases.
    if is_unreliable or (not CLOCKS[clock] and is_numbered("NominalPercentageOfCardiacPhase")):
        return rows, None
    seconds = np.sort(times) - (0 if CLOCKS[clock] else times.min())
    return [rows[at] for at in np.argsort(times)], tuple(seconds.round(6).tolist())
