"""The searchable form of the NEW-KB. It is a function of the database, and is rebuilt from it at every start."""

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from streamer.kb.live import LiveIndex
from streamer.linking.chains import Evidence, Profile
from streamer.linking.identity import NEAR, NEIGHBOURS, keys_of
from streamer.linking.paper_clusterers import medoid
from streamer.settings import Settings
from streamer.store.database import Database

MOST_SPELLINGS = 12
_EVIDENCE = """SELECT chains.id, documents.id, name, short, chains.type, vector, context
               FROM chains JOIN documents ON documents.key = document"""
# The earliest chain of each of the entity's commonest names.
_BY_SPELLING = """
SELECT (SELECT chain FROM mentions WHERE entity = ?1 AND key = spellings.key ORDER BY id LIMIT 1) AS chain
FROM spellings WHERE entity = ?1 GROUP BY key ORDER BY sum(mentions) DESC, length(key) DESC, key LIMIT ?2"""
_FOUNDERS = """
SELECT DISTINCT chain FROM mentions
WHERE entity = ?1 AND batch = (SELECT min(batch) FROM mentions WHERE entity = ?1) ORDER BY chain"""


def commonest_chains(database: Database, entity_id: str, count: int) -> list[int]:
    return database.column(_BY_SPELLING, entity_id, count)


class NewKbIndex:
    def __init__(self, database: Database, settings: Settings, dimension: int) -> None:
        self._db = database
        self._settings = settings
        self._vectors = LiveIndex[str](dimension)
        self._keyed: defaultdict[str, set[str]] = defaultdict(set)
        self._chains: dict[str, frozenset[int]] = {}
        self.profiles: dict[str, Profile] = {}
        self.refresh(database.column("SELECT id FROM entities WHERE source = 'new' AND mentions"))

    def refresh(self, entity_ids: Iterable[str]) -> list[str]:
        """Read these new entities again. Returns those that are alive and whose exemplars have changed."""
        changed = {}
        for entity_id in entity_ids:
            chains = self._choose(entity_id)
            if frozenset(chains) == self._chains.get(entity_id, frozenset()):
                if len(chains) > 1:  # their order may still have changed
                    self.profiles[entity_id] = self._profile(chains)
                continue
            self._drop(entity_id)
            if chains:
                self._chains[entity_id], self.profiles[entity_id] = frozenset(chains), self._profile(chains)
            changed[entity_id] = self.profiles[entity_id].exemplars if chains else ()
            for key in _keys(changed[entity_id]):
                self._keyed[key].add(entity_id)
        self._vectors.put({entity_id: [each.vector for each in own] for entity_id, own in changed.items()})
        return [entity_id for entity_id, own in changed.items() if own]

    def neighbours(self, chains: Sequence[Evidence]) -> list[list[str]]:
        """For each chain, the new entities that share a key with it or have an exemplar near it."""
        if not chains:
            return []
        vectors = np.stack([chain.vector for chain in chains])
        if self._settings.retrieval == "dense":
            return [list(near) for near in self._vectors.search(vectors, self._settings.candidates)]
        return [
            list(dict.fromkeys([*(each for key in keys_of(chain) for each in self.called(key)), *near]))
            for chain, near in zip(chains, self._vectors.search(vectors, NEIGHBOURS, NEAR), strict=True)
        ]

    def called(self, key: str) -> list[str]:
        return heapq.nsmallest(NEIGHBOURS, self._keyed.get(key, ()))

    def _choose(self, entity_id: str) -> list[int]:
        how = self._settings.representation
        if how == "spellings":
            return commonest_chains(self._db, entity_id, MOST_SPELLINGS)
        founders = self._db.column(_FOUNDERS, entity_id)
        if how == "medoid" and len(founders) > 1:
            return [founders[medoid(np.stack([each.vector for each in self._profile(founders).exemplars]))]]
        return founders if how == "all" else founders[:1]

    def _profile(self, chains: Sequence[int]) -> Profile:
        rows = (self._db.rows(f"{_EVIDENCE} WHERE chains.id = ?", chain)[0] for chain in chains)
        return Profile(tuple(map(_evidence, rows)))

    def _drop(self, entity_id: str) -> None:
        if profile := self.profiles.pop(entity_id, None):
            del self._chains[entity_id]
            for key in _keys(profile.exemplars):
                self._keyed[key].remove(entity_id)
                if not self._keyed[key]:
                    del self._keyed[key]


def _keys(exemplars: Iterable[Evidence]) -> set[str]:
    return {key for each in exemplars for key in keys_of(each)}


def _evidence(row: sqlite3.Row) -> Evidence:
    _, doc_id, name, short, kind, vector, context = row
    return Evidence(doc_id, name, short, kind, np.frombuffer(vector, np.int8), np.frombuffer(context, np.int8))
