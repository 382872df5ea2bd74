"""Makes a `Volume` of what a reader found and what the user overrides."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from volkit import checks
from volkit.datasets import faults, limits, units
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.arrays.packing import Packing, Unpacked
from volkit.datasets.arrays.views import Window, spare_axes
from volkit.datasets.axes import Axis, assign_roles, lettered
from volkit.datasets.geometry import Geometry, geometry
from volkit.datasets.scan import Level, Scan
from volkit.datasets.volume import Volume, checked_axes
from volkit.datasets.volume_parts import join_levels
from volkit.errors import FileError, InputError


@dataclass(frozen=True)
class Opened:
    volume: Volume
    path: Path
    scan: Scan
    axes: str
    guesses: list[str]


def assemble(path: Path, scan: Scan, axes: str | None, spacing: Any, unit: str | None = None) -> Opened:
    _drop_spare_axes(scan)
    _check_usable(path, scan, axes)
    guesses = list(scan.guesses)
    letters = _guess_axes(scan, guesses) if axes is None else checked_axes(axes, scan.data.shape)
    sizes = dict(zip(letters, scan.data.shape, strict=True))
    described = dict(zip(letters, scan.axes, strict=True))
    space = [described.get(axis.role, axis) for axis in lettered("zyx")]
    if scan.space:
        space = [
            given if own.may_be_length and not own.step else own
            for given, own in zip(scan.space, space, strict=True)
        ]
    place = geometry(space, (sizes.get("z", 1), sizes["y"], sizes["x"]), scan.origin)
    if spacing is None:
        guesses += place.spacing_guesses
    place = _checked_geometry(path, place, spacing, guesses)
    if unit is not None:
        place = replace(place, unit=units.canonical(unit))
    labels = _labels(scan, sizes, described.get("t"))
    levels = [
        Volume(
            _physical(level.data, scan.packing),
            **_placed(place, level, scan, letters),
            axes=letters,
            **labels,
        )
        for level in [Level(scan.data), *scan.levels]
    ]
    join_levels(levels, scan.history)
    return Opened(levels[scan.level], path, scan, letters, guesses)


def _drop_spare_axes(scan: Scan) -> None:
    """A volume has at most five."""
    if spare := spare_axes(scan.data.shape, 5):

        def kept(entries: Any) -> Any:
            return entries and [entry for at, entry in enumerate(entries) if at not in spare]

        def squeezed(data: LazyArray) -> LazyArray:
            return Window(data, [0 if at in spare else range(size) for at, size in enumerate(data.shape)])

        scan.data, scan.axes = squeezed(scan.data), kept(scan.axes)
        scan.levels = [
            Level(squeezed(level.data), kept(level.factors), kept(level.shifts)) for level in scan.levels
        ]


def _check_usable(path: Path, scan: Scan, axes: str | None) -> None:
    shape, subject = scan.data.shape, f"{scan.dataset!r} in {path}" if scan.dataset else str(path)
    if scan.data.dtype.kind not in "biuf":
        kind = "compound or complex" if scan.data.dtype.names else scan.data.dtype.name
        raise FileError(f"{subject} holds {kind} values. A volume needs real numbers.")
    if len(scan.axes) != len(shape) or max(shape, default=0) > sys.maxsize:
        raise faults.damaged(path, f"it describes {len(scan.axes)} axes, and has the shape {shape}.")
    if len(shape) == 2 and axes is None:
        raise FileError(
            f"{subject} is no volume, but one flat image of {shape[0]} x {shape[1]}. "
            "Open a folder to stack slices, or show this one with --axes yx (axes=)."
        )
    if not 2 <= len(shape) <= 5 or 0 in shape:
        raise FileError(f"{subject} is no volume: it has the shape {shape}, not 3 to 5 filled axes.")


def _guess_axes(scan: Scan, guesses: list[str]) -> str:
    shape = scan.data.shape
    letters, guessed = assign_roles(scan.axes, shape)
    if guessed:
        guesses.append(f"Took the axes of {shape} for {letters!r}. Correct them with --axes (axes=).")
    if "z" not in letters:
        longest = max(
            (letter for letter in letters if letter in "tc"), key=lambda at: shape[letters.index(at)]
        )
        guesses.append(
            f"This is no volume, but flat images: its axes are {letters!r}, of {shape}. "
            f"To stack them, give --axes {letters.replace(longest, 'z')} (axes=)."
        )
    return letters


def _checked_geometry(path: Path, place: Geometry, spacing: Any, guesses: list[str]) -> Geometry:
    if spacing is not None:
        place = replace(place, spacing=checks.spacing(spacing))
    try:
        place = replace(place, spacing=checks.spacing(place.spacing or 1.0))
    except InputError as error:
        raise FileError(f"{path} is unusable as it is: {error} Give --spacing (spacing=).") from error
    if not np.isfinite(place.direction).all() or abs(np.linalg.det(place.direction)) < 1e-6:
        guesses.append(
            "The file's orientation is impossible, and was left out. Left and right may be swapped."
        )
        place = replace(place, direction=np.eye(3))
    return place if np.isfinite(place.origin).all() else replace(place, origin=(0.0, 0.0, 0.0))


def _labels(scan: Scan, sizes: dict[str, int], time: Axis | None) -> dict[str, Any]:
    labels: dict[str, Any] = {}
    if scan.channel_names and any(scan.channel_names) and len(scan.channel_names) == sizes.get("c", 1):
        labels["channel_names"] = list(scan.channel_names)
    time = time if time and (time.coordinates or time.step) else scan.time
    count = sizes.get("t", 1)
    if time and (time.coordinates or time.step) and count <= limits.MOST_VALUES:
        times = np.array(time.coordinates or time.start + np.arange(count) * (time.step or 0))
        if len(times) == count and np.isfinite(times).all():
            labels |= {"times": times, "time_unit": time.unit or None}
    return labels


def _physical(stored: LazyArray, packing: Packing) -> LazyArray:
    packing = packing.simplified()
    return Unpacked(stored, packing) if packing.scales or packing.masks else stored


def _placed(place: Geometry, level: Level, scan: Scan, letters: str) -> dict[str, Any]:
    def spatial(values: Sequence[float], otherwise: float) -> Any:
        return np.array([dict(zip(letters, values, strict=True)).get(letter, otherwise) for letter in "zyx"])

    factors = spatial(level.factors or list(np.divide(scan.data.shape, level.data.shape)), 1)
    shifts = (factors - 1) / 2 if level.shifts is None else spatial(level.shifts, 0)
    return {
        "spacing": factors * place.spacing,
        "unit": place.unit,
        "origin": place.origin + place.direction @ (shifts * place.spacing),
        "direction": place.direction,
    }
