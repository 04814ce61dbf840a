"""The steps on a document that need no NEW-KB: detect its mentions, encode them, and search the KB snapshot."""

from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from streamer.detection.finder import MentionFinder
from streamer.detection.spans import MentionSpan
from streamer.kb.snapshot import Snapshot
from streamer.linking.chains import Analysis, Chain
from streamer.linking.encoding import encode_chains
from streamer.linking.evidence import Evidence
from streamer.linking.features.matching import DocumentMatcher, match_names
from streamer.models.embedder import Embedder
from streamer.progress import Stopwatch
from streamer.records import Document, Mention
from streamer.settings import Settings
from streamer.text.names import name_of
from streamer.text.parts import variants
from streamer.vectors import Floats

_Retrieved = tuple[list[int], Floats]  # rows of the snapshot, and their features by name
_NAMES_KEPT = 10_000

_Spelling = tuple[str, str, bytes]  # all that retrieval reads of a chain: its name, short form and vector


class Analyser:
    """Turns documents into chains with candidates from the KB snapshot.

    The result for a document does not depend on the others in the call, nor on earlier calls.
    """

    def __init__(self, settings: Settings, embedder: Embedder, snapshot: Snapshot) -> None:
        self._settings = settings
        self._embedder = embedder
        self.snapshot = snapshot
        self._found: LRUCache[_Spelling, _Retrieved] = LRUCache(_NAMES_KEPT)

    def analyse(
        self, documents: Sequence[Document], finder: MentionFinder | None = None, stopwatch: Stopwatch | None = None
    ) -> list[Analysis]:
        """Analyse each document. `finder` is needed if one of them has no given mentions."""
        timed = stopwatch or Stopwatch()
        with timed("detect"):
            spans = _detect(documents, finder)
        return self.analyse_spans(documents, spans, timed)

    def analyse_spans(
        self, documents: Sequence[Document], spans: Sequence[Sequence[MentionSpan]], timed: Stopwatch
    ) -> list[Analysis]:
        """Analyse each document with these spans as its mentions."""
        with timed("encode"):
            chains = encode_chains(documents, spans, self._embedder, self._settings, self.snapshot)
        with timed("search"):
            found = self._search([chain.evidence for of_document in chains for chain in of_document])
            return [self._match(document, own, found) for document, own in zip(documents, chains, strict=True)]

    def _match(self, document: Document, chains: tuple[Chain, ...], found: dict[_Spelling, _Retrieved]) -> Analysis:
        matcher = DocumentMatcher(document.text, self.snapshot)
        candidates = []
        for chain in chains:
            rows, by_name = found[_spelling(chain.evidence)]
            candidates.append(matcher.candidates(chain, self.snapshot.entries(rows), by_name))
        return Analysis(document.id, document.text, chains, tuple(candidates))

    def _search(self, chains: Sequence[Evidence]) -> dict[_Spelling, _Retrieved]:
        distinct = {_spelling(chain): chain for chain in chains}
        found = {spelling: self._found[spelling] for spelling in distinct if spelling in self._found}
        missing = {spelling: chain for spelling, chain in distinct.items() if spelling not in found}
        for (spelling, chain), rows in zip(missing.items(), self._retrieve(list(missing.values())), strict=True):
            entries = self.snapshot.entries(rows)
            by_name = match_names(name_of(chain.name), chain.vector, entries, self.snapshot.lexicon)
            found[spelling] = self._found[spelling] = rows, by_name
        return found

    def _retrieve(self, chains: Sequence[Evidence]) -> list[list[int]]:
        if not chains:
            return []
        snapshot, count = self.snapshot, self._settings.candidates
        vectors = np.stack([chain.vector for chain in chains])
        if self._settings.retrieval == "dense":
            return snapshot.by_entity_vector(vectors, count, descriptions=self._settings.descriptions)
        found = [snapshot.by_spelling(name_of(chain.name), count) for chain in chains]
        for rows, chain in zip(found, chains, strict=True):
            rows += snapshot.by_spelling(name_of(chain.short), 1) if chain.short else []
            rows += [row for variant in variants(chain.name) for row in snapshot.by_key(name_of(variant))]
        if self._settings.retrieval == "hybrid":
            found = [rows + near for rows, near in zip(found, snapshot.by_name_vector(vectors, count), strict=True)]
        return [list(dict.fromkeys(rows)) for rows in found]


def _spelling(chain: Evidence) -> _Spelling:
    return chain.name, chain.short, chain.vector.tobytes()


def _detect(documents: Sequence[Document], finder: MentionFinder | None) -> list[list[MentionSpan]]:
    raw = [document.text for document in documents if document.mentions is None]
    if raw and finder is None:
        raise ValueError("a document without given mentions needs a detector")
    detected = iter(finder.find(raw) if finder and raw else ())
    return [next(detected) if document.mentions is None else _given(document.mentions) for document in documents]


def _given(mentions: Sequence[Mention]) -> list[MentionSpan]:
    """Turn given mentions into spans, which drops their gold ids. A span marked twice keeps its first type."""
    spans: dict[tuple[int, int], MentionSpan] = {}
    for mention in mentions:
        spans.setdefault((mention.start, mention.end), MentionSpan(mention.start, mention.end, mention.type))
    return list(spans.values())
