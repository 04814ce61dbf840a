"""Sources that end: finished files, and records that a program hands over."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
_COUNTED_BYTES = 20_000_000  # larger input is not read twice just to give the progress bar an end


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
    """Its position counts records, and holds for these files with this very content."""

    def __init__(self, inputs: Sequence[Path], options: ReadOptions, *, detect: bool) -> None:
        self._files = find_files(inputs)
        self._options = options
        self._detect = detect

    def survey(self) -> int | None:
        """Refuse input of which nothing is usable. Returns the number of records, if that is quick to find."""
        records = self._records()
        first, count = None, 0
        for count, record in enumerate(records, 1):  # noqa: B007
            if isinstance(record, Document):
                break
            first = first or record
        else:
            if first is None:
                raise InputError("the input holds no documents")
            more = f" (and {count - 1} more)" if count > 1 else ""
            raise InputError(f"no record of the input is usable: {first.file}, line {first.line}: {first.reason}{more}")
        if sum(file.path.stat().st_size for file in self._files if file.path.is_file()) > _COUNTED_BYTES:
            return None
        return count + sum(1 for _ in records)

    def batches(self, positions: Mapping[str, Any], size: int) -> Iterator[Batch]:
        contents = [(file.name, _content(file.path)) for file in self._files]
        name = f"files:{digest(contents, self._options.model_dump(mode='json'), self._detect)}"
        done = already_read = positions.get(name, 0)
        trays = cut(islice(self._records(), done, None), size)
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
