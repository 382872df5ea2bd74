"""A run of bytes in a file, packed or not, that is read without holding the file open."""

import bz2
import gzip
import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_MAGIC = {b"\x1f\x8b": "gzip", b"BZh": "bzip2"}
_BUFFER = 1 << 18


@dataclass(frozen=True)
class Stream:
    """What begins `start` bytes into a file. `packing` is gzip, bzip2, zlib, or zip with its `member`."""

    path: Path
    packing: str | None = None
    start: int = 0
    member: str = ""

    @classmethod
    def of(cls, path: Path) -> "Stream":
        """A whole file, unpacked if it begins as a packed one does."""
        with path.open("rb") as file:
            head = file.read(3)
        return cls(
            path.absolute(), next((name for magic, name in _MAGIC.items() if head.startswith(magic)), None)
        )

    def open(self) -> Any:
        file = io.BufferedReader(_Reopening(self.path, self.start), _BUFFER)
        match self.packing:
            case "gzip":
                return gzip.GzipFile(fileobj=file)
            case "bzip2":
                return bz2.BZ2File(file)
            case "zlib":
                return io.BufferedReader(_Inflating(file), _BUFFER)
            case "zip":
                return zipfile.ZipFile(file).open(self.member)
        return file

    def length(self, enough: int) -> int:
        """Packed bytes are counted by unpacking them, until there are more than `enough`."""
        with self.open() as file:
            if self.packing is None:
                return int(file.seek(0, io.SEEK_END))
            count = 0
            while count <= enough and (data := file.read(_BUFFER)):
                count += len(data)
            return count


class _Reopening(io.RawIOBase):
    def __init__(self, path: Path, start: int) -> None:
        self._path, self._start, self._position = path, start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset += self._path.stat().st_size - self._start
        self._position = offset + (self._position if whence == io.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._start + self._position)
            count = file.readinto(buffer) or 0
        self._position += count
        return count


class _Inflating(io.RawIOBase):
    """Python has files for gzip and bzip2, but none for a bare zlib stream."""

    def __init__(self, file: Any) -> None:
        self._file, self._inflater = file, zlib.decompressobj(zlib.MAX_WBITS | 32)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        packed = self._inflater.unconsumed_tail
        while not self._inflater.eof:
            if data := self._inflater.decompress(packed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
            packed = self._file.read(_BUFFER)
            if not packed and not self._inflater.eof:
                raise EOFError
        return 0
