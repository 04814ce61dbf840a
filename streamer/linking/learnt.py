"""Spellings of background entities that labelled documents have shown."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Indel

from streamer.kb.live import LiveIndex
from streamer.kb.snapshot import Snapshot
from streamer.linking.chains import Evidence
from streamer.linking.likeness import left_over, share
from streamer.names import Name, name_of
from streamer.vectors import Floats, Vectors, cosines

LEARNT = (
    "learnt_share",
    "learnt_count",
    "learnt_short",
    "learnt_cosine",
    "learnt_second_cosine",
    "learnt_edit",
    "learnt_words",
    "learnt_names",
    "prior",
)
_NEAR = 0.6
_HITS = 5


@dataclass(frozen=True, slots=True, eq=False)
class Spelling:
    """A name by which so many `documents` called a background entity."""

    entity_id: str
    text: str
    documents: int
    vector: Vectors


@dataclass(frozen=True, slots=True)
class _Spellings:
    """Of one entity, one for each key."""

    keys: list[str]
    words: frozenset[str]
    vectors: Vectors
    documents: int

    @classmethod
    def of(cls, spellings: Sequence[Spelling]) -> "_Spellings":
        vectors = {name_of(each.text).key: each.vector for each in spellings}
        words = frozenset(word for each in spellings for word in name_of(each.text).words)
        return cls(list(vectors), words, np.stack(list(vectors.values())), sum(each.documents for each in spellings))


class LearntNames:
    def __init__(self, spellings: Sequence[Spelling], snapshot: Snapshot) -> None:
        self._lexicon = snapshot.lexicon
        self._uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
        by_entity: defaultdict[str, list[Spelling]] = defaultdict(list)
        for spelling in spellings:
            by_entity[spelling.entity_id].append(spelling)
            self._uses[name_of(spelling.text).key][spelling.entity_id] += spelling.documents
        self._entities = {entity_id: _Spellings.of(own) for entity_id, own in by_entity.items()}
        self._index = LiveIndex(snapshot.dimension)
        self._index.put({entity_id: own.vectors for entity_id, own in self._entities.items()})

    def search(self, chains: Sequence[Evidence]) -> list[list[str]]:
        """For each chain, the entities that were called by its name or by a near one."""
        near = self._index.search(np.stack([chain.vector for chain in chains]), _HITS, _NEAR)
        return [[*self._called(c.name), *self._called(c.short), *own] for c, own in zip(chains, near, strict=True)]

    def features(self, chain: Evidence, ids: Sequence[str]) -> Floats:
        """(ids, LEARNT). All are unknown while nothing has been learnt; the share, while this name has not."""
        features = np.full((len(ids), len(LEARNT)), 0 if self._entities else np.nan, dtype=np.float32)
        uses, short = self._called(chain.name), self._called(chain.short)
        for at, entity_id in enumerate(ids):
            if own := self._entities.get(entity_id):
                features[at, 1:] = (
                    uses[entity_id],
                    short[entity_id],
                    *self._compare(name_of(chain.name), chain.vector, own),
                )
        features[:, 0] = features[:, 1] / uses.total() if uses else np.nan
        return features

    def _called(self, text: str) -> Counter[str]:
        return self._uses.get(name_of(text).key) or Counter()

    def _compare(self, name: Name, vector: Vectors, own: _Spellings) -> tuple[float, ...]:
        nearest = sorted([0, *cosines(own.vectors, vector).tolist()])
        return (
            nearest[-1],
            nearest[-2],
            max(Indel.normalized_similarity(name.key, key) for key in own.keys),
            1 - share(left_over(name.words, own.words), name.words, self._lexicon),
            len(own.keys),
            own.documents,
        )
