"""Sources that end: finished files, and records that a program hands over."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from streamer.batches import Batch, Position
from streamer.cache import digest, file_digest
from streamer.errors import InputError
from streamer.readers import ReadOptions, find_files, read_documents
from streamer.records import BadRecord, Document

Record = Document | BadRecord

_BATCH_CHARACTERS = 4_000_000  # closes a batch of very long documents early


class Tray:
    """The records of a batch that is still open: `size` documents, and the bad records that lay between them."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._characters = 0
        self._documents: list[Document] = []
        self._bad: list[BadRecord] = []
        self.arrived: list[float] = []
        self.positions: dict[str, Position] = {}

    @property
    def is_full(self) -> bool:
        return len(self._documents) >= self._size or self._characters >= _BATCH_CHARACTERS

    def add(self, record: Record, arrived: float) -> None:
        self.arrived.append(arrived)
        if isinstance(record, Document):
            self._documents.append(record)
            self._characters += len(record.text)
        else:
            self._bad.append(record)
            self._characters += len(record.raw) + 1000

    def batch(self, *, detect: bool, already_read: int = 0) -> Batch:
        positions = tuple(self.positions.values())
        return Batch(tuple(self._documents), tuple(self._bad), positions, detect, already_read, tuple(self.arrived))


def cut(records: Iterable[Record], size: int) -> Iterator[Tray]:
    tray = Tray(size)
    for record in records:
        tray.add(record, time.time())
        if tray.is_full:
            yield tray
            tray = Tray(size)
    if tray.arrived:
        yield tray


class RecordSource:
    """It keeps no position: on a second run, documents are skipped by their content."""

    def __init__(self, records: Iterable[Record], *, detect: bool) -> None:
        self._records = records
        self._detect = detect

    def batches(self, positions: Mapping[str, Any], size: int) -> Iterator[Batch]:
        return (tray.batch(detect=self._detect) for tray in cut(self._records, size))


class FileSource:
    """Its position counts records, and holds for these files with this very content.

    Of a document's versions it gives the last alone. Otherwise reading a folder again would replace the stored one by
    an older one and back, and lose what people decided in between.
    """

    def __init__(self, inputs: Sequence[Path], options: ReadOptions, *, detect: bool) -> None:
        self._files = find_files(inputs)
        self._options = options
        self._detect = detect

    def survey(self) -> int:
        """Refuse input of which nothing is usable. Returns the number of records."""
        count, usable, _ = self._census
        if not usable:
            if not isinstance(first := next(self._records(), None), BadRecord):
                raise InputError("the input holds no documents")
            more = f" (and {count - 1} more)" if count > 1 else ""
            raise InputError(f"no record of the input is usable: {first.file}, line {first.line}: {first.reason}{more}")
        return count

    @cached_property
    def _census(self) -> tuple[int, int, frozenset[int]]:
        """How many records and documents there are, and the places of the versions that a later one replaces."""
        with closing(sqlite3.connect("")) as scratch:  # a nameless database spills to disk
            scratch.execute("CREATE TABLE records (place INTEGER PRIMARY KEY, id TEXT)")
            ids = (digest(each.id) if isinstance(each, Document) else None for each in self._records())
            scratch.executemany("INSERT INTO records VALUES (?, ?)", enumerate(ids))
            count, usable = scratch.execute("SELECT count(*), count(id) FROM records").fetchone()
            query = "SELECT place FROM records WHERE id NOT NULL EXCEPT SELECT max(place) FROM records GROUP BY id"
            return count, usable, frozenset(place for (place,) in scratch.execute(query))

    def batches(self, positions: Mapping[str, Any], size: int) -> Iterator[Batch]:
        contents = [(file.name, _content(file.path)) for file in self._files]
        name = f"files:{digest(contents, self._options.model_dump(mode='json'), self._detect)}"
        done, outdated = positions.get(name, 0), self._census[2]
        already_read = done + len(outdated)
        current = (record for place, record in enumerate(self._records()) if place not in outdated)
        trays = cut(islice(current, done, None), size)
        tray = next(trays, Tray(size))
        for following in chain(trays, [None]):
            done += len(tray.arrived)
            tray.positions[name] = Position(name, done, finished=following is None)
            yield tray.batch(detect=self._detect, already_read=already_read)
            tray, already_read = following or tray, 0

    def _records(self) -> Iterator[Record]:
        return (record for file in self._files for record in read_documents(file, self._options))


def _content(path: Path) -> str | None:
    try:
        return file_digest(path)
    except OSError:
        return None  # the reader sets it aside, with the reason
