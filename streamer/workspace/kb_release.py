"""Compares a new release of the KB with the one that a workspace has."""

from dataclasses import dataclass

import numpy as np

from streamer.kb.table import KbTable
from streamer.records import Entity
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.kb_changes import read_all_kb_changes


@dataclass(frozen=True)
class Difference:
    """What a release changes. An id that it drops is `replaced` if another entity takes it over."""

    added: list[Entity]
    updated: list[Entity]
    replaced: list[str]
    removed: list[str]
    unchanged_heirs: list[Entity]  # those that take over an id which had been added back


def compare(folder: Folder, database: Database, release: KbTable) -> Difference:
    """Compare column by column, so that only the entities that may differ are read."""
    first, changes = KbTable.open(folder.kb), read_all_kb_changes(database)
    in_first, in_release = first.rows_of(release), release.rows_of(list(changes))
    added, updated = [], []
    for row in np.union1d(release.rows_unlike(first, in_first), in_release[in_release >= 0]).tolist():
        entity = release[row]
        current = changes.get(entity.id, first[int(in_first[row])] if in_first[row] >= 0 else None)
        if current is None:
            added.append(entity)
        elif vars(current) != vars(entity):
            updated.append(entity)
    dropped = first.ids_at(np.flatnonzero(release.rows_of(first) < 0).tolist())
    gone = [entity_id for entity_id in dropped if entity_id not in changes]
    gone += [entity.id for entity, row in zip(changes.values(), in_release, strict=True) if entity and row < 0]
    heirs = release.heirs()
    replaced, removed = [old for old in gone if old in heirs], [old for old in gone if old not in heirs]
    unchanged = sorted({heirs[old] for old in replaced} - {entity.id for entity in (*added, *updated)})
    return Difference(added, updated, replaced, removed, [release[row] for row in release.rows_of(unchanged).tolist()])
