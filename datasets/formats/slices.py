"""A folder of images, one a slice, in the natural order of their names."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

from volkit.datasets import axes, choosing
from volkit.datasets.arrays.views import Stacked
from volkit.datasets.arrays.whole_array import WholeArray
from volkit.datasets.axes import Axis
from volkit.datasets.formats import folders, tiff
from volkit.datasets.scan import Scan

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
    files, counts, letters = _arranged(files, {axis.role or "z" for axis in first.axes})
    parts = [WholeArray(file, first.data.shape, first.data.dtype, _load) for file in files]
    scan = Scan(
        "slices", Stacked(parts, counts), [*axes.lettered(letters), *first.axes], name, alternatives=others
    )
    scan.space, scan.packing = first.space, first.packing
    if len(letters) == 1:
        scan.guesses += _irregularities(files, letters)
    return scan


def _sequences(files: Sequence[Path]) -> dict[str, list[Path]]:
    """By their names with # for each number, the longest first. So a preview or a dark frame stays out."""
    found: dict[str, list[Path]] = {}
    for file in files:
        found.setdefault(_NUMBER.sub("#", file.stem) + file.suffix.lower(), []).append(file)
    if len(found) == len(files) > 1:
        return {"*": list(files)}
    return dict(sorted(found.items(), key=lambda entry: (choosing.is_side_data(entry[0]), -len(entry[1]))))


def _first(file: Path) -> Scan:
    if _is_tiff(file):
        return tiff.read(file, None)
    with Image.open(file) as image:
        pixel = _pixels(Image.new(image.mode, (1, 1)) if image.mode != "P" else image)
        shape = (*image.size[::-1], *pixel.shape[2:])
    return Scan(
        "", WholeArray(file, shape, pixel.dtype, _load), [*axes.lettered("yx"), Axis("c", "c")][: len(shape)]
    )


def _is_tiff(file: Path) -> bool:
    return file.suffix.lower() in (".tif", ".tiff")


def _load(file: Path) -> NDArray[Any]:
    if _is_tiff(file):
        with tiff.strictly(file):
            return np.asarray(tifffile.imread(file, is_ome=False, maxworkers=1))
    with Image.open(file) as image:
        return _pixels(image)


def _pixels(image: Any) -> NDArray[Any]:
    """A palette of greys gives the values. One of colours marks labels, which are kept."""
    palette = np.reshape(image.getpalette() or [], (-1, 3)) if image.mode == "P" else None
    return np.asarray(
        image.convert("L") if palette is not None and (palette[:, 0] == palette.T).all() else image
    )


def _arranged(files: list[Path], inner: set[str]) -> tuple[list[Path], list[int], str]:
    """Names such as img_t0_c1_z07 may place each file in a grid. Gives them in its order, with its axes."""
    numbers = {}
    for letter, label in _LABELS.items():
        found = [
            re.search(rf"(?<![a-z])(?:{label})[ _-]?([0-9]+)", file.stem, re.IGNORECASE) for file in files
        ]
        if (
            all(found)
            and len(set(values := [int(each[1]) for each in found if each])) > 1
            and letter not in inner
        ):
            numbers[letter] = values
    rest = "t" if "z" in inner else "z"
    counts = {letter: len(set(values)) for letter, values in numbers.items()}
    places = list(zip(*numbers.values(), strict=True))
    depths = set(Counter(places).values())
    if len(depths) != 1 or len(set(places)) != math.prod(counts.values()):
        return files, [len(files)], rest
    if depths != {1} and rest not in counts:  # an unlabelled number runs along it
        counts[rest] = depths.pop()
    elif depths != {1} or "z" not in inner | set(counts):
        return files, [len(files)], rest
    ordered = [file for _, file in sorted(zip(places, files, strict=True), key=lambda entry: entry[0])]
    return ordered, list(counts.values()), "".join(counts)


def _irregularities(files: list[Path], letter: str) -> list[str]:
    notices = []
    if letter != "z":
        notices.append(f"Took the {len(files)} stacks for time points. Correct that with --axes (axes=).")
    numbers = [list(map(int, _NUMBER.findall(file.stem))) for file in files]
    if len(set(map(len, numbers))) > 1:
        return notices
    varying = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    if len(varying) > 1:
        notices.append(f"Several numbers change in the files' names. Stacked all, from {files[0].name!r} on.")
    gaps = [after - before for before, after in pairwise(varying[0])] if len(varying) == 1 else []
    if len(set(gaps)) > 1:
        at = gaps.index(max(gaps))
        notices.append(
            f"Slices may be missing: the numbers jump from {files[at].name!r} to {files[at + 1].name!r}."
        )
    return notices
