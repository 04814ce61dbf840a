"""Connections to a workspace's SQLite files."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

_BUSY_SECONDS = 60


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


AMONG = "IN (SELECT value FROM json_each(?))"


def as_list(values: Iterable[object]) -> str:
    """Any number of values as one parameter, for AMONG."""
    return json.dumps(list(values))


class Database:
    """One connection, for one thread at a time."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.execute = connection.execute
        self.executemany = connection.executemany

    @classmethod
    def connect(cls, path: Path | str, *, write: bool = False) -> Self:
        connection = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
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
        """The first column of the first row, or None."""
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

    def get(self, key: str, default: Any = None) -> Any:
        """A value of the `meta` table."""
        stored = self.value("SELECT value FROM meta WHERE key = ?", key)
        return default if stored is None else json.loads(stored)

    def put(self, key: str, value: object) -> None:
        self.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    def empty_log(self) -> bool:
        """Cut the write-ahead log to nothing. False if a reader still needs its old pages."""
        self.execute("PRAGMA busy_timeout=1000")
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.execute(f"PRAGMA busy_timeout={_BUSY_SECONDS * 1000}")
