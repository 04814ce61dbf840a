"""What the workspace remembers of its input: positions, bad records, and which documents it has or has forgotten."""

import json
from collections.abc import Iterable
from typing import Any

from streamer.batches import Batch, Position
from streamer.cache import digest
from streamer.records import BadRecord, Document
from streamer.store.database import Database


def positions(database: Database) -> dict[str, Any]:
    return {source: json.loads(value) for source, value in database.rows("SELECT source, position FROM positions")}


def save_position(database: Database, reached: Iterable[Position], *, replaced: bool) -> None:
    if replaced:  # a finished source may hold the versions that were replaced, so it counts as unread again
        database.execute("DELETE FROM positions WHERE finished")
    for position in reached:
        if position.value is None:
            database.execute("DELETE FROM positions WHERE source = ?", (position.source,))
        else:
            values = position.source, json.dumps(position.value), position.finished
            database.execute("INSERT OR REPLACE INTO positions VALUES (?, ?, ?)", values)


def is_forgotten(database: Database, doc_id: str) -> bool:
    return bool(database.value("SELECT 1 FROM forgotten WHERE digest = ?", digest(doc_id)))


def unwanted(database: Database, batch: Batch) -> frozenset[str]:
    """The ids of the batch's documents that are stored just as they are, or forgotten."""
    return frozenset(
        document.id
        for document in batch.latest()
        if database.value("SELECT digest FROM documents WHERE id = ?", document.id) == batch.digest(document)
        or is_forgotten(database, document.id)
    )


def set_aside(database: Database, records: Iterable[BadRecord]) -> None:
    """Keep each once, however often it is sent."""
    database.executemany(
        "INSERT OR IGNORE INTO bad_records (digest, file, line, reason, raw, doc_id) VALUES (?, ?, ?, ?, ?, ?)",
        [
            (digest(each.file, each.line, each.raw), each.file, each.line, each.reason, each.raw, each.doc_id)
            for each in records
            if each.doc_id is None or not is_forgotten(database, each.doc_id)
        ],
    )


def update_gold(database: Database, documents: Iterable[Document]) -> None:
    """Take over the labels of documents that are otherwise unchanged."""
    database.executemany(
        """UPDATE mentions SET gold = ?1 WHERE document = (SELECT key FROM documents WHERE id = ?2)
           AND start = ?3 AND "end" = ?4 AND gold IS NOT ?1""",
        [(m.entity_id, each.id, m.start, m.end) for each in documents for m in each.mentions or () if m.entity_id],
    )
