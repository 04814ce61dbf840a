"""The table that a workspace's snapshot is built from: its first KB, or that with the changes that were indexed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamer.errors import StaleRevision
from streamer.files.cache import cached, digest
from streamer.kb.table import TABLE, KbTable
from streamer.records import Entity
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.kb_changes import read_indexed_changes
from streamer.vectors import Indices

Changes = Mapping[str, Entity | None]  # None for an id that is retired

_KEPT = "kept.npy"


@dataclass(frozen=True)
class IndexedKb:
    """A KB's table. One with changes lies in the cache, and begins with the unchanged rows of the `first` KB."""

    table: Path
    digest: str
    size: int
    first: "IndexedKb | None" = None

    def kept_rows(self) -> Indices:
        """Read which rows of `first` it begins with."""
        return np.asarray(np.load(self.table.with_name(_KEPT)))


def indexed_kb(folder: Folder, database: Database, changes_digest: str) -> IndexedKb:
    """Return the KB that the snapshot holds, given the workspace's `meta.indexed_changes`."""
    first = IndexedKb(folder.kb, database.meta.snapshot_kb, len(KbTable.open(folder.kb)))

    def read_changes() -> Changes:
        changes = read_indexed_changes(database)
        if database.meta.indexed_changes != changes_digest:
            raise StaleRevision("the KB was indexed again while it was being read")
        return changes

    return changed_kb(first, changes_digest, read_changes) if changes_digest else first


def changed_kb(first: IndexedKb, changes_digest: str, read_changes: Callable[[], Changes]) -> IndexedKb:
    """Return the first KB with changes. They are read only if the cache lacks that table."""

    def build(draft: Path) -> None:
        changes = dict(sorted(read_changes().items()))
        np.save(draft / _KEPT, KbTable.open(first.table).write_changed(changes, draft))

    key = digest(first.digest, changes_digest)
    table = cached(f"kbs/{key}", build) / TABLE
    return IndexedKb(table, key, len(KbTable.open(table)), first)
