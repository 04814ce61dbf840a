"""A file or a folder that is still being written to, rotated or filled."""

import logging
import math
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import Any

from streamer.batches import Position
from streamer.cache import digest
from streamer.errors import InputError
from streamer.readers import InputFile, ReadOptions, find_files, parse_document, read_documents
from streamer.readers.unpacking import READ_ERRORS, read_failure, unpacked
from streamer.records import BadRecord
from streamer.sources import tailing
from streamer.sources.lines import CHUNK
from streamer.sources.live import Arrival, Arrivals

logger = logging.getLogger(__name__)

_SCAN_SECONDS = 0.25
_SCAN_SHARE = 0.1  # of the time, at most: a large folder is scanned less often
_SETTLED_SECONDS = 2  # without a write, before a file that can only be read whole counts as finished
_CLOSED_SECONDS = 600  # without a write, before half a line counts as a bad record
_RETRY_SECONDS = 60  # before a file that could not be read is tried again
_KEPT_SECONDS = 60  # the position of a file that has gone, for its rotated copy to take over
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")


class FollowedFeed:
    """JSON Lines files are read as they grow. Any other is read once it has settled, and again if it changes."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        find_files([path], [])  # refuses what is missing or is no input
        self._path = path
        self._is_folder = path.is_dir()
        self._options = options
        self._prefix = f"follow:{digest(InputFile.from_path(path.resolve()).name)}:"
        self._positions: dict[str, Any] = {}
        self._sources: dict[str, str] = {}  # by file name: where its position is kept
        self._finished: dict[str, list[int]] = {}  # by file name: its stamp when it was read to the end
        self._gone: dict[str, float] = {}
        self._retries: dict[str, float] = {}
        self._line_size = 1000.0
        self._trouble = ""

    def backlog(self) -> int:
        """Estimated from the unread bytes."""
        unread = 0
        for file, stat in self._list():
            if self._finished.get(file.name) != _stamp(stat):
                offset = self._positions.get(self._sources.get(file.name, ""), {}).get("offset", 0)
                unread += stat.st_size - offset if offset <= stat.st_size else stat.st_size
        return math.ceil(unread / self._line_size)

    def arrivals(self, positions: Mapping[str, Any]) -> Arrivals:
        self._positions = {source: value for source, value in positions.items() if source.startswith(self._prefix)}
        while True:
            began = time.monotonic()
            files = self._list()
            pause = max(_SCAN_SECONDS, (time.monotonic() - began) / _SCAN_SHARE)
            unvisited = False
            for file, stat in files:
                if self._finished.get(file.name) != _stamp(stat):
                    yield from self._read(file, stat)
                    unvisited |= file.name not in self._sources
            if not (self._trouble or unvisited):
                yield from self._drop_gone({file.name for file, _ in files}, began)
            yield None
            while time.monotonic() < began + pause:
                yield None

    def _list(self) -> list[tuple[InputFile, os.stat_result]]:
        """Oldest first, so that a rotated file is finished before its successor is begun."""
        skipped: list[OSError] = []
        try:
            files = find_files([self._path], skipped) if self._is_folder else self._family()
            trouble = "; ".join(map(str, skipped))
        except (InputError, OSError) as error:
            files, trouble = [], str(error)
        if trouble not in ("", self._trouble):
            logger.warning("Cannot follow all of %s for now: %s", self._path, trouble)
        self._trouble, found = trouble, []
        for file in files:
            with suppress(OSError):
                if (stat := file.path.stat()).st_size and not file.name.endswith(_UNFINISHED):
                    found.append((file, stat))
        return sorted(found, key=lambda each: (each[1].st_mtime_ns, tailing.family_of(each[0].name) == each[0].name))

    def _family(self) -> list[InputFile]:
        name, siblings = self._path.name, sorted(self._path.parent.iterdir())
        return [InputFile.from_path(each) for each in siblings if name in (each.name, tailing.family_of(each.name))]

    def _read(self, file: InputFile, stat: os.stat_result) -> Arrivals:
        quiet = abs(time.time() - stat.st_mtime)
        if time.monotonic() < self._retries.get(file.name, 0):
            return
        try:
            with file.path.open("rb") as raw, unpacked(raw) as stream:
                if os.fstat(raw.fileno()).st_ino != stat.st_ino:
                    return  # rotated since the scan
                if (packed := stream is not raw) and quiet < _SETTLED_SECONDS:
                    return
                first_line = stream.readline(CHUNK)
                if tailing.has_lines(file.name, first_line, self._options):
                    yield from self._read_lines(file, stat, stream, first_line, quiet, packed=packed)
                elif quiet >= _SETTLED_SECONDS:
                    yield from self._read_whole(file, stat)
        except FileNotFoundError:
            return
        except READ_ERRORS as error:
            source = self._sources.setdefault(file.name, self._source_of(file))
            unreadable = BadRecord(file.name, 1, read_failure(error), "")
            yield Arrival(unreadable, Position(source, self._positions.get(source)))
            if isinstance(error, OSError) and error.errno:  # the system's, which may pass; else the content's
                self._retries[file.name] = time.monotonic() + _RETRY_SECONDS
            else:
                self._finished[file.name] = _stamp(stat)

    def _read_lines(
        self, file: InputFile, stat: os.stat_result, stream: BufferedIOBase, first: bytes, quiet: float, *, packed: bool
    ) -> Arrivals:
        cursor, seen = tailing.start_of(file.name, first), time.time()
        source = self._sources[file.name] = f"{self._prefix}{stat.st_ino}:{cursor['head']}"
        known = [self._positions[source]] if source in self._positions else self._relatives(cursor)
        cursor = next((each for each in known if tailing.fits(stream, each)), cursor)
        if cursor["offset"] and source not in self._positions:
            yield Arrival(None, self._move(source, cursor))
        for number, line, after in tailing.lines_after(stream, cursor, closed=packed or quiet > _CLOSED_SECONDS):
            cursor = after
            self._line_size += (len(line) - self._line_size) / 100
            record = None if line.isspace() else parse_document(line, file.name, number, self._options)
            yield Arrival(record, self._move(source, cursor), seen)
            if not packed and cursor["offset"] >= stat.st_size:
                break  # a busy file must not keep the others waiting
        if packed or cursor["offset"] == stat.st_size:
            self._finished[file.name] = _stamp(stat)

    def _relatives(self, start: tailing.Cursor) -> list[Any]:
        """The cursors of the files that this one may be a copy of, furthest first."""
        same = (each for each in self._positions.values() if each.get("head") == start["head"])
        return sorted((each for each in same if each["family"] == start["family"]), key=lambda each: -each["offset"])

    def _read_whole(self, file: InputFile, stat: os.stat_result) -> Arrivals:
        source = self._sources[file.name] = self._source_of(file)
        version, before, seen = [stat.st_size, stat.st_mtime_ns], self._positions.get(source, {}), time.time()
        done = before["records"] if before.get("version") == version else 0
        if done is not None:
            for count, record in enumerate(islice(read_documents(file, self._options), done, None), done + 1):
                yield Arrival(record, self._move(source, {"version": version, "records": count}), seen)
            yield Arrival(None, self._move(source, {"version": version, "records": None}))
        self._finished[file.name] = _stamp(stat)

    def _drop_gone(self, names: set[str], scanned: float) -> Arrivals:
        """So that neither memory nor the workspace grows with the files that have come and gone."""
        self._sources = {name: source for name, source in self._sources.items() if name in names}
        self._finished = {name: stamp for name, stamp in self._finished.items() if name in names}
        self._retries = {name: due for name, due in self._retries.items() if name in names}
        self._gone = {each: self._gone.get(each, scanned) for each in self._positions.keys() - self._sources.values()}
        for source in [each for each, since in self._gone.items() if scanned >= since + _KEPT_SECONDS]:
            del self._positions[source]
            yield Arrival(None, Position(source, None))

    def _source_of(self, file: InputFile) -> str:
        """Not by its name as it is: that may be the id of a document, which `forget` has to erase."""
        return f"{self._prefix}{digest(file.name)}"

    def _move(self, source: str, value: object) -> Position:
        self._positions[source] = value
        return Position(source, value)


def _stamp(stat: os.stat_result) -> list[int]:
    return [stat.st_ino, stat.st_size, stat.st_mtime_ns]
