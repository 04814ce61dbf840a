"""Reads stored chains as evidence, and keeps the latest in memory."""

import numpy as np
from cachetools import LRUCache

from streamer.linking.evidence import Evidence
from streamer.store.database import Database
from streamer.text.clues import Clues

_KEPT = 5_000
_EVIDENCE = """SELECT documents.id, name, short, chains.type, vector, context, clues, definition,
                      (SELECT min(start) FROM mentions WHERE chain = chains.id)
               FROM chains JOIN documents ON documents.key = chains.document JOIN passages ON passages.id = passage
               WHERE chains.id = ?"""


def read_evidence(database: Database, chain: int) -> Evidence:
    doc_id, name, short, kind, vector, context, clues, definition, place = database.rows(_EVIDENCE, chain)[0]
    defined = np.frombuffer(definition, np.int8) if definition else None
    vectors = np.frombuffer(vector, np.int8), np.frombuffer(context, np.int8)
    return Evidence(doc_id, name, short, kind, *vectors, Clues.unpacked(clues), defined, place or 0)


class StoredChains:
    """A database's chains by their numbers. A chain never changes, so those that were last used are kept."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._kept: LRUCache[int, Evidence] = LRUCache(_KEPT)

    def __getitem__(self, chain: int) -> Evidence:
        if (evidence := self._kept.get(chain)) is None:
            evidence = self._kept[chain] = read_evidence(self._db, chain)
        return evidence

    def keep(self, chain: int, evidence: Evidence) -> None:
        """Keep a chain that has just been stored, so that it need not be read back."""
        self._kept[chain] = evidence
