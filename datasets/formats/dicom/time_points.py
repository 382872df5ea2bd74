"""Sorts a DICOM volume's frames by time and place."""

from collections.abc import Sequence

import numpy as np

from volkit.datasets.formats.dicom.frames import COUNTERS, Frame
from volkit.datasets.formats.dicom.stacking import places_of
from volkit.datasets.formats.dicom.tags import CLOCKS
from volkit.errors import FileError

Rows = list[list[Frame]]  # one for each time point, from the lowest frame up

_DAY = 86400  # seconds
_ECHOES = "EchoNumbers", "EffectiveEchoTime"
_WEAK_CLOCKS = "TriggerTime", "ContentTime"  # one starts again at each heartbeat, and one dates the file


def by_time_and_place(frames: Sequence[Frame], guesses: list[str]) -> tuple[Rows, tuple[float, ...] | None]:
    """With the time points' seconds, if the files give them."""
    frames = sorted(frames, key=lambda frame: frame.order)
    if frames[0].is_film and len({frame.position for frame in frames}) == 1:
        guesses.append("This is no volume, but a film of one slice. To stack it, give --axes ztyx (axes=).")
        rows = [[frame] for frame in frames]
    elif frames[0].height is None:
        rows = [frames]
    else:
        places = places_of(frames)
        rows = _by_marks(places, guesses) or _by_turns(places, guesses)
    return _timed(rows)


def _by_marks(places: Rows, guesses: list[str]) -> Rows | None:
    """By a tag whose value all frames of a time point share."""
    if (repeats := max(map(len, places))) == 1:
        return [[place[0] for place in places]]
    for tag in (*COUNTERS, *CLOCKS):
        marked = [{frame.marks.get(tag, 0): frame for frame in place} for place in places]
        marks = sorted({mark for place in marked for mark in place})
        whole = [mark for mark in marks if all(mark in place for place in marked)]
        if whole and len(marks) == repeats and list(map(len, marked)) == list(map(len, places)):
            _note_left_out(len(whole), repeats, guesses)
            if "Temporal" not in tag and tag not in CLOCKS:
                guesses.append(f"Took slices at one place for time points, by their {tag}.")
            return [[place[mark] for place in marked] for mark in whole]
    return None


def _by_turns(places: Rows, guesses: list[str]) -> Rows:
    """Each place's first frame, then its second, and so on."""
    counts = list(map(len, places))
    clock = None if _has_echoes(places) else _clock_of(places)
    if clock:
        places = [sorted(place, key=lambda frame: frame.marks[clock]) for place in places]
    rows = [list(row) for row in zip(*places, strict=False)]
    if len(rows) == 1:
        guesses.append(
            f"Left out {sum(counts) - len(counts)} slices that lie where others do. Took the earliest."
        )
    elif len(rows) < max(counts) and not (clock and _keep_step(rows, clock)):
        raise FileError(
            f"The series of {places[0][0].path} has {max(counts)} slices at some places and {len(rows)} at "
            "others, and does not say which belong together. Copy it again, or move the odd files away."
        )
    else:
        _note_left_out(len(rows), max(counts), guesses)
        guesses.append("Took slices at one place for time points, in the order of their making.")
    return rows


def _note_left_out(kept: int, count: int, guesses: list[str]) -> None:
    if kept < count:
        guesses.append(f"Left out {count - kept} of {count} time points, which lack slices.")


def _keep_step(rows: Rows, clock: str) -> bool:
    """Whether each place is taken equally late in every time point, as when only the last is cut short."""
    times = np.array([[frame.marks[clock] for frame in row] for row in rows])
    return bool(np.ptp(times - times[:, :1], axis=0).max() < np.diff(times, axis=0).min() / 2)


def _has_echoes(places: Rows) -> bool:
    return any(len({frame.marks.get(tag) for frame in place}) > 1 for place in places for tag in _ECHOES)


def _clock_of(places: Rows) -> str | None:
    """The first that tells all frames at each place apart."""

    def tells(clock: str, place: list[Frame]) -> bool:
        return len({frame.marks.get(clock) for frame in place} - {None}) == len(place)

    return next((clock for clock in CLOCKS if all(tells(clock, place) for place in places)), None)


def _timed(rows: Rows) -> tuple[Rows, tuple[float, ...] | None]:
    """In the order of their times. A time point begins with its earliest frame."""
    places = [list(place) for place in zip(*rows, strict=True)]
    if len(rows) == 1 or _has_echoes(places) or not (clock := _clock_of(places)):
        return rows, None
    times = np.array([min(frame.marks[clock] for frame in row) for row in rows])
    # A run past midnight may keep its first date, or have none.
    if not CLOCKS[clock] and np.ptp(times) < _DAY and np.diff(np.sort(times)).max() > 0.9 * _DAY:
        times[times < times.min() + _DAY / 2] += _DAY

    def is_numbered(*tags: str) -> bool:
        return any(len({frame.marks.get(tag) for frame in places[0]}) == len(rows) for tag in tags)

    is_weak = clock in _WEAK_CLOCKS and is_numbered(*COUNTERS[:2]) and (np.diff(times) < 0).any()
    # The time of day says nothing of a heartbeat's phases.
    if is_weak or (not CLOCKS[clock] and is_numbered("NominalPercentageOfCardiacPhase")):
        return rows, None
    seconds = np.sort(times) - (0 if CLOCKS[clock] else times.min())
    return [rows[at] for at in np.argsort(times)], tuple(seconds.round(6).tolist())
