"""Stores how the background KB has changed: updated and retired entities, and learnt aliases.

`kb_indexed` has the changes that the snapshot includes, and `kb_changes` the later ones, which are the overlay.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from streamer.records import Entity
from streamer.store.database import Database
from streamer.store.intake import is_forgotten

_ALL = """SELECT id, entity, replaced_by FROM kb_changes
          UNION ALL SELECT id, entity, replaced_by FROM kb_indexed WHERE id NOT IN (SELECT id FROM kb_changes)"""


class KbChange(NamedTuple):
    """An entity that was added or updated, with its vectors; or, without `entity`, an id that is retired."""

    id: str
    entity: Entity | None
    replaced_by: str | None
    vectors: bytes


def save_kb_changes(
    database: Database, retired: Mapping[str, str | None], entities: Iterable[tuple[Entity, bytes]]
) -> None:
    """Retire ids, each with its successor or None, and then store entities with their vectors."""
    query = "INSERT OR REPLACE INTO kb_changes (id, entity, replaced_by, vectors) VALUES (?, ?, ?, ?)"
    database.executemany(query, [(old, None, successor, None) for old, successor in retired.items()])
    database.executemany(query, [(entity.id, entity.model_dump_json(), None, vectors) for entity, vectors in entities])


def read_kb_changes(database: Database) -> Iterator[KbChange]:
    """Read the changes since the snapshot."""
    return _read(database, "SELECT id, entity, replaced_by, vectors FROM kb_changes")


def read_indexed_changes(database: Database) -> dict[str, Entity | None]:
    """Read the changed entities that the snapshot includes, by id. A retired id has None."""
    return _entities(database, "kb_indexed")


def read_all_kb_changes(database: Database) -> dict[str, Entity | None]:
    """Read the entities in which the KB differs from the one that was first given, by id. A retired id has None."""
    return _entities(database, f"({_ALL})")


def find_kb_change(database: Database, entity_id: str) -> KbChange | None:
    """Read the latest change of one id, without vectors."""
    return next(_read(database, f"SELECT id, entity, replaced_by, NULL FROM ({_ALL}) WHERE id = ?", entity_id), None)


def read_retired(database: Database) -> dict[str, str | None]:
    """Map each id that a change has retired to its successor, or to None."""
    return dict(map(tuple, database.rows(f"SELECT id, replaced_by FROM ({_ALL}) WHERE entity IS NULL ORDER BY id")))


def count_kb_changes(database: Database) -> int:
    """Count the changes since the snapshot."""
    return int(database.value("SELECT count(*) FROM kb_changes"))


def mark_indexed(database: Database, changes_digest: str) -> None:
    """Record that the snapshot includes every change, which empties the overlay."""
    columns = "id, entity, replaced_by"
    database.execute(f"INSERT OR REPLACE INTO kb_indexed ({columns}) SELECT {columns} FROM kb_changes")
    database.execute("DELETE FROM kb_changes")
    database.meta.indexed_changes = changes_digest


def _entities(database: Database, table: str) -> dict[str, Entity | None]:
    changes = _read(database, f"SELECT id, entity, replaced_by, NULL FROM {table}")
    return {change.id: change.entity for change in changes}


def _read(database: Database, query: str, *values: object) -> Iterator[KbChange]:
    for entity_id, entity, replaced_by, vectors in database.rows(f"{query} ORDER BY id", *values):
        yield KbChange(entity_id, entity and Entity.model_validate_json(entity), replaced_by, vectors or b"")


def add_learnt_alias(database: Database, linker: int, entity_id: str, text: str, doc_id: str, vector: bytes) -> None:
    """Store an alias that this version of the linker learnt, unless its document has been forgotten."""
    if not is_forgotten(database, doc_id):
        database.insert("learnt", linker=linker, entity=entity_id, text=text, doc_id=doc_id, vector=vector)
