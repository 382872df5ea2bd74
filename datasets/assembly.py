"""Makes a `Volume` of what a reader found and what the user overrides."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from volkit import checks
from volkit.checks import Shape
from volkit.datasets import faults, limits
from volkit.datasets.analysis import label_detection
from volkit.datasets.arrays.evenly_spaced import EvenlySpaced, even_positions
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.arrays.packing import Packing, Unpacked
from volkit.datasets.arrays.views import Cropped, spare_axes
from volkit.datasets.metadata import units
from volkit.datasets.metadata.axes import Axis, assign_roles, lettered
from volkit.datasets.metadata.geometry import Geometry, geometry
from volkit.datasets.metadata.motion import Motion
from volkit.datasets.metadata.scan import Scan, StoredLevel
from volkit.datasets.volume import Volume, checked_axes
from volkit.datasets.volume_parts import grid_of, join_levels, with_traits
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
    shape = sizes.get("z", 1), sizes["y"], sizes["x"]
    is_named = label_detection.is_named_so(path.name, scan.dataset, list(scan.alternatives))
    traits: dict[str, Any] = {
        "may_be_labels": is_named,
        "is_labels": is_named and scan.data.dtype.kind != "f",
    }
    traits |= scan.traits
    stored = [
        replace(level, data=_physical(level.data, scan.packing))
        for level in [StoredLevel(scan.data), *scan.levels]
    ]
    # With a spacing of the user's, the planes are taken as they are stored.
    for letter in geometry(space, shape, scan.origin).uneven if spacing is None else "":
        axis, at = "zyx".index(letter), letters.index(letter)
        data, space[axis] = _evenly_spaced(
            path, stored[0].data, at, space[axis], traits["is_labels"], guesses
        )
        stored = [StoredLevel(data)]
    filed = geometry(space, shape, scan.origin)
    if spacing is None:
        guesses += filed.spacing_guesses
    place = _checked_geometry(path, filed, spacing, guesses)
    if unit is not None:
        place = replace(place, unit=units.canonical(unit))
    traits = {
        "states_spacing": filed.spacing is not None,
        "states_position": filed.spacing is not None
        and (scan.origin is not None or any(axis.start or axis.heading for axis in space)),
    } | traits
    if spacing is not None:
        traits["motion"] = None
    elif scan.places and letters.startswith("t"):
        traits["motion"] = _motion(scan, letters, space, shape)
    if traits.get("motion") and not traits["motion"].is_registration:
        guesses.append(
            "Its grid moves. Each time point has its own place, and playing them follows the grid."
        )
    names, levels = _names_and_times(scan, sizes, described.get("t")), []
    for level in stored:
        volume = Volume(level.data, **_placed(place, level, stored[0], letters), axes=letters, **names)
        own: dict[str, Any] = traits | {"is_user_made": False}
        if spacing is not None or unit is not None:
            own["states_spacing"] |= spacing is not None
            if (
                traits["states_spacing"]
                and filed.spacing
                and all(0 < edge < np.inf for edge in filed.spacing)
            ):
                as_filed = replace(place, spacing=filed.spacing, unit=filed.unit)
                own["filed_grid"] = grid_of(volume)._replace(**_placed(as_filed, level, stored[0], letters))
        levels.append(with_traits(volume, **own))
    join_levels(levels, scan.history)
    return Opened(levels[min(scan.level, len(levels) - 1)], path, scan, letters, guesses)


def _motion(scan: Scan, letters: str, space: list[Axis], shape: Shape) -> Motion | None:
    places = []
    for axes, origin in scan.places:
        then = dict(zip(letters[::-1], axes[::-1], strict=False))
        places.append(geometry(list(map(then.get, "zyx", space)), shape, origin))
    return Motion.through(places, scan.is_registered)


def _evenly_spaced(
    path: Path, data: LazyArray, at: int, axis: Axis, is_labels: bool, guesses: list[str]
) -> tuple[LazyArray, Axis]:
    """`axis` describes the stored axis `at`."""
    assert axis.coordinates
    assert axis.gaps
    name = f"along {axis.name!r}" if axis.name else f"along axis {at}"
    if len(set(axis.coordinates)) < len(axis.coordinates):
        raise FileError(
            f"{path} has several planes at one place {name}. To stack them, give --spacing (spacing=)."
        )
    even = even_positions(axis.coordinates)
    step = float(f"{(even[-1] - even[0]) / (len(even) - 1):.12g}")
    gaps = f"{axis.gaps[0]:g} to {axis.gaps[1]:g} {axis.unit}".strip()
    guesses.append(
        f"The gaps {name} are uneven, {gaps}. Resampled the {len(axis.coordinates)} planes to {len(even)}, "
        f"{abs(step):g} apart."
    )
    resampled = EvenlySpaced(data, at, axis.coordinates, even, is_labels or data.dtype == bool)
    return resampled, replace(axis, step=step, start=float(even[0]), gaps=None, coordinates=None)


def _drop_spare_axes(scan: Scan) -> None:
    """A volume has at most five."""
    if spare := spare_axes(scan.data.shape, 5):

        def kept(entries: Any) -> Any:
            return entries and [entry for at, entry in enumerate(entries) if at not in spare]

        def squeezed(data: LazyArray) -> LazyArray:
            return Cropped(data, [0 if at in spare else range(size) for at, size in enumerate(data.shape)])

        scan.data, scan.axes = squeezed(scan.data), kept(scan.axes)
        scan.levels = [
            StoredLevel(squeezed(level.data), kept(level.factors), kept(level.shifts))
            for level in scan.levels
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


def _names_and_times(scan: Scan, sizes: dict[str, int], time: Axis | None) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if scan.channel_names and any(scan.channel_names) and len(scan.channel_names) == sizes.get("c", 1):
        found["channel_names"] = list(scan.channel_names)
    time = time if time and (time.coordinates or time.step) else scan.time
    count = sizes.get("t", 1)
    if time and (time.coordinates or time.step) and count <= limits.MOST_VALUES:
        times = np.array(time.coordinates or time.start + np.arange(count) * (time.step or 0))
        if len(times) == count and np.isfinite(times).all():
            found |= {"times": times, "time_unit": time.unit or None}
    return found


def _physical(stored: LazyArray, packing: Packing) -> LazyArray:
    packing = packing.simplified()
    return Unpacked(stored, packing) if packing.scales or packing.masks else stored


def _placed(place: Geometry, level: StoredLevel, finest: StoredLevel, letters: str) -> dict[str, Any]:
    def spatial(values: Sequence[float], otherwise: float) -> Any:
        return np.array([dict(zip(letters, values, strict=True)).get(letter, otherwise) for letter in "zyx"])

    factors = spatial(level.factors or list(np.divide(finest.data.shape, level.data.shape)), 1)
    shifts = (factors - 1) / 2 if level.shifts is None else spatial(level.shifts, 0)
    return {
        "spacing": tuple((factors * place.spacing).tolist()),
        "unit": place.unit,
        "origin": tuple((place.origin + place.direction @ (shifts * place.spacing)).tolist()),
        "direction": place.direction,
    }
