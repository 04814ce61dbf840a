"""What has changed in the background KB since its snapshot: added and removed entities, and learnt spellings."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from streamer.kb.entry import Entry
from streamer.kb.live import LiveIndex
from streamer.kb.snapshot import Snapshot
from streamer.linking.chains import Analysis, Candidates, Chain
from streamer.linking.evidence import Evidence
from streamer.linking.features.learnt import LearntNames, Spelling
from streamer.linking.features.matching import DocumentMatcher, match_names
from streamer.records import Entity
from streamer.settings import Settings
from streamer.text.names import name_of
from streamer.text.parts import variants
from streamer.vectors import Vectors


@dataclass(frozen=True, eq=False)
class OverlayContents:
    """An overlay as a workspace stores it, and as it is sent to the encoders. Equal ones have the same `digest`."""

    added: Sequence[tuple[Entity, bytes]] = ()  # with their stored vectors
    retired: Mapping[str, str | None] = field(default_factory=dict)
    spellings: Sequence[Spelling] = ()
    digest: str = ""


class Overlay:
    """The background KB as it is now. It is immutable. `retired` maps an id that is gone to its successor, or None."""

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        added: Iterable[Entry] = (),
        retired: Mapping[str, str | None] | None = None,
        spellings: Iterable[Spelling] = (),
        digest: str | None = None,
    ) -> None:
        self.digest = digest
        self.snapshot = snapshot
        self.settings = settings
        self.added = {entry.entity.id: entry for entry in added}
        self.retired = retired or {}
        self._named: defaultdict[str, list[str]] = defaultdict(list)
        for entity_id, entry in sorted(self.added.items()):
            for key in {entry.bare.key, *(name.key for name in entry.names)}:
                self._named[key].append(entity_id)
        current = ((self.find(spelling.entity_id), spelling) for spelling in spellings)
        self._learnt = LearntNames(
            [replace(spelling, entity_id=entry.entity.id) for entry, spelling in current if entry], snapshot
        )
        self._added_index = LiveIndex(snapshot.dimension)
        self._added_index.put({entity_id: self._searched(entry) for entity_id, entry in self.added.items()})

    @classmethod
    def of(cls, snapshot: Snapshot, settings: Settings, contents: OverlayContents) -> "Overlay":
        added = []
        for entity, blob in contents.added:
            vectors = np.frombuffer(blob, np.int8).reshape(-1, snapshot.dimension)
            added.append(Entry(entity, vectors[1:], vectors[0]))
        return cls(snapshot, settings, added, contents.retired, contents.spellings, contents.digest)

    def _searched(self, entry: Entry) -> Vectors:
        if self.settings.retrieval != "dense":
            return entry.name_vectors
        return entry.vector[None] if self.settings.descriptions else entry.name_vectors[:1]

    def find(self, entity_id: str) -> Entry | None:
        """Find the background entity that this id, current or retired, stands for now."""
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
        offered = iter(self._offered([chain.evidence for analysis in analyses for chain in analysis.chains]))
        extended = []
        for analysis in analyses:
            matcher = DocumentMatcher(analysis.text, self.snapshot)
            pairs = zip(analysis.chains, analysis.candidates, strict=True)
            candidates = tuple(self._extend(chain, own, next(offered), matcher) for chain, own in pairs)
            extended.append(replace(analysis, candidates=candidates))
        return extended

    def _offered(self, chains: Sequence[Evidence]) -> list[list[str]]:
        if not chains:
            return []
        near = self._added_index.search(np.stack([chain.vector for chain in chains]), self.settings.candidates)
        named = [self._called(chain) if self._named else () for chain in chains]
        return [
            list(dict.fromkeys(itertools.chain(*found)))
            for found in zip(named, near, self._learnt.search(chains), strict=True)
        ]

    def _called(self, chain: Evidence) -> list[str]:
        texts = chain.name, chain.short, *variants(chain.name)
        return [entity_id for text in texts for entity_id in self._named.get(name_of(text).key, ())]

    def _extend(
        self, chain: Chain, found: Candidates, offered: Collection[str], matcher: DocumentMatcher
    ) -> Candidates:
        kept = [
            index
            for index, entity_id in enumerate(found.ids)
            if entity_id not in self.retired and entity_id not in self.added
        ]
        ids, titles = [found.ids[index] for index in kept], [found.titles[index] for index in kept]
        features = found.features[kept]
        name = name_of(chain.evidence.name)
        if entries := [entry for entity_id in offered if entity_id not in ids and (entry := self.find(entity_id))]:
            by_name = match_names(name, chain.evidence.vector, entries, self.snapshot.lexicon)
            more = matcher.candidates(chain, entries, by_name)
            ids, titles, features = (
                [*ids, *more.ids],
                [*titles, *more.titles],
                np.vstack([features, more.features]),
            )
        return Candidates(tuple(ids), tuple(titles), np.hstack([features, self._learnt.features(chain.evidence, ids)]))
