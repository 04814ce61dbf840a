"""`kb add`, `kb remove` and `kb sync` as their caller sees them.

Each returns how many mentions `moved`, and the pairs of a new and a background entity that were `held` apart because
a person had decided about them. With `dry_run`, nothing changes.
"""

import logging
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from streamer.errors import StaleRevision
from streamer.kb.entry import Entry
from streamer.kb.table import TABLE, KbTable, table_digest
from streamer.progress import Progress, silent
from streamer.records import Entity
from streamer.store.folder import Folder
from streamer.store.pending import read_unfinished
from streamer.workspace.client import Client, send
from streamer.workspace.commands import read_command
from streamer.workspace.commands.kb import ChangeKb, Encoded, FollowKbChange
from streamer.workspace.kb_reindexing import index_if_large
from streamer.workspace.kb_release import compare
from streamer.workspace.loader import Loader

logger = logging.getLogger(__name__)

_ENCODED_AT_ONCE = 256  # entities


def add_entities(
    folder: Folder, entities: Sequence[Entity], *, dry_run: bool = False, progress: Progress = silent
) -> dict[str, Any]:
    """Add entities, or replace those that the KB has."""
    return _change(folder, ChangeKb(entities=list(entities), removed=[], preview=dry_run), progress)


def remove_entities(
    folder: Folder, ids: Sequence[str], *, dry_run: bool = False, progress: Progress = silent
) -> dict[str, Any]:
    return _change(folder, ChangeKb(entities=[], removed=list(ids), preview=dry_run), progress)


def sync_kb(folder: Folder, release: Path, *, dry_run: bool = False, progress: Progress = silent) -> dict[str, Any]:
    """Move to a release from `parse_kb`. The result also has the ids `added`, `updated`, `replaced`, `removed`."""
    with folder.connect() as database, database.transaction("DEFERRED"):
        found = compare(folder, database, KbTable.open(release / TABLE))
    entities, retired = found.added + found.updated + found.unchanged_heirs, found.removed + found.replaced
    command = ChangeKb(entities=entities, removed=retired, release=table_digest(release), preview=dry_run)
    return _change(folder, command, progress) | {
        "added": [entity.id for entity in found.added],
        "updated": [entity.id for entity in found.updated],
        "replaced": found.replaced,
        "removed": found.removed,
    }


def _change(folder: Folder, command: ChangeKb, progress: Progress) -> dict[str, Any]:
    if not command.preview and (number := _interrupted(folder, command)):
        logger.warning("This change was begun before, as command %d. Going on with it.", number)
        with closing(Client(folder, progress)) as client:
            return client.finish(number)
    while True:
        command.indexed = index_if_large(folder, command, progress)
        if command.entities and not command.indexed:
            command.encoded = _encode(folder, command.entities, progress)
        with suppress(StaleRevision):  # another change came first, and the index lacks it
            return send(folder, command, progress=progress)


def _interrupted(folder: Folder, command: ChangeKb) -> int | None:
    """Find the rest of an earlier run of the same command, if no other KB change has come since."""
    with folder.connect() as database, database.transaction("DEFERRED"):
        rests = [(queued.id, read_command(queued)) for queued in read_unfinished(database)]
        latest = database.meta.kb_command
    same = [number for number, rest in rests if isinstance(rest, FollowKbChange) and rest.request == command.request()]
    return latest if latest in same else None


def _encode(folder: Folder, entities: Sequence[Entity], progress: Progress) -> Encoded:
    with folder.connect() as database:
        loader = Loader(folder, database, progress)
        encoder = loader.encoder_folder
        vectors: list[bytes] = []
        for start in range(0, len(entities), _ENCODED_AT_ONCE):
            entries = Entry.encode(entities[start : start + _ENCODED_AT_ONCE], loader.embedder_of(encoder).embed)
            vectors += (entry.stored_vectors for entry in entries)
            if len(entities) > _ENCODED_AT_ONCE:
                progress("Encoding entities", len(vectors), len(entities))
        return Encoded(encoder=encoder.name, vectors=vectors)
