"""Connections to a workspace's SQLite files."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from streamer.store.meta import Meta
from streamer.store.record_codes import record_codes
from streamer.text.search_words import document_codes, name_endings

AMONG = "IN (SELECT value FROM json_each(?))"  # tests membership in a parameter that `as_list` made
DAY = "date(substr(d.time || '-01-01', 1, 10))"  # of the document `d`, as schema.sql counts it
_BUSY_SECONDS = 60
_MOST_ROWS = 64  # in one statement; a power of 4
_STATEMENTS_KEPT = 512


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def as_list(values: Iterable[object]) -> str:
    """Pack any number of values into one SQL parameter, for AMONG."""
    return json.dumps(list(values))


def _open(name: Path | str, *, uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(
        name, _BUSY_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=_STATEMENTS_KEPT, uri=uri
    )


def _open_to_read(path: Path) -> sqlite3.Connection:
    """Open a file also where the reader may not make the shared index of its write-ahead log.

    That index is missing only while no process has the file open, so such a reader does without locks.
    """
    path = path.resolve()
    if os.access(path.parent, os.W_OK, effective_ids=True) or Path(f"{path}-shm").exists():
        return _open(path)
    if not Path(f"{path}-wal").exists():
        return _open(f"{path.as_uri()}?immutable=1", uri=True)
    connection = _open(f"{path.as_uri()}?mode=ro&vfs=unix-none", uri=True)
    connection.execute("PRAGMA locking_mode=EXCLUSIVE")  # keeps the index in memory
    return connection


class Database:
    """One connection to an SQLite file. Only one thread may use it at a time."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.execute = connection.execute
        self.executemany = connection.executemany
        self.meta = Meta(connection)

    @classmethod
    def connect(cls, path: Path | str, *, write: bool = False) -> Self:
        connection = _open(path) if write or isinstance(path, str) else _open_to_read(path)
        connection.row_factory = sqlite3.Row
        # For migrations and their stand-ins.
        connection.create_function("document_codes", 2, lambda *document: as_list(document_codes(*document)))
        connection.create_function("name_endings", 1, lambda name: as_list(name_endings(name)))
        connection.create_function("record_codes", 1, lambda raw: as_list(record_codes(raw)))
        pragmas = ["journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"]
        for pragma in pragmas if write else ["query_only=ON"]:
            connection.execute(f"PRAGMA {pragma}")
        return cls(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        self.execute(f"BEGIN {mode}")
        try:
            yield
            self.execute("COMMIT")
        finally:
            if self.connection.in_transaction:
                self.execute("ROLLBACK")

    def value(self, query: str, *parameters: object) -> Any:
        """Return the first column of the first row, or None."""
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.execute(query, parameters)]

    def rows(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        return self.execute(query, parameters).fetchall()

    def insert(self, table: str, **values: object) -> int:
        """Add a row and return its number."""
        columns, marks = ", ".join(f'"{name}"' for name in values), ", ".join("?" * len(values))
        return self.execute(f"INSERT INTO {table} ({columns}) VALUES ({marks})", [*values.values()]).lastrowid or 0

    def insert_many(
        self, table: str, columns: Sequence[str], rows: Sequence[Sequence[object]], ending: str = ""
    ) -> None:
        """Add rows, many with each statement: SQLite copies every page that a statement changes, to undo it."""
        names, marks = ", ".join(f'"{name}"' for name in columns), f"({', '.join('?' * len(columns))})"
        done, size = 0, _MOST_ROWS
        while done < len(rows):
            while size > len(rows) - done:
                size //= 4  # few sizes, so that each statement is compiled once
            values = [value for row in rows[done : done + size] for value in row]
            self.execute(f"INSERT INTO {table} ({names}) VALUES {', '.join([marks] * size)} {ending}", values)
            done += size

    def next_id(self, table: str) -> int:
        """Return the number that the next row of a table with AUTOINCREMENT gets."""
        return 1 + int(self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0)

    def empty_log(self, wait: float) -> bool:
        """Cut the write-ahead log to nothing. Returns False if a reader still needs it after `wait` seconds."""
        self.execute(f"PRAGMA busy_timeout={round(wait * 1000)}")
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.execute(f"PRAGMA busy_timeout={_BUSY_SECONDS * 1000}")
