"""Reads the order of a folder's images, and their times, channels and positions, from their names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from volkit.datasets.metadata import axes, dataset_choice, units
from volkit.datasets.metadata.axes import Axis
from volkit.errors import FileError

_NUMBER = re.compile(r"([-+]?)([0-9]+)(?:[.,]([0-9]+))?")
_LABELS = {"t": "t|tp|time|sk", "c": "c|ch|channel|w", "z": "z|slice|plane"}
_MIN_SLICES = 5
_TILES = "tile|fov|field|site|well"
# These words mark stage positions too, unless no other number can be z.
_POSITIONS = "pos|position|stage|series|xy|x|y|row|col|column|s|p|m|f"


class _NameNumber(NamedTuple):
    """One of the numbers in the files' names, with its value in each."""

    label: str  # the word before it
    unit: str  # the word after it
    place: int  # how many numbers come before it
    values: list[float]

    def is_named(self, labels: str) -> bool:
        return bool(re.fullmatch(labels, self.label))


class SliceOrder(NamedTuple):
    """Files in order, and the axes along which they are stacked."""

    files: list[Path]  # in the C order of `axes`
    counts: list[int]
    axes: list[Axis]
    notices: list[str]


def sequences(files: Sequence[Path]) -> dict[str, list[Path]]:
    """Groups files by their names with # for each number, the largest group first.

    That keeps a preview or a dark frame out of the volume.
    """
    alike: dict[str, list[Path]] = {}
    for file in files:
        alike.setdefault(_NUMBER.sub("#", file.stem) + file.suffix.lower(), []).append(file)
    if len(alike) == len(files) > 1:
        return {"*": list(files)}
    found = {_pattern(group): group for group in alike.values()}
    ranked = sorted(
        found, key=lambda name: (len(found[name]) == 1, dataset_choice.is_auxiliary(name), -len(found[name]))
    )
    return {name: found[name] for name in ranked}


def _pattern(files: list[Path], kept: Sequence[int] = ()) -> str:
    """Returns the files' common name with # for each number, except those whose indices are in `kept`.

    A hyphen or a point that all names have is no part of a number.
    """
    shapes = [{re.sub("[0-9]+", "#", each[0]) for each in column} for column in _matches(files)]
    places = iter(range(len(shapes)))

    def replaced(number: re.Match[str]) -> str:
        at = next(places)
        return number[0] if at in kept else shapes[at].pop() if len(shapes[at]) == 1 else "#"

    return _NUMBER.sub(replaced, files[0].stem) + files[0].suffix.lower()


def _matches(files: list[Path]) -> list[tuple[re.Match[str], ...]]:
    """Returns, for each number, its match in every name. The list is empty if the names are not alike."""
    if len({_NUMBER.sub("#", file.stem) for file in files}) > 1:
        return []
    return list(zip(*(_NUMBER.finditer(file.stem) for file in files), strict=True))


def _varying_numbers(files: list[Path]) -> list[_NameNumber]:
    """Returns the numbers that vary among the names."""
    found = []
    for place, matches in enumerate(_matches(files)):
        before, after = matches[0].string[: matches[0].start()], matches[0].string[matches[0].end() :]
        label = re.findall(r"([A-Z]?[a-z]*|[A-Z]+)[ _=-]?$", before)[0].lower()
        unit = re.findall(r"^[ _]?([^\W\d_]*)", after)[0]
        is_signed = _are_signed(matches, before)
        signs = [-1 if is_signed and each[1] == "-" else 1 for each in matches]
        wholes, fractions = ([int(each[group] or 0) for each in matches] for group in (2, 3))
        decimals = [
            sign * float(f"{each[2]}.{each[3] or 0}") for sign, each in zip(signs, matches, strict=True)
        ]
        if _is_two_counters(matches, decimals):
            found += [_NameNumber(label, "", place, [*wholes]), _NameNumber("", "", place, [*fractions])]
        else:
            # Operetta's p counts planes, where others count positions.
            is_plane = re.search(r"r\d+c\d+f\d+p$", before)
            found.append(_NameNumber("plane" if is_plane else label, unit, place, decimals))
    return [column for column in found if len(set(column.values)) > 1]


def _are_signed(matches: Sequence[re.Match[str]], before: str) -> bool:
    """Returns whether a hyphen before a number is a minus sign.

    One in every name only separates words, unless another separator precedes it and the number is not padded
    with zeros.
    """
    if len({each[1] for each in matches}) > 1:
        return True
    is_count = any(each[2].startswith("0") and not each[3] for each in matches)
    return before[-1:] in ("", "_", "=", " ") and not is_count


def _is_two_counters(matches: Sequence[re.Match[str]], decimals: list[float]) -> bool:
    """Returns whether the point separates two counters, as in scan1.9 and scan1.10."""
    digits = [each[3] or "" for each in matches]
    if not all(digits) or len(set(map(len, digits))) == 1:
        return False
    counts = list(map(int, digits))
    # A decimal of no fixed length ends in no zero.
    if any(len(each) > 1 and each.endswith("0") for each in digits):
        return True
    return len({each[2] for each in matches}) == 1 and _unevenness(counts) < _unevenness(decimals)


def _unevenness(values: Sequence[float]) -> float:
    """Returns the ratio of the widest gap between distinct values to the narrowest."""
    steps = np.diff(np.unique(values))
    return round(float(steps.max() / steps.min()), 6) if len(steps) else np.inf


def _letter(column: _NameNumber) -> str:
    """Returns t, c or z if the word before a number names that axis, or else ""."""
    return next((letter for letter, labels in _LABELS.items() if column.is_named(labels)), "")


def by_position(files: list[Path], are_stacks: bool) -> dict[str, list[Path]]:
    """Groups files by stage position or tile, under each one's pattern.

    It is empty if the names tell none.
    """
    columns = _varying_numbers(files)
    plain = [each for each in columns if not _letter(each) and not each.is_named(f"{_TILES}|{_POSITIONS}")]
    has_depth = are_stacks or plain or any(_letter(each) == "z" for each in columns)
    separating = [
        each for each in columns if each.is_named(f"{_TILES}|{_POSITIONS}" if has_depth else _TILES)
    ]
    # Of unlabelled numbers that make a whole grid, one runs through a volume: the last, unless it is short.
    if len(plain) > 1 and np.prod([len(set(each.values)) for each in columns]) == len(files):
        depth = max(reversed(plain), key=lambda each: min(len(set(each.values)), _MIN_SLICES))
        separating += [each for each in plain if each is not depth]
    groups: dict[tuple[float, ...], list[Path]] = {}
    for at, file in enumerate(files if separating else ()):
        groups.setdefault(tuple(each.values[at] for each in separating), []).append(file)
    if len(groups) == len(files) and not are_stacks and not any(each.is_named(_TILES) for each in separating):
        return {}
    return {_pattern(groups[key], [each.place for each in separating]): groups[key] for key in sorted(groups)}


def arranged(files: list[Path], inner: set[str]) -> SliceOrder:
    """Places each file in a grid by a name such as img_t0_c1_z07. `inner` are the axes within a file."""
    columns, rest = _varying_numbers(files), "t" if "z" in inner else "z"
    labelled = {_letter(each): each for each in columns if _letter(each) not in ("", *inner)}
    others = [each for each in columns if each not in labelled.values()]
    if rest == "z" and "z" not in labelled and not others and "t" in labelled:
        labelled["z"] = labelled.pop("t")  # as a stack's slices are named when it is saved as a sequence
    outer = {letter: labelled[letter] for letter in "tc" if letter in labelled and letter != rest}
    groups: dict[tuple[float, ...], list[int]] = {}
    for at in range(len(files)):
        groups.setdefault(tuple(column.values[at] for column in outer.values()), []).append(at)
    if len(groups) == len(files) > 1 and rest == "z":
        outer, groups, others = {}, {(): list(range(len(files)))}, columns
    along = _slice_number(list(groups.values()), [labelled[rest]] if rest in labelled else others)
    keys = [along] if along else [*filter(None, [labelled.get(rest)]), *others]
    rows = {
        key: sorted(groups[key], key=lambda at: [each.values[at] for each in keys]) for key in sorted(groups)
    }
    notices = _drop_incomplete_rows(files, rows, list(outer), along)
    first = next(iter(rows.values()))
    counts = [len({key[at] for key in rows}) for at in range(len(outer))]
    if np.prod(counts) != len(rows):
        raise FileError(f"In {files[0].parent}, some time points lack a channel. Move the odd files away.")
    axis = axes.lettered(rest)[0]
    if along and rest == "z" and units.length(along.unit):
        places = [along.values[at] for at in first]
        axis = axes.with_coordinates(replace(axis, unit=along.unit), places, len(places))
    elif along:
        kept, said = _without_gaps(
            [files[at] for at in first], [along.values[at] for at in first], rest == "z"
        )
        rows, notices = {key: [row[at] for at in kept] for key, row in rows.items()}, notices + said
        first = next(iter(rows.values()))
    elif len(keys) > 1:
        notices.append(f"Several numbers change in the files' names. Stacked all, from {files[0].name!r} on.")
    if rest == "t" and "t" not in labelled and len(first) > 1:
        notices.append(f"Took the {len(first)} stacks for time points. Correct that with --axes (axes=).")
    ordered = [files[at] for row in rows.values() for at in row]
    return SliceOrder(ordered, [*counts, len(first)], [*axes.lettered("".join(outer)), axis], notices)


def _slice_number(groups: list[list[int]], candidates: list[_NameNumber]) -> _NameNumber | None:
    """Returns the number that tells the files of each group apart, preferring one that the groups share."""
    distinguishing = [
        column
        for column in candidates
        if all(len({column.values[at] for at in group}) == len(group) for group in groups)
    ]
    return min(distinguishing, key=lambda column: len(set(column.values)), default=None)


def _drop_incomplete_rows(
    files: list[Path], rows: dict[tuple[float, ...], list[int]], letters: list[str], along: _NameNumber | None
) -> list[str]:
    """Removes the time points that lack slices from `rows`, and returns a notice.

    If all lack some, the slices cannot be paired, and it raises.
    """
    # A number that runs on through all files does not say which lie at one place.
    is_shared = along and len(set(along.values)) < len(files)
    places = {
        key: {along.values[at] for at in row} if along and is_shared else set(range(len(row)))
        for key, row in rows.items()
    }
    every = set().union(*places.values())
    short = [key for key in rows if places[key] != every]
    times = {key[0] for key in rows} if letters[:1] == ["t"] else set()
    lost = {key[0] for key in short} if times else set()
    if short and lost == times:
        lacking = f"the number {min(every - places[short[0]]):g}" if is_shared else "a slice"
        raise FileError(
            f"The slices in {files[0].parent} cannot be paired: those like {files[rows[short[0]][0]].name!r} "
            f"lack {lacking}, which others have. Restore it, or move each channel to a folder of its own."
        )
    for key in [key for key in rows if key and key[0] in lost]:
        del rows[key]
    return [f"Left out {len(lost)} of {len(times)} time points, which lack slices."] if lost else []


def _without_gaps(files: list[Path], numbers: list[float], are_slices: bool) -> tuple[list[int], list[str]]:
    """Returns which file to use at each position, and a notice.

    Where the numbers mostly run on evenly, they are the slices' positions, and the nearest slice stands in
    for a missing one.
    """
    steps, places = np.diff(numbers), list(range(len(files)))
    if not len(steps) or steps.max() < 1.5 * steps.min():
        return places, []
    at, counts = int(steps.argmax()), (np.array(numbers) - numbers[0]) / steps.min()
    jump = f"the numbers jump from {files[at].name!r} to {files[at + 1].name!r}"
    missing = round(counts[-1]) + 1 - len(files)
    if not (are_slices and np.allclose(counts, counts.round(), 0, 0.01) and 2 * missing <= len(files)):
        return places, [f"Files may be missing: {jump}."]
    nearest = np.interp(np.arange(len(files) + missing), counts, places).round().astype(int)
    return nearest.tolist(), [f"The nearest slices stand in for {missing} that are missing: {jump}."]
