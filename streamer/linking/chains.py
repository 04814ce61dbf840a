"""The records that pass between the stages.

A chain is the mentions of one document that name the same thing. It is what gets decided.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from streamer.models.tagger import Span
from streamer.names import name_of
from streamer.vectors import Floats, Vectors


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """What a chain says about its entity. The NEW-KB is made of this."""

    doc_id: str
    name: str
    short: str  # an acronym or a synonym that the document gave it, or empty
    type: str | None
    vector: Vectors  # (dimension,), of the name, with its window if the settings ask for one
    context: Vectors  # (dimension,), of the passage where it first appears

    @property
    def key(self) -> str:
        """Chains with one key are the same evidence. One that states a synonym is evidence of its own."""
        name, short = name_of(self.name), name_of(self.short)
        return name.key if short.is_acronym or len(short.key) < 5 else f"{name.key}={short.key}"


@dataclass(frozen=True, slots=True, eq=False)
class Chain:
    evidence: Evidence
    spans: tuple[Span, ...]
    surroundings: str  # the text on both sides of its first mention
    kind: Vectors | None  # of its type's name
    definition: Vectors | None  # of what the text says it is, as in 'Mercury, a bakery'
    company: Vectors | None  # the mean of the names around it in the document


@dataclass(frozen=True, slots=True, eq=False)
class Candidates:
    """Background entities that a chain may name."""

    ids: tuple[str, ...]
    titles: tuple[str, ...]
    features: Floats  # (len(ids), features)


@dataclass(frozen=True, slots=True, eq=False)
class Analysis:
    """A document's chains, each with its candidates."""

    doc_id: str
    text: str
    chains: tuple[Chain, ...]
    candidates: tuple[Candidates, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    """A new entity as the linker sees it: a bounded set of its chains, the commonest name first."""

    exemplars: tuple[Evidence, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Offer:
    """A batch with its candidates from both KBs. `neighbours` has the NEW-KB's ids for each chain in turn."""

    analyses: Sequence[Analysis]
    neighbours: Sequence[Sequence[str]]
    profiles: Mapping[str, Profile]

    @property
    def chains(self) -> list[Chain]:
        return [chain for analysis in self.analyses for chain in analysis.chains]


Scored = tuple[str, float]


@dataclass(frozen=True, slots=True)
class Ranking:
    """A chain's candidates from each KB, best first."""

    kb: Sequence[Scored]
    new: Sequence[Scored]
    signals: Mapping[str, float]  # what spoke for or against the best one


@dataclass(frozen=True, slots=True)
class Decision:
    """A chain's fate: a background entity, a known new one, one not met before (NIL), or no entity."""

    outcome: Literal["kb", "new", "nil", "none"]
    entity_id: str | None
    confidence: float
    ranking: Ranking
    cluster: int | None = None  # the batch's NIL chains that share one become one entity
