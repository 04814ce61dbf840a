"""The searchable form of the NEW-KB. It is a function of the database, and is rebuilt from it at every start."""

import heapq
import sqlite3
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from streamer.kb.lists import learn_centroids
from streamer.kb.live import LiveIndex
from streamer.linking.chains import Evidence, Profile
from streamer.linking.identity import NEAR, NEIGHBOURS, keys_of
from streamer.linking.paper_clusterers import medoid
from streamer.settings import Settings
from streamer.store.database import Database

MOST_SPELLINGS = 12
EXACT_UP_TO = 60_000  # vectors
_REGROUP_AT = 3  # times the vectors that the centroids were learnt for
_PROFILES_KEPT = 10_000
_EVIDENCE = """SELECT chains.id, documents.id, name, short, chains.type, vector, context
               FROM chains JOIN documents ON documents.key = document"""
# The earliest chain of each of the entity's commonest names.
_BY_SPELLING = """
SELECT (SELECT chain FROM mentions WHERE entity = ?1 AND key = spellings.key ORDER BY id LIMIT 1) AS chain
FROM spellings WHERE entity = ?1 GROUP BY key ORDER BY sum(mentions) DESC, length(key) DESC, key LIMIT ?2"""
_FOUNDERS = """
SELECT DISTINCT chain FROM mentions
WHERE entity = ?1 AND batch = (SELECT min(batch) FROM mentions WHERE entity = ?1) ORDER BY chain"""


class _Held(NamedTuple):
    chains: tuple[int, ...]
    keys: tuple[str, ...]


_NOTHING = _Held((), ())


def commonest_chains(database: Database, entity_id: str, count: int) -> list[int]:
    return database.column(_BY_SPELLING, entity_id, count)


class NewKbIndex:
    """It holds ids, keys and vectors of one byte a dimension. The rest of an entity is read when it is asked for."""

    def __init__(self, database: Database, settings: Settings, dimension: int) -> None:
        self._db = database
        self._settings = settings
        self._dimension = dimension
        self._vectors = LiveIndex(dimension)
        self._keyed: dict[str, tuple[str, ...]] = {}
        self._held: dict[str, _Held] = {}
        self._profile = lru_cache(_PROFILES_KEPT)(partial(_read_profile, database))  # a chain never changes
        self._grouping: int | None = None
        cursor = database.execute("SELECT id FROM entities WHERE source = 'new' AND mentions")
        while rows := cursor.fetchmany(_PROFILES_KEPT):
            self.refresh(row[0] for row in rows)

    def __contains__(self, entity_id: str) -> bool:
        return entity_id in self._held

    def profile(self, entity_id: str) -> Profile:
        return self._profile(self._held[entity_id].chains)

    def refresh(self, entity_ids: Iterable[str]) -> list[str]:
        """Read these new entities again. Returns those that are alive and whose exemplars have changed."""
        changed = {}
        for entity_id in entity_ids:
            chains, before = tuple(self._choose(entity_id)), self._held.get(entity_id, _NOTHING)
            if set(chains) == set(before.chains):
                if chains != before.chains:
                    self._held[entity_id] = before._replace(chains=chains)
                continue
            changed[entity_id] = self._profile(chains).exemplars
            self._hold(entity_id, _Held(chains, tuple({key for each in changed[entity_id] for key in keys_of(each)})))
        self._follow_centroids()
        self._vectors.put({entity_id: [each.vector for each in own] for entity_id, own in changed.items()})
        return [entity_id for entity_id, own in changed.items() if own]

    def keep_search_flat(self) -> None:
        """For the writer: learn new centroids if the NEW-KB has outgrown exact search, or the last ones.

        They are stored, since a restarted writer has to search just as the killed one did.
        """
        if len(self._vectors) > max(EXACT_UP_TO, _REGROUP_AT * (self._db.value("SELECT vectors FROM centroids") or 0)):
            centroids = learn_centroids(self._vectors.sample(), len(self._vectors))
            self._db.execute("DELETE FROM centroids")
            self._db.insert("centroids", vectors=len(self._vectors), centroids=centroids.tobytes())
            self._follow_centroids()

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
            return [founders[medoid(np.stack([each.vector for each in self._profile(tuple(founders)).exemplars]))]]
        return founders if how == "all" else founders[:1]

    def _hold(self, entity_id: str, held: _Held) -> None:
        for key in self._held.pop(entity_id, _NOTHING).keys:
            if others := tuple(each for each in self._keyed.pop(key) if each != entity_id):
                self._keyed[key] = others
        if held.chains:
            self._held[entity_id] = held
        for key in held.keys:
            self._keyed[key] = (*self._keyed.get(key, ()), entity_id)

    def _follow_centroids(self) -> None:
        if (grouping := self._db.value("SELECT number FROM centroids")) not in (None, self._grouping):
            stored = np.frombuffer(self._db.value("SELECT centroids FROM centroids"), np.int8)
            self._vectors.regroup(stored.reshape(-1, self._dimension))
            self._grouping = grouping


def _read_profile(database: Database, chains: tuple[int, ...]) -> Profile:
    rows = (database.rows(f"{_EVIDENCE} WHERE chains.id = ?", chain)[0] for chain in chains)
    return Profile(tuple(map(_evidence, rows)))


def _evidence(row: sqlite3.Row) -> Evidence:
    _, doc_id, name, short, kind, vector, context = row
    return Evidence(doc_id, name, short, kind, np.frombuffer(vector, np.int8), np.frombuffer(context, np.int8))
