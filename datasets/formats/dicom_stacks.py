"""Sorts DICOM frames into volumes, and a volume's frames by time and place."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from volkit.datasets.formats.dicom_frames import MOMENT_TAGS, Frame

_SAME_TURN = 0.01  # of a direction's cosines
_SAME_EDGE = 0.005
_SAME_PLACE = 0.05  # of the smallest voxel edge


def stacks(frames: Iterable[Frame]) -> dict[str, list[Frame]]:
    """Frames that belong together, the most first, by their series' number. Copies of a file count once."""
    kinds: dict[object, list[list[Frame]]] = {}
    for frame in {frame.identity: frame for frame in frames}.values():
        groups = kinds.setdefault(frame.kind, [])
        # A series may hold a localiser too.
        if group := next((group for group in reversed(groups[-16:]) if _are_alike(group[0], frame)), None):
            group.append(frame)
        else:
            groups.append([frame])
    named: dict[str, list[Frame]] = {}
    taken: Counter[str] = Counter()
    for group in sorted((group for groups in kinds.values() for group in groups), key=len, reverse=True):
        taken[title := group[0].title] += 1
        named[title if taken[title] == 1 else f"{title} ({taken[title]})"] = group
    return named


def _are_alike(first: Frame, second: Frame) -> bool:
    cosines = zip(first.orientation or (), second.orientation or (), strict=True)
    edges = zip(first.pixel_spacing, second.pixel_spacing, strict=True)
    return all(abs(one - other) < _SAME_TURN for one, other in cosines) and all(
        math.isclose(one or 0, other or 0, rel_tol=_SAME_EDGE) for one, other in edges
    )


def by_time_and_place(frames: Sequence[Frame], guesses: list[str]) -> list[list[Frame]]:
    frames = sorted(frames, key=lambda frame: frame.order)
    if frames[0].is_film and len({frame.position for frame in frames}) == 1:
        guesses.append("This is no volume, but a film of one slice. To stack it, give --axes ztyx (axes=).")
        return [[frame] for frame in frames]
    if frames[0].height is None:
        return [frames]
    places = _places(frames)
    repeats = max(map(len, places))
    if repeats == 1:
        return [[place[0] for place in places]]
    for at, tag in enumerate(MOMENT_TAGS):
        marked = [{frame.order[at]: frame for frame in place} for place in places]
        marks = sorted({mark for place in marked for mark in place})
        whole = [mark for mark in marks if all(mark in place for place in marked)]
        if whole and len(marks) == repeats and list(map(len, marked)) == list(map(len, places)):
            if len(whole) < repeats:
                guesses.append(
                    f"Left out {repeats - len(whole)} of {repeats} time points, which lack slices."
                )
            if "Temporal" not in tag:
                guesses.append(f"Took slices at one place for time points, by their {tag}.")
            return [[place[mark] for place in marked] for mark in whole]
    least = min(map(len, places))
    if least == 1:
        guesses.append(
            f"Left out {len(frames) - len(places)} slices that lie where others do. Took the earliest."
        )
        return [[place[0] for place in places]]
    guesses.append(
        "Took slices at one place for time points, in the order of their making."
        + f" Some places have only {least} of {repeats}, so a volume may mix times." * (least < repeats)
    )
    return [list(row) for row in zip(*places, strict=False)]


def _places(frames: Sequence[Frame]) -> list[list[Frame]]:
    """From the lowest up, each in the order of `frames`."""
    heights = np.array([frame.height for frame in frames])
    edges = [edge for edge in (*frames[0].pixel_spacing, frames[0].thickness) if edge]
    rising = np.sort(heights)
    starts = rising[np.diff(rising, prepend=-np.inf) > _SAME_PLACE * min(edges, default=0.02)]
    places: list[list[Frame]] = [[] for _ in starts]
    for frame, at in zip(frames, np.searchsorted(starts, heights, side="right"), strict=True):
        places[at - 1].append(frame)
    return places
