"""The durable queue through which everyone but the writer changes a workspace."""

from dataclasses import dataclass

from streamer.store.database import Database, now
from streamer.store.folder import Folder

_SCHEMA = """
CREATE TABLE IF NOT EXISTS commands (
    id INTEGER PRIMARY KEY AUTOINCREMENT, "by" TEXT NOT NULL, time TEXT NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL
)"""


@dataclass(frozen=True)
class Letter:
    """A command as it waits: who sent it and when, its kind, and its fields as JSON."""

    id: int
    by: str
    time: str
    kind: str
    body: str


class Inbox:
    """It has a file of its own, so that sending never waits for a batch."""

    def __init__(self, database: Database) -> None:
        self.database = database

    @classmethod
    def open(cls, folder: Folder) -> "Inbox":
        with folder.lock("create"), folder.connect() as main:
            database = Database.connect(folder.inbox, write=True)
            if not database.value("SELECT 1 FROM sqlite_master WHERE name = 'commands'"):
                with database.transaction():
                    database.execute(_SCHEMA)
                    # A workspace restored without its inbox must not number a command as one already applied.
                    database.insert("sqlite_sequence", name="commands", seq=main.get("inbox_position", 0))
        return cls(database)

    def close(self) -> None:
        self.database.close()

    def send(self, kind: str, body: str, by: str) -> int:
        """Durable once it returns. The number finds the outcome."""
        return self.database.insert("commands", by=by, time=now(), kind=kind, body=body)

    def next_after(self, position: int) -> Letter | None:
        rows = self.database.rows("SELECT * FROM commands WHERE id > ? ORDER BY id LIMIT 1", position)
        return Letter(**rows[0]) if rows else None

    def discard(self, position: int) -> None:
        """Drop the commands that have been applied."""
        self.database.execute("DELETE FROM commands WHERE id <= ?", (position,))
