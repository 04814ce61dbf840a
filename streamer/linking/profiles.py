"""What is known of an entity apart from its names: a bounded summary of the clues around its latest mentions."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np

from streamer.kb.entry import Entry
from streamer.linking.evidence import Evidence
from streamer.text.clues import Clues, described_clues
from streamer.text.given_names import Gender
from streamer.text.names import name_of
from streamer.text.parts import parts_of
from streamer.vectors import Vectors, quantise

_UNSEEN = 20  # chains that are assumed besides those counted, so that no word of a short stream looks common
_NOBODY: Counter[str] = Counter()
_NOTHING = frozenset[str]()


class Sizes(NamedTuple):
    """How many clues of each kind a profile has."""

    words: int
    names: int
    label: int
    usual: int


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    """The clues of some chains, and of the KB's entry if they are a background entity's. See `Clues` for the kinds."""

    name: str
    type: str | None
    entity_id: str | None  # of a background entity
    chains: tuple[tuple[str, int], ...]  # each as its document's id and its place there
    documents: int
    words: frozenset[str]
    names: frozenset[str]
    label: frozenset[str]
    usual: frozenset[str]  # the clues of any kind that recur, or that the KB states
    sizes: Sizes
    cohesion: float  # the share of its chains that have a name around them which recurs
    age: int | None
    born: int | None
    gender: Gender
    context: Vectors | None  # the mean of the passages
    description: Vectors | None  # the KB's, or else the mean of the definitions

    @classmethod
    def of(cls, chains: Sequence[Evidence], entry: Entry | None = None, documents: int = 0) -> "Profile":
        """Summarise these chains, the latest first. `documents` counts all of the entity's, if there are more."""
        clues = [chain.clues for chain in chains]
        source = entry.entity if entry else chains[0]
        name = entry.entity.title if entry else chains[0].name
        description = _mean([chain.definition for chain in chains if chain.definition is not None])
        if entry:
            clues.insert(0, described_clues(name, entry.entity.description, entry.entity.extra))
            description = entry.vector if entry.entity.description else description
        words = _NOTHING.union(*[own.words for own in clues])
        names = _NOTHING.union(*[own.names for own in clues])
        label = _NOTHING.union(*[own.label for own in clues])
        usual = _recurring(clues) | (terms_of(clues[0]) if entry else set())
        genders = {own.gender for own in clues} - {""} or {parts_of(name).gender}
        return cls(
            name,
            source.type,
            entry.entity.id if entry else None,
            tuple((chain.doc_id, chain.place) for chain in chains),
            documents or len({chain.doc_id for chain in chains}),
            words,
            names,
            label,
            usual,
            Sizes(len(words), len(names), len(label), len(usual)),
            fmean(not usual.isdisjoint(chain.clues.names) for chain in chains) if len(chains) > 1 else math.nan,
            next((own.age for own in clues if own.age), None),
            next((own.born for own in clues if own.born), None),
            genders.pop() if len(genders) == 1 else "",
            _mean([chain.context for chain in chains]),
            description,
        )


@dataclass(frozen=True)
class Frequencies:
    """How many of the stream's latest `total` chains have each clue, and which names occur with each proper name."""

    counts: Mapping[str, int] = field(default_factory=dict)
    companies: Mapping[str, Counter[str]] = field(default_factory=dict)  # by key; "" counts the chains themselves
    total: int = 0

    def including(self, chains: Sequence[Evidence]) -> "Frequencies":
        """Count these chains too, and keep only what concerns them."""
        counts = Counter(itertools.chain.from_iterable(terms_of(chain.clues) for chain in chains))
        companies = {key: Counter(self.companies.get(key)) for key in {chain.key.name for chain in chains}}
        for chain in chains:
            companies[chain.key.name].update(company_of(chain.name, chain.clues))
        summed = {term: count + self.counts.get(term, 0) for term, count in counts.items()}
        return Frequencies(summed, companies, self.total + len(chains))

    def weights(self, terms: Iterable[str]) -> list[float]:
        """Weigh each term by its rarity, from 1 down to nearly 0."""
        table, known = self._by_count, self.counts.get
        return [table[known(term, 0)] for term in terms]

    def weight(self, terms: Iterable[str]) -> float:
        return math.fsum(self.weights(terms))  # fsum is exact, so the order of a set cannot show

    def uses(self, name: str) -> int:
        """Count the chains with this name."""
        return self.companies.get(name_of(name).key, _NOBODY)[""]

    def variety(self, name: str) -> float:
        """Give the share of the names around this one that are distinct. It is high where many bear the name.

        Unlike the number of entities that bear it, this depends on no earlier decision.
        """
        company = self.companies.get(name_of(name).key, _NOBODY)
        others = company.total() - company[""]
        return (len(company) - 1) / others if others and company[""] > 1 else math.nan

    @cached_property
    def _by_count(self) -> list[float]:
        counts = np.maximum(np.arange(self.total + 1), 2)
        return list(np.round((1 - np.log(counts / 2) / np.log(self.total + _UNSEEN)) ** 3, 4).tolist())


@dataclass(frozen=True)
class Background:
    """What the NEW-KB tells a batch of the stream so far. `namesakes` counts the entities that bear each key."""

    profile: Callable[[str], Profile] = dict[str, Profile]().__getitem__  # by id, in either KB; read on demand
    frequencies: Frequencies = field(default_factory=Frequencies)
    namesakes: Mapping[str, int] = field(default_factory=dict)


def overlap(one: Profile, other: Profile, frequencies: Frequencies) -> float:
    """Score roughly how much two profiles share, to choose which are worth weighing."""
    weight = frequencies.weight
    return 3 * weight(one.names & other.names) + weight(one.label & other.label) + weight(one.words & other.words) / 2


def terms_of(clues: Clues) -> set[str]:
    return {*clues.words, *clues.names, *clues.label}


def company_of(name: str, clues: Clues) -> tuple[str, ...]:
    """List what a chain adds to `Frequencies.companies`."""
    return ("", *clues.names) if name_of(name).is_capitalised else ("",)


def _recurring(clues: Sequence[Clues]) -> frozenset[str]:
    """Find the names that come twice, and the words that come in a quarter of the chains."""
    if len(clues) < 2:
        return frozenset()
    names = Counter(itertools.chain.from_iterable(own.names for own in clues))
    words, least = Counter(itertools.chain.from_iterable(own.words for own in clues)), max(2, len(clues) / 4)
    return frozenset(
        [*(name for name, n in names.items() if n > 1), *(word for word, n in words.items() if n >= least)]
    )


def _mean(vectors: Sequence[Vectors]) -> Vectors | None:
    if len(vectors) < 2:
        return vectors[0] if vectors else None
    return quantise(np.sum(vectors, axis=0, dtype=np.float32))
