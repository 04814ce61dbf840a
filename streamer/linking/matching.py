"""The features of a chain against a background entity: by name, then in the light of the document."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Indel

from streamer.kb.entry import Entry
from streamer.kb.lexicon import Lexicon
from streamer.kb.snapshot import Snapshot
from streamer.linking.chains import Candidates, Chain
from streamer.linking.likeness import LIKENESS, left_over, likeness, share
from streamer.names import Name, name_of, words_of
from streamer.vectors import Floats, Vectors, cosines

BY_NAME = (
    *LIKENESS,
    "is_title",
    "is_bare_title",
    "has_qualifier",
    "title_words",
    "name_count",
    "name_cosine",
    "title_cosine",
    "mean_name_cosine",
    "unexplained_by_all_names",
    "unexplained_by_description",
    "entity_cosine",
)
IN_DOCUMENT = (
    "context_cosine",
    "kind_cosine",
    "definition_cosine",
    "company_cosine",
    "same_type",
    "short_is_name",
    "title_in_document",
    "title_rest_in_document",
    "title_rest_nearby",
    "description_in_document",
    "description_share",
    "description_nearby",
)
MATCH = (*BY_NAME, *IN_DOCUMENT)


def match_names(name: Name, vector: Vectors, entries: Sequence[Entry], lexicon: Lexicon) -> Floats:
    """(entries, BY_NAME). It depends on no document, so it can be kept by spelling."""
    if not entries:
        return np.zeros((0, len(BY_NAME)), dtype=np.float32)
    dense = iter(cosines(np.concatenate([entry.name_vectors for entry in entries]), vector).tolist())
    wholes = cosines(np.stack([entry.vector for entry in entries]), vector).tolist()
    rows = []
    for entry, whole in zip(entries, wholes, strict=True):
        near = [next(dense) for _ in entry.names]
        fits = [
            cosine + Indel.normalized_similarity(name.sorted_key, other.sorted_key) + (other.key == name.key)
            for cosine, other in zip(near, entry.names, strict=True)
        ]
        title = entry.names[0]
        unnamed = left_over(name.words, entry.name_words)
        rows.append(
            (
                *likeness(name, entry.names[fits.index(max(fits))], lexicon),
                title.key == name.key,
                entry.bare.key == name.key,
                entry.bare.key != title.key,
                len(title.words),
                len(entry.names),
                max(near),
                near[0],
                sum(near) / len(near),
                share(unnamed, name.words, lexicon),
                share(left_over(unnamed, entry.description_words), name.words, lexicon),
                whole,
            )
        )
    return np.array(rows, dtype=np.float32)


class DocumentMatcher:
    """Completes the features of the chains of one text."""

    def __init__(self, text: str, snapshot: Snapshot) -> None:
        self._text = text
        self._rarity = snapshot.lexicon.rarity
        self._types = snapshot.table.types

    def candidates(self, chain: Chain, entries: Sequence[Entry], by_name: Floats) -> Candidates:
        features = np.full((len(entries), len(MATCH)), np.nan, dtype=np.float32)
        features[:, : len(BY_NAME)] = by_name
        if entries:
            features[:, len(BY_NAME) :] = np.hstack([_by_meaning(chain, entries), self._by_words(chain, entries)])
        return Candidates(
            tuple(entry.entity.id for entry in entries),
            tuple(entry.entity.title for entry in entries),
            features,
        )

    @cached_property
    def _sequence(self) -> list[str]:
        return words_of(self._text)

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(self._sequence)

    @cached_property
    def _pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(self._sequence))

    def _by_words(self, chain: Chain, entries: Sequence[Entry]) -> Floats:
        evidence = chain.evidence
        own = frozenset(name_of(evidence.name).words)
        nearby = frozenset(words_of(chain.surroundings))
        short = name_of(evidence.short).key
        kind = (evidence.type or "").casefold()
        rows = []
        for entry in entries:
            title, described, its_kind = entry.names[0].words, entry.description_words, entry.entity.type
            rest = [word for word in title if word not in own]
            shared = self._weight(described & self._words)
            rows.append(
                (
                    # Types from another scheme than the KB's say nothing.
                    its_kind.casefold() == kind if its_kind and kind in self._types else np.nan,
                    any(name.key == short for name in entry.names) if short else np.nan,
                    self._pairs.issuperset(pairwise(title)) and self._words.issuperset(title),
                    sum(word in self._words for word in rest) / len(rest) if rest else np.nan,
                    sum(word in nearby for word in rest) / len(rest) if rest else np.nan,
                    shared if described else np.nan,
                    len(described & self._words) / len(described) if described else np.nan,
                    self._weight(described & nearby) if described else np.nan,
                )
            )
        return np.array(rows, dtype=np.float32)

    def _weight(self, words: frozenset[str]) -> float:
        return math.fsum(map(self._rarity, words))  # exact, so the order of a set cannot show


def _by_meaning(chain: Chain, entries: Sequence[Entry]) -> Floats:
    wholes = np.stack([entry.vector for entry in entries])
    columns = np.full((len(entries), 4), np.nan, dtype=np.float32)
    for at, vector in enumerate((chain.evidence.context, chain.kind, chain.definition, chain.company)):
        if vector is not None:
            columns[:, at] = cosines(wholes, vector)
    columns[[not entry.entity.description for entry in entries]] = np.nan
    return columns
