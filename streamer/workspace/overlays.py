"""Reads how a workspace's background KB differs from its snapshot, as the contents of an overlay."""

from hashlib import blake2b

import numpy as np

from streamer.linking.features.learnt import Spelling
from streamer.linking.overlay import OverlayContents
from streamer.store.database import Database
from streamer.store.kb_changes import read_kb_changes
from streamer.store.versions import Setup

_LEARNT = """SELECT entity, text, count(*), min(vector) FROM learnt WHERE linker = ? AND ?
             GROUP BY entity, text ORDER BY entity, text"""


def overlay_version(database: Database) -> tuple[object, ...]:
    """Return a value that changes whenever `read_overlay` may: with each command, and each step of a long one."""
    return database.meta.inbox_position, *map(tuple, database.rows("SELECT id, task, done FROM unfinished"))


def read_overlay(database: Database, setup: Setup) -> OverlayContents:
    """Read the changes to the KB, and the aliases that the linker in `setup` has learnt."""
    changes = list(read_kb_changes(database))
    added = [(change.entity, change.vectors) for change in changes if change.entity]
    retired = {change.id: change.replaced_by for change in changes if not change.entity}
    learnt = [tuple(row) for row in database.rows(_LEARNT, setup.linker, setup.settings.learn_spellings)]
    spellings = [Spelling(entity, text, count, np.frombuffer(blob, np.int8)) for entity, text, count, blob in learnt]
    digest = blake2b(repr((retired, [row[:3] for row in learnt])).encode())
    for entity, vectors in added:
        digest.update(entity.model_dump_json().encode() + vectors)
    return OverlayContents(added, retired, spellings, digest.hexdigest())
