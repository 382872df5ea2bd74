"""DICOM series and multi-frame files, by pydicom. Frames are ordered and spaced by where they lie."""

from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from volkit.datasets import axes, choosing, faults, limits
from volkit.datasets.arrays.packing import Packing
from volkit.datasets.axes import Axis
from volkit.datasets.formats import dicom_frames, folders
from volkit.datasets.formats.dicom_frames import Frame
from volkit.datasets.formats.dicom_pixels import Frames
from volkit.datasets.scan import Scan
from volkit.errors import FileError

_SAME_PLACE = 1e-3  # mm


def read(path: Path, wanted: str | None) -> Scan:
    guesses: list[str] = []
    stacks = _stacks(_frames_in_folder(path) if path.is_dir() else _frames_with(path, guesses))
    if not stacks:
        raise FileError(f"{path} is DICOM, but holds no image.")
    by_uid = {frames[0].series: name for name, frames in reversed(stacks.items())}
    name, others = choosing.pick(path, list(stacks), by_uid.get(wanted or "", wanted))
    rows = _by_time_and_place(stacks[name], guesses)
    first, counts = rows[0][0], (len(rows), len(rows[0]))
    frames = [frame for row in rows for frame in row]
    space = _space(rows[0], guesses)
    colours = axes.lettered("c" * (len(first.shape) - 2))
    slopes, intercepts = np.reshape(
        [frame.rescale for frame in frames], (*counts, *[1] * len(first.shape), 2)
    ).T
    if counts[1] == 1 and counts[0] == 1:
        guesses.append("This is no volume, but a single slice.")
    if first.is_mosaic:
        guesses.append("Its slices are tiled into a mosaic, and shown so. Convert it with dcm2niix.")
    return Scan(
        "DICOM",
        Frames(frames, counts),
        [Axis("t", "t"), *space, *colours],
        name,
        origin=None if first.position is None else axes.reversed_triple(first.position),
        packing=Packing(slopes.T, intercepts.T),
        alternatives=others,
        guesses=guesses,
    )


def _frames_in_folder(folder: Path) -> list[Frame]:
    files = list(islice(folders.files_below(folder), limits.MOST_PARTS + 1))
    limits.check_parts(folder, len(files))
    return _frames_of(files)


def _frames_of(files: list[Path]) -> list[Frame]:
    """A broken file may be a slice that is now missing, so each is named."""
    frames, failures = [], []
    for file in files:
        try:
            if folders.is_dicom(file):
                with faults.explained(file):
                    frames += dicom_frames.frames_of(file)
            elif file.suffix.lower() in (".dcm", ".ima") or (not file.suffix and file.stat().st_size < 132):
                raise FileError(f"{file} is truncated, or not DICOM.")
        except FileError as error:
            failures.append(error)
    if failures:
        raise FileError(
            f"{failures[0]} Move it away to open the rest."
            + f" {len(failures) - 1} more are broken." * (len(failures) > 1)
        )
    return frames


def _frames_with(file: Path, guesses: list[str]) -> list[Frame]:
    """A file of one slice stands for its series."""
    own = dicom_frames.frames_of(file)
    if len(own) != 1 or not own[0].series:
        return own
    others = [each for each in folders.files_in(file.parent) if dicom_frames.series_of(each) == own[0].series]
    frames = [frame for frame in _frames_of([file, *others]) if frame.stack == own[0].stack]
    if len(count := {frame.identity for frame in frames}) > 1:
        guesses.append(f"Opened the whole series of {file.name!r}: {len(count)} files of its folder.")
    return frames


def _stacks(frames: list[Frame]) -> dict[str, list[Frame]]:
    """Frames that belong together, the most first, by their series' number. Copies of a file count once."""
    stacks: dict[object, dict[object, Frame]] = {}
    for frame in frames:
        stacks.setdefault(frame.stack, {}).setdefault(frame.identity, frame)
    named: dict[str, list[Frame]] = {}
    taken: Counter[str] = Counter()
    for stack in sorted(stacks.values(), key=len, reverse=True):
        title = next(iter(stack.values())).title
        taken[title] += 1
        named[title if taken[title] == 1 else f"{title} ({taken[title]})"] = list(stack.values())
    return named


def _by_time_and_place(frames: list[Frame], guesses: list[str]) -> list[list[Frame]]:
    """Frames at one place are time points, or echoes."""
    frames = sorted(frames, key=lambda frame: frame.order)
    if any(frame.position is None for frame in frames):
        if frames[0].is_cine:
            guesses.append(
                "This is no volume, but a film of one slice. To stack it, give --axes ztyx (axes=)."
            )
            return [[frame] for frame in frames]
        if len(frames) > 1:
            guesses.append("The slices have no positions, so they are in the order of their numbers.")
        return [[replace(frame, position=None) for frame in frames]]
    places: list[list[Frame]] = []
    for frame in sorted(frames, key=lambda frame: frame.height):
        if not places or frame.height - places[-1][0].height > _SAME_PLACE:
            places.append([])
        places[-1].append(frame)
    repeats = min(map(len, places))
    if repeats != max(map(len, places)):
        guesses.append(f"Some places have more slices than others. Took the first {repeats} at each.")
    return [
        list(row)
        for row in zip(*(sorted(place, key=lambda frame: frame.order) for place in places), strict=False)
    ]


def _space(row: list[Frame], guesses: list[str]) -> list[Axis]:
    """z, y and x. With a tilted gantry, z is not square to the slices."""
    first = row[0]
    z, y, x = axes.lettered("zyx")
    if first.orientation is not None:
        x, y = (axes.along(axis, first.orientation[at : at + 3]) for axis, at in ((x, 0), (y, 3)))
    elif len(row) > 1:
        guesses.append("The files do not say how the patient lies, so left and right may be swapped.")
    y, x = (
        replace(axis, step=step, unit="mm" if step else "")
        for axis, step in zip((y, x), first.pixel_spacing, strict=True)
    )
    if first.position is None or len(row) == 1:
        return [replace(z, step=first.thickness, unit="mm"), y, x]
    positions = np.array([frame.position for frame in row])
    z = axes.along(replace(z, unit="mm"), positions[-1] - positions[0])
    return [axes.with_coordinates(z, (positions - positions[0]) @ np.array(z.heading)[::-1], len(row)), y, x]
