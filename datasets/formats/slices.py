"""A folder of images, one a slice, in the natural order of their names."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

from volkit.datasets import axes, choosing, faults
from volkit.datasets.arrays.packing import Packing
from volkit.datasets.arrays.views import Stacked
from volkit.datasets.arrays.whole_array import WholeArray
from volkit.datasets.formats import folders, tiff
from volkit.datasets.scan import Scan
from volkit.errors import FileError

_NUMBER = re.compile(r"[0-9]+")
_LABELS = {"t": "t|tp|time", "c": "c|ch|channel|w", "z": "z|slice|plane"}
Image.MAX_IMAGE_PIXELS = None  # slices are large, and the memory that they need is checked before a read


def read(folder: Path, wanted: str | None) -> Scan:
    sequences = _sequences(
        [file for file in folders.files_in(folder) if file.suffix.lower() in folders.SLICE_SUFFIXES]
    )
    name, others = choosing.pick(folder, list(sequences), wanted)
    files = sequences[name]
    first = _first(files[0])
    if first.format == "OME-TIFF" and len(first.data.files()) > 1:  # it names the others itself
        return first
    if len(files) == 1 and len(first.axes) > 2:
        first.dataset, first.alternatives = name, others
        return first
    files, counts, letters, notices = _arranged(files, {axis.role or "z" for axis in first.axes})
    load = partial(_load, as_grey=not _is_tiff(files[0]) and _has_grey_palette(files[0]))
    data = Stacked([WholeArray(file, first.data.shape, first.data.dtype, load) for file in files], counts)
    scan = Scan("slices", data, [*axes.lettered(letters), *first.axes], name, first.space)
    scan.alternatives, scan.guesses = others, notices
    if first.packing.scales:
        scales = [(each.slope, each.intercept) for each in (_first(file).packing for file in files)]
        scan.packing = Packing.of_parts(scales, counts, len(first.axes))
    return scan


def _sequences(files: Sequence[Path]) -> dict[str, list[Path]]:
    """By their names with # for each number, the longest first. So a preview or a dark frame stays out."""
    found: dict[str, list[Path]] = {}
    for file in files:
        found.setdefault(_NUMBER.sub("#", file.stem) + file.suffix.lower(), []).append(file)
    if len(found) == len(files) > 1:
        return {"*": list(files)}
    return dict(
        sorted(
            found.items(),
            key=lambda entry: (len(entry[1]) == 1, choosing.is_side_data(entry[0]), -len(entry[1])),
        )
    )


def _first(file: Path) -> Scan:
    if _is_tiff(file):
        scan = tiff.read(file, None)
        kept = [at for at, size in enumerate(scan.data.shape) if size > 1]
        if len(kept) == 2 < len(scan.axes):
            scan.axes = [replace(scan.axes[at], role=role) for at, role in zip(kept, "yx", strict=True)]
            scan.data = WholeArray(file, [scan.data.shape[at] for at in kept], scan.data.dtype, _load)
        return scan
    with Image.open(file) as image:
        pixel = np.asarray(Image.new(image.mode, (1, 1)), np.uint16 if _has_deep_colours(image) else None)
        shape = (*image.size[::-1], *pixel.shape[2:])
    return Scan("", WholeArray(file, shape, pixel.dtype, _load), axes.lettered("yxc"[: len(shape)]))


def _is_tiff(file: Path) -> bool:
    return file.suffix.lower() in (".tif", ".tiff")


def _has_grey_palette(file: Path) -> bool:
    """A palette of greys gives the values. One of colours marks labels, which are kept."""
    with Image.open(file) as image:
        palette = np.reshape(image.getpalette() or [], (-1, 3)) if image.mode == "P" else None
        return palette is not None and not np.ptp(palette, axis=1).any()


def _has_deep_colours(image: Any) -> bool:
    """Pillow would keep 8 of their 16 bits."""
    return bool(image.format == "PNG" and re.search(r"RGBA?;16", str(image.tile)))


def _load(file: Path, as_grey: bool = False) -> NDArray[Any]:
    if _is_tiff(file):
        with tiff.strictly(file):
            pixels = np.asarray(tifffile.imread(file, is_ome=False, maxworkers=1))
            return pixels.squeeze() if pixels.squeeze().ndim == 2 else pixels
    if as_grey and not _has_grey_palette(file):
        raise FileError(f"{file} has colours, but the first slice has only greys. Save them all alike.")
    with Image.open(file) as image:
        if _has_deep_colours(image):
            faults.require_extra("imagecodecs", "A PNG of 16-bit colours")
            import imagecodecs

            return np.asarray(imagecodecs.png_decode(file.read_bytes()))
        return np.asarray(image.convert("L") if as_grey else image)


def _arranged(files: list[Path], inner: set[str]) -> tuple[list[Path], list[int], str, list[str]]:
    """The files in order, the sizes and letters of the axes that they span, and notices.

    Names such as img_t0_c1_z07 may place each in a grid. `inner` are the axes within a file.
    """
    numbers = {
        letter: values for letter in _LABELS if letter not in inner and (values := _labelled(files, letter))
    }
    counts = {letter: len(set(values)) for letter, values in numbers.items()}
    places = list(zip(*numbers.values(), strict=True))
    depth, rest = max(Counter(places).values(), default=0), "t" if "z" in inner else "z"
    if depth > 1 and rest not in counts:  # an unlabelled number runs along it
        counts[rest] = depth
    is_full = math.prod(counts.values()) == len(files) == len(set(places)) * depth
    if not is_full or "z" not in {*inner, *counts}:
        notices = _gaps(files)
        if rest == "t":
            notices.append(f"Took the {len(files)} stacks for time points. Correct that with --axes (axes=).")
        return files, [len(files)], rest, notices
    ordered = [file for _, file in sorted(zip(places, files, strict=True), key=lambda entry: entry[0])]
    return ordered, list(counts.values()), "".join(counts), _gaps(ordered[: counts.get("z", 0)])


def _labelled(files: list[Path], letter: str) -> list[int]:
    """The number after that label in each name, if all have one and they differ."""
    found = [
        re.search(rf"(?<![a-z])(?:{_LABELS[letter]})[ _-]?([0-9]+)", file.stem.lower()) for file in files
    ]
    values = [int(each[1]) for each in found if each]
    return values if len(values) == len(files) and len(set(values)) > 1 else []


def _gaps(files: list[Path]) -> list[str]:
    numbers = [list(map(int, _NUMBER.findall(file.stem))) for file in files]
    if len(set(map(len, numbers))) > 1:
        return []
    varying = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    if len(varying) > 1:
        return [f"Several numbers change in the files' names. Stacked all, from {files[0].name!r} on."]
    steps = [after - before for column in varying for before, after in pairwise(column)]
    if len(set(steps)) < 2:
        return []
    at = steps.index(max(steps))
    return [f"Slices may be missing: the numbers jump from {files[at].name!r} to {files[at + 1].name!r}."]
