"""Reads how the names that the KB detector looks for differ from those of the KB's snapshot."""

from collections.abc import Callable, Iterator

from streamer.detection.kb_names import ENTITIES, NameChanges
from streamer.kb.name_trie import ListedName
from streamer.kb.snapshot import Snapshot
from streamer.records import Entity
from streamer.store.database import Database
from streamer.store.kb_changes import KbChange, read_kb_changes, read_retired
from streamer.store.versions import Setup

_VOUCHED = """SELECT DISTINCT m.text, entity, coalesce(nullif(e.type, ''), m.type)
              FROM mentions m INDEXED BY mentions_pinned JOIN entities e ON e.id = entity
              WHERE m.pinned IS NOT NULL AND vouched"""


def names_version(database: Database) -> tuple[int, ...]:
    """Return a value that changes whenever `read_name_changes` may: by a command, or with a corrected document."""
    decided = "SELECT count(*), coalesce(max(id), 0) FROM mentions INDEXED BY mentions_pinned WHERE pinned IS NOT NULL"
    return database.meta.inbox_position, *database.rows(decided)[0]


def read_name_changes(database: Database, setup: Setup, snapshot: Callable[[], Snapshot]) -> NameChanges:
    """Read the changed entities, the spellings that people have vouched for, and those that `fit` has learnt."""
    changes = {change.id: change for change in read_kb_changes(database)}
    added = [change.entity for change in changes.values() if change.entity]
    learnt = {ListedName(text, entity_id, kind, "learnt") for text, entity_id, kind in database.rows(_VOUCHED)}
    if setup.settings.learn_spellings:
        learnt.update(_fitted(database, setup.linker, changes, snapshot))
    named = ENTITIES.dump_json(added, include={"__all__": {"id", "title", "aliases", "type"}})
    return NameChanges(named, frozenset(changes), frozenset(learnt))


def _fitted(
    database: Database, linker: int, changes: dict[str, KbChange], snapshot: Callable[[], Snapshot]
) -> Iterator[ListedName]:
    retired = read_retired(database)

    def current(entity_id: str) -> Entity | None:
        if entity_id in retired:
            return current(successor) if (successor := retired[entity_id]) else None
        if change := changes.get(entity_id):
            return change.entity
        entry = snapshot().find(entity_id)
        return entry.entity if entry else None

    for entity_id, text in database.rows("SELECT DISTINCT entity, text FROM learnt WHERE linker = ?", linker):
        if entity := current(entity_id):
            yield ListedName(text, entity.id, entity.type or None, "learnt")
