"""Looks entities of the background KB up by id, without its index or the encoder."""

from functools import cached_property

from streamer.kb.table import KbTable
from streamer.records import Entity
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.kb_changes import find_kb_change, read_all_kb_changes


class KbLookup:
    """The KB that a workspace began with, under the changes that were made to it. It opens on first use."""

    def __init__(self, folder: Folder, database: Database) -> None:
        self._folder = folder
        self._db = database

    def find(self, entity_id: str) -> Entity | None:
        """Return the entity that has this id now."""
        if change := find_kb_change(self._db, entity_id):
            return change.entity
        return self._table[self._rows[entity_id]] if entity_id in self._rows else None

    def count(self) -> int:
        """Count the entities that the KB has now."""
        changes = read_all_kb_changes(self._db)
        replaced = int((self._table.rows_of(list(changes)) >= 0).sum())
        return len(self._table) - replaced + sum(entity is not None for entity in changes.values())

    @cached_property
    def _table(self) -> KbTable:
        return KbTable.open(self._folder.kb)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {entity_id: row for row, entity_id in enumerate(self._table.ids())}
