"""Indexes a much changed KB again, since a large overlay would slow every batch.

The command's sender builds the new snapshot in the cache, while an ingestion goes on with the old one. The workspace
changes only when the command is applied, so an interruption leaves it as it was.
"""

import hashlib

from streamer.kb.name_trie import has_names, index_names
from streamer.kb.table import KbTable
from streamer.progress import Progress
from streamer.store.folder import Folder
from streamer.store.kb_changes import count_kb_changes, read_all_kb_changes
from streamer.workspace.commands.kb import ChangeKb, Indexed
from streamer.workspace.kb_tables import changed_kb
from streamer.workspace.loader import Loader

_LEAST_CHANGES = 1_000
_LEAST_SHARE = 0.01  # of the KB's entities


def index_if_large(folder: Folder, command: ChangeKb, progress: Progress) -> Indexed | None:
    """Build what a batch will need of the KB after `command`, unless the overlay would stay small."""
    with folder.connect() as database:
        loader = Loader(folder, database, progress)
        with database.transaction("DEFERRED"):
            before, waiting, after = loader.kb, count_kb_changes(database), database.meta.kb_command
            least = max(_LEAST_CHANGES, _LEAST_SHARE * before.size)
            changes = read_all_kb_changes(database)
        entities, retired = command.differences(changes)
        if waiting + len(entities) + len(retired) < least:
            return None
        rows = KbTable.open(before.table).rows_of(command.removed)
        if not all(changes.get(entity_id, row >= 0) for entity_id, row in zip(command.removed, rows, strict=True)):
            return None  # the writer will refuse an id that the KB lacks
        changes |= dict.fromkeys(retired) | {entity.id: entity for entity in entities}
        content = hashlib.sha256()
        for entity_id, entity in sorted(changes.items()):
            content.update(repr((entity_id, entity and entity.model_dump_json())).encode())
        indexed = Indexed(changes=content.hexdigest()[:32], after=after)
        kb = changed_kb(before.first or before, indexed.changes, lambda: changes)
        loader.snapshot_folder(kb=kb)
        if has_names(before.digest):  # only raw text needs them
            index_names(kb.table, kb.digest, progress)
    return indexed
