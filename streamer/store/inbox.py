"""The durable queue through which everyone but the writer changes a workspace."""

from dataclasses import dataclass

from streamer.store.database import Database, now
from streamer.store.folder import Folder

POSTED = "posted"  # the table of posted documents, and their source's name among the positions
_COLUMNS = {
    "commands": '"by" TEXT NOT NULL, time TEXT NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL',
    POSTED: "arrived REAL NOT NULL, size INTEGER NOT NULL, doc_id TEXT, bad INTEGER NOT NULL, body TEXT NOT NULL",
}


def posted_position(main: Database) -> int:
    """The number of the last posted record that a batch has committed."""
    return int(main.value("SELECT position FROM positions WHERE source = ?", POSTED) or 0)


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
            for table, used in (("commands", main.get("inbox_position", 0)), (POSTED, posted_position(main))):
                columns = f"id INTEGER PRIMARY KEY AUTOINCREMENT, {_COLUMNS[table]}"
                database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
                # A restored inbox is older than its workspace, and must not give out a number that counts as applied.
                if used > (database.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0):
                    with database.transaction():
                        database.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
                        database.insert("sqlite_sequence", name=table, seq=used)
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
