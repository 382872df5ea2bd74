"""The level cache: what has been computed from a scan stays in the user's cache folder until it changes."""

import hashlib
import io
import os
from functools import cached_property
from pathlib import Path

import numpy as np

from volkit.datasets.volume import Volume
from volkit.datasets.volume_internals import cache_key_of, files_behind
from volkit.opencl.programs.disk_cache import DiskCache, key
from volkit.rendering.volumes.budget import checked_bytes

# The names of the arrays, and the keys under which they are stored, are a part of the format.
Arrays = dict[str, np.ndarray]

_FORMAT = "1"  # entries of another format are never found, and age out
_DEFAULT_SIZE = "8G"
_SLACK = 1 / 16  # the share of a disk cache that may be written before old entries are evicted


def _disk_cache(is_detail: bool) -> DiskCache:
    """Returns the disk cache for details, or that for overviews.

    They are apart since details come and go, and must not push out the overviews, each of which took a whole
    pass over its scan.
    """
    size = checked_bytes("VOLKIT_LEVEL_CACHE", os.environ.get("VOLKIT_LEVEL_CACHE") or _DEFAULT_SIZE)
    return DiskCache("details" if is_detail else "overviews", int(size / 2 * (1 - _SLACK)))


class LevelCache:
    """Stores arrays for one volume, each under the repr of a key.

    It keeps nothing for a volume that volkit has not opened itself, since it could not see that change.
    """

    def __init__(self, volume: Volume) -> None:
        self._volume, self._bytes_since_tidying = volume, 0

    @cached_property
    def _prefix(self) -> str | None:
        """The start of the entries' names, from the files, their state, and the voxels taken from them.

        Entries for an earlier state of the same files are removed.
        """
        if (
            not (files := sorted(files_behind(self._volume)))
            or (origin := cache_key_of(self._volume)) is None
        ):
            return None
        family, state = key(*map(ascii, files))[:16], _state_of(files)[:16]
        for is_detail in (False, True):
            _disk_cache(is_detail).evict(
                lambda name: name.startswith(family) and not name.startswith(family + state)
            )
        return family + state + hashlib.sha256(origin).hexdigest()[:16]

    def _name(self, what: object) -> str | None:
        return self._prefix and self._prefix + key(_FORMAT, repr(what))[:24]

    def load(self, what: object, is_detail: bool = False) -> Arrays | None:
        name, disk = self._name(what), _disk_cache(is_detail)
        if not name or (content := disk.load(name)) is None:
            return None
        disk.touch(name)
        with np.load(io.BytesIO(content)) as stored:
            return dict(stored)

    def store(self, what: object, arrays: Arrays, is_detail: bool = False) -> None:
        disk = _disk_cache(is_detail)
        if not (name := self._name(what)) or sum(each.nbytes for each in arrays.values()) > disk.max_bytes:
            return
        np.savez(content := io.BytesIO(), **arrays)  # type: ignore[arg-type]
        self._bytes_since_tidying += content.tell()
        tidies = self._bytes_since_tidying > disk.max_bytes * _SLACK
        disk.store(name, content.getvalue(), tidies)
        self._bytes_since_tidying *= not tidies


def _state_of(places: list[Path]) -> str:
    """Returns a digest of the sizes and times of these files, and of all files in these folders."""
    digest = hashlib.sha256()
    for place in places:
        for file in sorted(place.rglob("*")) if place.is_dir() else [place]:
            status = file.stat() if file.exists() else None
            digest.update(
                ascii((file, status and (status.st_size, status.st_mtime_ns, status.st_ctime_ns))).encode()
            )
    return digest.hexdigest()
