"""TIFF stacks, by tifffile: plain, ImageJ's and OME's."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray

from volkit.datasets import choosing, faults, limits
from volkit.datasets.arrays.lazy import LazyArray, Spans, slices
from volkit.datasets.arrays.raw_array import RawArray
from volkit.datasets.arrays.streams import Stream
from volkit.datasets.formats import signatures, tiff_metadata
from volkit.datasets.scan import Level, Scan
from volkit.errors import FileError, MissingFileError

# tifffile logs these, and goes on with fewer pages or with zeros.
_LOSSES = re.compile(
    r"invalid (page )?offset|corrupted (tag list|file)|circular|series (is missing|expected \d+ frames)"
    r"|is missing \d+ pages|failed to re(ad \d+ bytes|shape)|segments, got|missing (data|ByteCounts)"
    r"|incorrect Strip|no pages|incompletely|shaped series|OME series raised"
    r"|TiffTag (270|28[23]) .*invalid value offset"  # the description and the resolution
)


@contextmanager
def strictly(path: Path) -> Iterator[None]:
    log, records = logging.getLogger("tifffile"), BufferingHandler(1 << 30)
    log.addHandler(records)
    try:
        yield
    except (ValueError, ImportError) as error:
        if "imagecodecs" in str(error):
            faults.require_extra("imagecodecs", f"The compression of {path}")
        raise
    finally:
        log.removeHandler(records)
    messages = [record.getMessage() for record in records.buffer]
    for message in messages:
        if lost := re.search(r"OME series failed to read '(.*?)', raised", message):
            raise MissingFileError(f"{path} takes its voxels from {lost[1]}, which is missing or damaged.")
    if message := next(filter(_LOSSES.search, messages), ""):
        raise FileError(f"{path} is truncated or damaged: {re.sub(r'<[^>]*> *', '', message)[:200]}")


def read(path: Path, wanted: str | None) -> Scan:
    if signatures.kind_of(signatures.head_of(Stream(path)), path) == "ome":
        path = _first_of_set(path)
    with strictly(path), tifffile.TiffFile(path) as file:
        holder = _holder_of_metadata(path, file)
        if not holder and not _is_appended(file):
            return _scan(path, file, {}, wanted)
    flags: dict[str, Any] = {} if holder else {"is_shaped": False}
    if holder and holder.suffix.lower() in (".tif", ".tiff"):
        path = holder
    elif holder:
        # tifffile would take the companion's own UUID for that of the file at hand.
        flags["omexml"] = re.sub(
            r"""(<(?:\w+:)?OME\s[^>]*?)UUID=["'][^"']*["']""", r"\1", holder.read_text("utf-8-sig")
        ).strip()
    with strictly(path), tifffile.TiffFile(path, **flags) as file:
        return _scan(path, file, flags, wanted)


def _first_of_set(companion: Path) -> Path:
    names = (each.get("FileName") for each in ElementTree.parse(companion).iterfind(".//{*}UUID"))
    if (name := next(filter(None, names), None)) is None:
        raise FileError(f"{companion} is OME-XML that names no TIFF file.")
    return faults.source_file(companion, companion.parent / name)


def _holder_of_metadata(path: Path, file: Any) -> Path | None:
    """Of an OME set whose other files hold only voxels."""
    if not file.is_ome or "BinaryOnly" not in file.ome_metadata:
        return None
    pointer = ElementTree.fromstring(file.ome_metadata).find("{*}BinaryOnly")
    return (
        None if pointer is None else faults.source_file(path, path.parent / pointer.get("MetadataFile", ""))
    )


def _is_appended(file: Any) -> bool:
    """Slices that were written one by one each describe themselves as a whole image."""
    series = file.series if file.is_shaped else []
    return len(series) > 1 and all(len(each) == 1 and each.shape == series[0].shape for each in series)


def _scan(path: Path, file: Any, flags: dict[str, Any], wanted: str | None) -> Scan:
    if not file.series:
        raise faults.truncated(path)
    by_name = {str(number): series for number, series in enumerate(file.series)}
    stacks = {name: each.shape for name, each in by_name.items() if choosing.could_be_volume(each.shape, "u")}
    titles = {series.name: name for name, series in by_name.items()}
    names = choosing.ranked(stacks) or ["0"]
    name, others = choosing.pick(path, names if wanted is None else list(by_name), titles.get(wanted, wanted))
    series = by_name[name]
    full, *coarser = (_array(path, flags, (int(name), at), level) for at, level in enumerate(series.levels))
    scan = Scan("TIFF", full, [], name, alternatives=others)
    scan.levels = [Level(data) for data in coarser if len(data.shape) == len(full.shape)]
    tiff_metadata.describe(scan, file, int(name))
    return scan


def _array(path: Path, flags: dict[str, Any], place: tuple[int, int], series: Any) -> LazyArray:
    if series.dataoffset is not None and not series.is_multifile:
        dtype = series.dtype.newbyteorder(series.parent.byteorder)
        return RawArray(
            Stream(Path(series.keyframe.parent.filehandle.path)), series.dataoffset, series.shape, dtype
        )
    return _Pages(path, flags, place, series)


class _Pages(LazyArray):
    """Its leading axes count pages, and the rest lie within one."""

    def __init__(self, path: Path, flags: dict[str, Any], place: tuple[int, int], series: Any) -> None:
        shape = series.shape
        fitting = [at for at in range(len(shape)) if math.prod(shape[at:]) == series.keyframe.size]
        if not fitting or math.prod(shape[: fitting[0]]) != len(series):
            raise FileError(f"{path} is truncated or damaged: its {len(series)} pages do not make {shape}.")
        limits.check_parts(path, len(series))
        self._leading = fitting[0]
        super().__init__(shape, series.dtype, (*[1] * self._leading, *shape[self._leading :]))
        self._path, self._flags, self._place, self._stamp = path.absolute(), flags, place, faults.stamp(path)
        self._pages: list[Any] = []  # found at the first read, and kept with their files closed

    def _found(self) -> list[Any]:
        if faults.stamp(self._path) != self._stamp:
            raise faults.changed(self._path)
        if not self._pages:
            with strictly(self._path), tifffile.TiffFile(self._path, **self._flags) as file:
                pages = list(file.series[self._place[0]].levels[self._place[1]])
            self._pages = pages
        return self._pages

    def read(self, spans: Spans) -> NDArray[Any]:
        pages, result = self._found(), np.empty(tuple(map(len, spans)), self.dtype)
        counts, page_shape = self.shape[: self._leading], self.shape[self._leading :]
        for place, index in zip(
            np.ndindex(result.shape[: len(counts)]), product(*spans[: len(counts)]), strict=True
        ):
            page = pages[np.ravel_multi_index(index, counts) if counts else 0]
            result[place] = _decoded(self._path, page).reshape(page_shape)[slices(spans[len(counts) :])]
        return result

    def files(self) -> set[Path]:
        return {
            self._path,
            *(Path(page.parent.filehandle.path) for page in self._found() if page is not None),
        }


def _decoded(path: Path, page: Any) -> NDArray[Any]:
    if page is None:
        raise FileError(f"{path} lacks some of its planes.")
    handles = {page.parent.filehandle, page.keyframe.parent.filehandle}
    try:
        for handle in handles:
            handle.open()
        if max(np.add(page.dataoffsets, page.databytecounts)) > page.parent.filehandle.size:
            raise faults.truncated(Path(page.parent.filehandle.path))
        with strictly(path):
            return np.asarray(page.asarray(maxworkers=1))
    finally:
        for handle in handles:
            handle.close()
