"""The bytes of a file, gzipped or not."""

import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from streamer.readers import limits

READ_ERRORS = (OSError, EOFError, zlib.error)
_HEAD = 2**17


class _Gunzip(io.RawIOBase):
    """Unpacks a piece at a time, so that the records before a break or a limit are still read."""

    def __init__(self, packed: IO[bytes]) -> None:
        self._packed = packed
        self._gzip = gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._gzip.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        size = self._gzip.readinto1(buffer)
        limits.check_unpacked(self._gzip.tell(), self._packed.tell())
        return size


def unpacked(file: io.BufferedReader) -> io.BufferedReader:
    """The file itself, unless it is gzipped."""
    return io.BufferedReader(_Gunzip(file)) if file.peek(2).startswith(b"\x1f\x8b") else file


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    with path.open("rb") as file:
        yield unpacked(file)


@contextmanager
def open_seekable(path: Path) -> Iterator[IO[bytes]]:
    """Parquet and Excel keep their index at the end, so a gzipped one is unpacked to disk."""
    with path.open("rb") as file:
        if (stream := unpacked(file)) is file:
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            yield copy


def read_head(path: Path) -> bytes:
    """The first bytes, as far as they can be read. A break is reported when reading reaches it."""
    with open_bytes(path) as stream:
        head = stream.read1(_HEAD)
        with suppress(*READ_ERRORS):
            while len(head) < _HEAD and (piece := stream.read1(_HEAD)):
                head += piece
    return head


def read_failure(error: Exception) -> str:
    if isinstance(error, limits.UnpackLimitError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"the file cannot be read ({error.strerror}); check its path and permissions"
    return f"the file is damaged or cut short from here on ({error}); copy, export or unpack it again"
