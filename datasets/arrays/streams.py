"""A run of bytes in a file, compressed or not, that is read without holding the file open."""

import bz2
import gzip
import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_MAGIC = {b"\x1f\x8b": "gzip", b"BZh": "bzip2"}
_BUFFER = 1 << 18


@dataclass(frozen=True)
class ByteStream:
    """The bytes from `start` on in a file.

    `compression` is None, gzip, bzip2, zlib, or zip with its `member`.
    """

    path: Path
    compression: str | None = None
    start: int = 0
    member: str = ""

    @classmethod
    def of(cls, path: Path) -> "ByteStream":
        """Returns the stream of a whole file, which is decompressed if it begins as gzip or bzip2 does."""
        with path.open("rb") as file:
            head = file.read(3)
        return cls(
            path.absolute(), next((name for magic, name in _MAGIC.items() if head.startswith(magic)), None)
        )

    def open(self) -> io.BufferedIOBase:
        """Returns a binary file that gives the decompressed bytes."""
        file = io.BufferedReader(_ReopeningFile(self.path, self.start), _BUFFER)
        match self.compression:
            case "gzip":
                return gzip.GzipFile(fileobj=file)
            case "bzip2":
                return bz2.BZ2File(file)
            case "zlib":
                return io.BufferedReader(_ZlibFile(file), _BUFFER)
            case "zip":
                return cast(zipfile.ZipExtFile, zipfile.ZipFile(file).open(self.member))
        return file

    def length(self, enough: int) -> int:
        """Returns the number of bytes.

        Compressed ones are counted only until there are more than `enough`.
        """
        with self.open() as file:
            if self.compression is None:
                return int(file.seek(0, io.SEEK_END))
            count = 0
            while count <= enough and (data := file.read(_BUFFER)):
                count += len(data)
            return count


class _ReopeningFile(io.RawIOBase):
    """A file that is opened anew for each read, so that no descriptor is held in between."""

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

    def readinto(self, buffer: "WriteableBuffer") -> int:
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._start + self._position)
            count = file.readinto(buffer) or 0
        self._position += count
        return count


class _ZlibFile(io.RawIOBase):
    """Decompresses a bare zlib stream, for which Python has no file class as it has for gzip and bzip2."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file, self._inflater = file, zlib.decompressobj(zlib.MAX_WBITS | 32)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target, compressed = memoryview(buffer), self._inflater.unconsumed_tail
        while not self._inflater.eof:
            if data := self._inflater.decompress(compressed, len(target)):
                target[: len(data)] = data
                return len(data)
            compressed = self._file.read(_BUFFER)
            if not compressed and not self._inflater.eof:
                raise EOFError
        return 0
