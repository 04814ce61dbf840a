"""What has changed in the background KB since its snapshot: added and removed entities, and learnt spellings."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from rapidfuzz.distance import Indel

from streamer.kb.entry import Entry
from streamer.kb.live import LiveIndex
from streamer.kb.snapshot import Snapshot
from streamer.linking.chains import Analysis, Candidates, Chain
from streamer.linking.matching import DocumentMatcher, match_names
from streamer.names import Name, name_of
from streamer.settings import Settings
from streamer.vectors import Floats, Vectors, cosines

LEARNT = ("learnt_count", "learnt_share", "learnt_cosine", "learnt_edit", "learnt_short", "prior")
_LEARNT_NEAR = 0.6
_LEARNT_HITS = 5


@dataclass(frozen=True, slots=True, eq=False)
class Spelling:
    """A name by which `documents` labelled documents called a background entity."""

    entity_id: str
    text: str
    documents: int
    vector: Vectors


class Overlay:
    """Immutable. `retired` maps an id that is gone to the one that replaces it, or to None."""

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        added: Iterable[Entry] = (),
        retired: Mapping[str, str | None] | None = None,
        spellings: Iterable[Spelling] = (),
    ) -> None:
        self.snapshot = snapshot
        self.settings = settings
        self.added = {entry.entity.id: entry for entry in added}
        self.retired = retired or {}
        self._named: defaultdict[str, list[str]] = defaultdict(list)
        for entity_id, entry in sorted(self.added.items()):
            for key in {entry.bare.key, *(name.key for name in entry.names)}:
                self._named[key].append(entity_id)
        self._uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
        learnt: defaultdict[str, list[Spelling]] = defaultdict(list)
        for spelling in spellings:
            if found := self.find(spelling.entity_id):
                learnt[found.entity.id].append(spelling)
                self._uses[name_of(spelling.text).key][found.entity.id] += spelling.documents
        self._learnt = {entity_id: _Learnt.of(own) for entity_id, own in learnt.items()}
        self._added_index, self._learnt_index = (
            LiveIndex[str](snapshot.dimension),
            LiveIndex[str](snapshot.dimension),
        )
        by_entity = settings.retrieval == "dense"
        self._added_index.put({k: [e.vector] if by_entity else e.name_vectors for k, e in self.added.items()})
        self._learnt_index.put({entity_id: own.vectors for entity_id, own in self._learnt.items()})

    def find(self, entity_id: str) -> Entry | None:
        """The background entity that this id, current or retired, stands for now."""
        while entity_id in self.retired:
            if (successor := self.retired[entity_id]) is None:
                return None
            entity_id = successor
        if entity_id in self.added:
            return self.added[entity_id]
        entry = self.snapshot.find(entity_id)
        return self.find(entry.entity.id) if entry and entry.entity.id != entity_id else entry

    def is_current(self, entity_id: str) -> bool:
        entry = self.find(entity_id)
        return entry is not None and entry.entity.id == entity_id

    def extend(self, analyses: Sequence[Analysis]) -> list[Analysis]:
        """Bring the candidates from the snapshot up to date, and append the LEARNT features."""
        offers = iter(self._offers([chain for analysis in analyses for chain in analysis.chains]))
        extended = []
        for analysis in analyses:
            matcher = DocumentMatcher(analysis.text, self.snapshot)
            pairs = zip(analysis.chains, analysis.candidates, strict=True)
            candidates = tuple(self._extend(chain, own, next(offers), matcher) for chain, own in pairs)
            extended.append(replace(analysis, candidates=candidates))
        return extended

    def _offers(self, chains: Sequence[Chain]) -> list[list[str]]:
        if not chains or not (self.added or self._learnt):
            return [[] for _ in chains]
        vectors = np.stack([chain.evidence.vector for chain in chains])
        added = self._added_index.search(vectors, self.settings.candidates)
        learnt = self._learnt_index.search(vectors, _LEARNT_HITS, _LEARNT_NEAR)
        offers = []
        for chain, near_added, near_learnt in zip(chains, added, learnt, strict=True):
            keys = [name_of(text).key for text in (chain.evidence.name, chain.evidence.short) if text]
            exact = [each for key in keys for each in (*self._named.get(key, ()), *self._uses.get(key, ()))]
            offers.append(list(dict.fromkeys([*exact, *near_added, *near_learnt])))
        return offers

    def _extend(self, chain: Chain, found: Candidates, offers: Collection[str], matcher: DocumentMatcher) -> Candidates:
        kept = [at for at, each in enumerate(found.ids) if each not in self.retired and each not in self.added]
        ids, titles = [found.ids[at] for at in kept], [found.titles[at] for at in kept]
        features = found.features[kept]
        name = name_of(chain.evidence.name)
        if entries := [entry for each in offers if each not in ids and (entry := self.find(each))]:
            by_name = match_names(name, chain.evidence.vector, entries, self.snapshot.lexicon)
            more = matcher.candidates(chain, entries, by_name)
            ids, titles, features = (
                [*ids, *more.ids],
                [*titles, *more.titles],
                np.vstack([features, more.features]),
            )
        return Candidates(tuple(ids), tuple(titles), np.hstack([features, self._learnt_features(chain, name, ids)]))

    def _learnt_features(self, chain: Chain, name: Name, ids: Sequence[str]) -> Floats:
        features = np.full((len(ids), len(LEARNT)), 0 if self._learnt else np.nan, dtype=np.float32)
        uses = self._uses.get(name.key, Counter())
        short = self._uses.get(name_of(chain.evidence.short).key, Counter())
        total = uses.total()
        if not total:
            features[:, LEARNT.index("learnt_share")] = np.nan
        for at, entity_id in enumerate(ids):
            if own := self._learnt.get(entity_id):
                features[at] = (
                    uses[entity_id],
                    uses[entity_id] / total if total else np.nan,
                    cosines(own.vectors, chain.evidence.vector).max(),
                    max(Indel.normalized_similarity(name.key, key) for key in own.keys),
                    short[entity_id],
                    own.documents,
                )
        return features


@dataclass(frozen=True, slots=True)
class _Learnt:
    keys: list[str]
    vectors: Vectors
    documents: int

    @classmethod
    def of(cls, spellings: Sequence[Spelling]) -> "_Learnt":
        keys = [name_of(spelling.text).key for spelling in spellings]
        return cls(keys, np.stack([s.vector for s in spellings]), sum(s.documents for s in spellings))
