"""The searchable form of the NEW-KB. It is a function of the database, and is rebuilt from it at every start."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streamer.kb.lists import learn_centroids
from streamer.kb.live import LiveIndex
from streamer.linking.evidence import Evidence, Exemplars
from streamer.linking.identity import NEAR, NEIGHBOURS, is_worth_comparing
from streamer.linking.paper.clusterers import medoid
from streamer.newkb.chains import StoredChains
from streamer.settings import Settings
from streamer.store.database import Database
from streamer.store.entities import replace_centroids

MOST_SPELLINGS = 12
EXACT_UP_TO = 8_000  # vectors
_REGROUP_AT = 3  # times the vectors that the centroids were learnt for
_READ_TOGETHER = 1_000  # entities, at the start
_MOST_NAMESAKES = 200  # of one key, that a chain is compared with
# The earliest chain of each of the entity's commonest names.
_BY_SPELLING = """
SELECT (
    SELECT chain FROM mentions WHERE entity = ?1 AND key = s.key AND synonym = s.synonym ORDER BY id LIMIT 1
) FROM spellings s WHERE entity = ?1 GROUP BY key, synonym
ORDER BY sum(mentions) DESC, length(key) + length(synonym) + (synonym != '') DESC, key, synonym LIMIT ?2"""
_FOUNDERS = """
SELECT DISTINCT chain FROM mentions
WHERE entity = ?1 AND batch = (SELECT min(batch) FROM mentions WHERE entity = ?1) ORDER BY chain"""


class _Indexed(NamedTuple):
    """What the index keeps of an entity: its exemplars' chains, the keys of their names, and all keys that find it."""

    chains: tuple[int, ...]
    names: tuple[str, ...]
    keys: tuple[str, ...]


_NOTHING = _Indexed((), (), ())


def commonest_chains(database: Database, entity_id: str, count: int) -> list[int]:
    """Return one chain for each of an entity's `count` commonest names, the commonest first."""
    return database.column(_BY_SPELLING, entity_id, count)


class NewKbIndex:
    """Finds new entities by key and by vector. It holds ids, keys and int8 vectors, and reads the rest on demand."""

    def __init__(self, database: Database, chains: StoredChains, settings: Settings, dimension: int) -> None:
        self._chains = chains
        self._db = database
        self._settings = settings
        self._dimension = dimension
        self._vectors = LiveIndex(dimension)
        self._keyed: dict[str, tuple[str, ...]] = {}
        self._indexed: dict[str, _Indexed] = {}
        self._grouping: int | None = None
        cursor = database.execute("SELECT id FROM entities WHERE source = 'new' AND mentions")
        while rows := cursor.fetchmany(_READ_TOGETHER):
            self.refresh(row[0] for row in rows)

    def __contains__(self, entity_id: str) -> bool:
        return entity_id in self._indexed

    def exemplars(self, entity_id: str) -> Exemplars:
        return self._exemplars(self._indexed[entity_id].chains)

    def refresh(self, entity_ids: Iterable[str]) -> list[str]:
        """Read these new entities again. Returns those that are alive and whose exemplars have changed."""
        return self.put({entity_id: tuple(self._choose(entity_id)) for entity_id in entity_ids})

    def put(self, chosen: Mapping[str, tuple[int, ...]]) -> list[str]:
        """Give new entities these chains as their exemplars. Returns what `refresh` does."""
        changed = {}
        for entity_id, chains in chosen.items():
            before = self._indexed.get(entity_id, _NOTHING)
            if set(chains) == set(before.chains):
                if chains != before.chains:
                    self._indexed[entity_id] = before._replace(chains=chains)
                continue
            exemplars = changed[entity_id] = self._exemplars(chains)
            keys = {key for exemplar in exemplars for key in exemplar.lookups}
            self._remember(entity_id, _Indexed(chains, tuple(own.key.name for own in exemplars), tuple(keys)))
        self._follow_centroids()
        self._vectors.put(
            {entity_id: [exemplar.vector for exemplar in exemplars] for entity_id, exemplars in changed.items()}
        )
        return [entity_id for entity_id, exemplars in changed.items() if exemplars]

    def keep_search_flat(self) -> None:
        """Learn new centroids if the NEW-KB has outgrown exact search, or the last centroids. Only the writer may.

        They are stored, since a restarted writer has to search just as the killed one did.
        """
        if len(self._vectors) > max(EXACT_UP_TO, _REGROUP_AT * (self._db.value("SELECT vectors FROM centroids") or 0)):
            centroids = learn_centroids(self._vectors.sample(), len(self._vectors))
            replace_centroids(self._db, centroids.tobytes(), len(self._vectors))
            self._follow_centroids()

    def neighbours(self, chains: Sequence[Evidence]) -> list[list[str]]:
        """Find, for each chain, the new entities that share a key with it or have an exemplar near it."""
        if not chains:
            return []
        vectors = np.stack([chain.vector for chain in chains])
        if self._settings.retrieval == "dense":
            return [list(near) for near in self._vectors.search(vectors, self._settings.candidates)]
        found = []
        for chain, near in zip(chains, self._vectors.search(vectors, NEIGHBOURS, NEAR), strict=True):
            alike = [other for other in near if is_worth_comparing(chain, self._indexed[other].names, near[other])]
            own, *others = chain.lookups or [""]
            keyed = [named for key in others for named in heapq.nsmallest(NEIGHBOURS, self._keyed.get(key, ()))]
            bearers = self._keyed.get(own, ())
            # Among many namesakes, `Namesakes` chooses by their profiles.
            crowd = frozenset(bearers if len(bearers) > NEIGHBOURS else ())
            found.append([other for other in dict.fromkeys([*sorted(bearers), *keyed, *alike]) if other not in crowd])
        return found

    def called(self, key: str) -> list[str]:
        """Return the new entities that have this key, oldest first; of very many, the oldest and the newest."""
        ordered = sorted(self._keyed.get(key, ()), key=lambda entity_id: (len(entity_id), entity_id))
        half = _MOST_NAMESAKES // 2
        return ordered if len(ordered) <= _MOST_NAMESAKES else ordered[:half] + ordered[-half:]

    def count_called(self, key: str) -> int:
        return len(self._keyed.get(key, ()))

    def _exemplars(self, chains: Iterable[int]) -> Exemplars:
        return tuple([self._chains[chain] for chain in chains])

    def _choose(self, entity_id: str) -> list[int]:
        how = self._settings.representation
        if how == "spellings":
            return commonest_chains(self._db, entity_id, MOST_SPELLINGS)
        founders = self._db.column(_FOUNDERS, entity_id)
        if how == "medoid" and len(founders) > 1:
            return [founders[medoid(np.stack([exemplar.vector for exemplar in self._exemplars(tuple(founders))]))]]
        return founders if how == "all" else founders[:1]

    def _remember(self, entity_id: str, indexed: _Indexed) -> None:
        for key in self._indexed.pop(entity_id, _NOTHING).keys:
            if others := tuple(other for other in self._keyed.pop(key) if other != entity_id):
                self._keyed[key] = others
        if indexed.chains:
            self._indexed[entity_id] = indexed
        for key in indexed.keys:
            self._keyed[key] = (*self._keyed.get(key, ()), entity_id)

    def _follow_centroids(self) -> None:
        if (grouping := self._db.value("SELECT number FROM centroids")) not in (None, self._grouping):
            stored = np.frombuffer(self._db.value("SELECT centroids FROM centroids"), np.int8)
            self._vectors.regroup(stored.reshape(-1, self._dimension))
            self._grouping = grouping
