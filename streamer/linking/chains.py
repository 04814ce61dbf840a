"""The records that pass between the stages.

A chain is the mentions of one document that name the same thing. It is what gets decided.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from streamer.detection.spans import MentionSpan
from streamer.linking.evidence import Evidence, Exemplars
from streamer.linking.profiles import Background
from streamer.vectors import Floats, Vectors


@dataclass(frozen=True, eq=False)
class Chain:
    """The mentions of one document that name one thing, with what the ranker reads of their surroundings."""

    evidence: Evidence
    spans: tuple[MentionSpan, ...]
    surroundings: str  # the text on both sides of its first mention
    kind: Vectors | None  # of its type's name
    company: Vectors | None  # the mean of the names around it in the document


@dataclass(frozen=True, eq=False)
class Candidates:
    """Background entities that a chain may name."""

    ids: tuple[str, ...]
    titles: tuple[str, ...]
    features: Floats  # (len(ids), features)


class Ranked(NamedTuple):
    """A chain's background candidates, scored by their names and descriptions alone. Each mapping is by id."""

    priors: Mapping[str, float]  # the best first
    likely: Mapping[str, bool]  # those worth weighing by their profiles, and whether each bears the chain's name
    notes: Mapping[str, Sequence[str]]  # this and the next: of those that may end at the top; see `Ranking`
    signals: Mapping[str, Mapping[str, float]]


@dataclass(frozen=True, slots=True, eq=False)
class Analysis:
    """A document's chains, each with its candidates. An encoder may have `ranked` those too."""

    doc_id: str
    text: str
    chains: tuple[Chain, ...]
    candidates: tuple[Candidates, ...]
    ranked: tuple[Ranked, ...] | None = None


@dataclass(frozen=True, slots=True, eq=False)
class CandidateBatch:
    """A batch with its candidates from both KBs. `neighbours` has the NEW-KB's ids for each chain in turn."""

    analyses: Sequence[Analysis]
    neighbours: Sequence[Sequence[str]]
    exemplars: Mapping[str, Exemplars]
    background: Background = field(default_factory=Background)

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
    priors: Mapping[str, float] = field(default_factory=dict)  # what names alone gave the likely background entities
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # on the best candidates; see `reasons`
    namesakes: int = 0  # the entities of both KBs that bear the chain's name


@dataclass(frozen=True, slots=True)
class Decision:
    """What a chain names: a background entity, a known new one, one not met before (NIL), or no entity."""

    outcome: Literal["kb", "new", "nil", "none"]
    entity_id: str | None
    confidence: float
    ranking: Ranking
    cluster: int | None = None  # the batch's NIL chains that share one become one entity
