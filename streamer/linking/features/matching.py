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
from streamer.linking.features.agreement import AGREEMENT, agreements, longest_code_in
from streamer.linking.features.likeness import LIKENESS, NamePair, left_over, share
from streamer.linking.features.table import Feature, Features
from streamer.text.names import KINDS, Name, kind_of, name_of, words_of
from streamer.text.parts import parts_of, variant_keys
from streamer.vectors import Floats, Vectors, cosines

_CODES_READ = 2_000  # characters of a document or a description, in which a model number is looked for


class _NameMatch(NamePair):
    """A name against an entity. `other` is the entity's name that fits best, and `near` has the cosine of each."""

    def __init__(self, name: Name, entry: Entry, near: Sequence[float], whole: float, lexicon: Lexicon) -> None:
        keys = variant_keys(name.text)
        fits = [
            cosine
            + Indel.normalized_similarity(name.sorted_key, other.sorted_key)
            + (other.key == name.key)
            + (other.key in keys) / 2
            for cosine, other in zip(near, entry.names, strict=True)
        ]
        super().__init__(name, entry.names[fits.index(max(fits))], lexicon)
        self.entry = entry
        self.title = entry.names[0]
        self.wording = entry.bare.text if self.other is self.title and self.title.text[-1] == ")" else self.other.text
        self.near = near
        self.whole = whole
        self.unnamed = left_over(name.words, entry.name_words)


BY_NAME = Features[_NameMatch](
    *LIKENESS,
    Feature("is_title", "The name is the entity's title.", lambda m: m.title.key == m.name.key),
    Feature("is_bare_title", "It is the title without its qualifier.", lambda m: m.entry.bare.key == m.name.key),
    Feature("has_qualifier", "The title has one, as 'Paris, Texas' does.", lambda m: m.entry.bare.key != m.title.key),
    Feature("title_words", "The number of words in the title.", lambda m: len(m.title.words)),
    Feature("name_count", "The number of names that the entity has.", lambda m: len(m.entry.names)),
    Feature("name_cosine", "The cosine with the nearest of the entity's names.", lambda m: max(m.near)),
    Feature("title_cosine", "The cosine with the title.", lambda m: m.near[0]),
    Feature("mean_name_cosine", "The mean cosine with the entity's names.", lambda m: sum(m.near) / len(m.near)),
    Feature(
        "unexplained_by_all_names",
        "The share of the name that is in none of the entity's names.",
        lambda m: share(m.unnamed, m.name.words, m.lexicon),
    ),
    Feature(
        "unexplained_by_description",
        "The share of the name that is not in the description either.",
        lambda m: share(left_over(m.unnamed, m.entry.description_words), m.name.words, m.lexicon),
    ),
    Feature("entity_cosine", "The cosine with the title and description together.", lambda m: m.whole),
)


def match_names(name: Name, vector: Vectors, entries: Sequence[Entry], lexicon: Lexicon) -> Floats:
    """Compute (entries, BY_NAME and AGREEMENT). It depends on no document, so it can be cached by spelling."""
    if not entries:
        return np.zeros((0, len(BY_NAME.names) + len(AGREEMENT.names)), dtype=np.float32)
    dense = iter(cosines(np.concatenate([entry.name_vectors for entry in entries]), vector).tolist())
    wholes = cosines(np.array([entry.vector for entry in entries]), vector).tolist()
    matches = [
        _NameMatch(name, entry, [next(dense) for _ in entry.names], whole, lexicon)
        for entry, whole in zip(entries, wholes, strict=True)
    ]
    return np.hstack([BY_NAME.rows(matches), agreements((name.text, match.wording) for match in matches)])


class DocumentMatcher:
    """Completes the features of one document's candidates with those that depend on its text."""

    def __init__(self, text: str, snapshot: Snapshot) -> None:
        self._text = text
        self.rarity = snapshot.lexicon.rarity
        self.kb_types = frozenset(map(kind_of, snapshot.table.types))

    def candidates(self, chain: Chain, entries: Sequence[Entry], by_name: Floats) -> Candidates:
        """Make the chain's candidates, with the MATCH features. `by_name` is from `match_names`."""
        return Candidates(
            tuple(entry.entity.id for entry in entries),
            tuple(entry.entity.title for entry in entries),
            np.hstack([by_name, IN_DOCUMENT.columns(_Placed(chain, entries, self), len(entries))])
            if entries
            else np.zeros((0, len(MATCH)), dtype=np.float32),
        )

    @cached_property
    def _sequence(self) -> list[str]:
        return words_of(self._text)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(self._sequence)

    @cached_property
    def joined(self) -> str:
        return "".join(filter(str.isalnum, self._text[:_CODES_READ].lower()))

    @cached_property
    def _pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(self._sequence))

    def holds(self, phrase: Sequence[str]) -> bool:
        return self._pairs.issuperset(pairwise(phrase)) and self.words.issuperset(phrase)


class _Placed:
    """A chain in its document, with all its candidates. Each method gives a value for every candidate."""

    def __init__(self, chain: Chain, entries: Sequence[Entry], document: DocumentMatcher) -> None:
        self.chain = chain
        self.entries = entries
        self.document = document
        self.nearby = frozenset(words_of(chain.surroundings))
        own = frozenset(name_of(chain.evidence.name).words)
        self.title_rests = [[word for word in entry.names[0].words if word not in own] for entry in entries]
        self.descriptions = [entry.description_words for entry in entries]
        self._vectors = np.array([entry.vector for entry in entries])
        self._described = np.array([bool(entry.entity.description) for entry in entries])

    def cosines(self, vector: Vectors | None) -> Floats | float:
        return math.nan if vector is None else np.where(self._described, cosines(self._vectors, vector), np.nan)

    def same_types(self) -> list[float] | float:
        own = kind_of(self.chain.evidence.type)
        kinds = [kind_of(entry.entity.type) for entry in self.entries]
        # Types from another scheme than the KB's say nothing.
        comparable = (kind and (own in self.document.kb_types or {own, kind} <= KINDS) for kind in kinds)
        return [kind == own if known else math.nan for kind, known in zip(kinds, comparable, strict=True)]

    def called(self, text: str) -> list[bool] | float:
        key = name_of(text).key
        return [any(name.key == key for name in entry.names) for entry in self.entries] if key else math.nan

    def title_codes(self) -> list[float]:
        codes = (parts_of(entry.entity.title).codes for entry in self.entries)
        return [longest_code_in(own, self.document.joined) if own else math.nan for own in codes]

    def codes_described(self) -> list[float] | float:
        if not (codes := parts_of(self.chain.evidence.name).codes):
            return math.nan
        texts = (entry.entity.description[:_CODES_READ].lower() for entry in self.entries)
        return [longest_code_in(codes, "".join(filter(str.isalnum, text))) for text in texts]

    def title_rests_in(self, words: frozenset[str]) -> list[float]:
        return [sum(word in words for word in rest) / len(rest) if rest else math.nan for rest in self.title_rests]

    def descriptions_in(self, words: frozenset[str]) -> list[float]:
        rarity = self.document.rarity  # fsum is exact, so the order of a set cannot show
        return [math.fsum(map(rarity, own & words)) if own else math.nan for own in self.descriptions]


IN_DOCUMENT = Features[_Placed](
    Feature("context_cosine", "The entity's cosine with the passage.", lambda p: p.cosines(p.chain.evidence.context)),
    Feature("kind_cosine", "Its cosine with the name of the mention's type.", lambda p: p.cosines(p.chain.kind)),
    Feature(
        "definition_cosine",
        "Its cosine with what the text says it is.",
        lambda p: p.cosines(p.chain.evidence.definition),
    ),
    Feature("company_cosine", "Its cosine with the names around the chain.", lambda p: p.cosines(p.chain.company)),
    Feature("same_type", "The mention and the entity have the same type.", _Placed.same_types),
    Feature("short_is_name", "The chain's short form is one of its names.", lambda p: p.called(p.chain.evidence.short)),
    Feature(
        "title_in_document",
        "The whole title occurs in the document.",
        lambda p: [p.document.holds(entry.names[0].words) for entry in p.entries],
    ),
    Feature(
        "title_rest_in_document",
        "Of the title's words that the name lacks, the share that is in the document.",
        lambda p: p.title_rests_in(p.document.words),
    ),
    Feature("title_code_in_document", "The longest code of the title that the document holds.", _Placed.title_codes),
    Feature("code_in_description", "The longest code of the name that the description holds.", _Placed.codes_described),
    Feature("title_rest_nearby", "The share of those beside the mention.", lambda p: p.title_rests_in(p.nearby)),
    Feature(
        "description_in_document",
        "The summed rarity of the description's words that are in the document.",
        lambda p: p.descriptions_in(p.document.words),
    ),
    Feature(
        "description_share",
        "The share of the description's words that are in the document.",
        lambda p: [len(own & p.document.words) / len(own) if own else math.nan for own in p.descriptions],
    ),
    Feature(
        "description_nearby",
        "The summed rarity of the description's words that are beside the mention.",
        lambda p: p.descriptions_in(p.nearby),
    ),
)
MATCH = (*BY_NAME.names, *AGREEMENT.names, *IN_DOCUMENT.names)
