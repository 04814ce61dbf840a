"""Carries what people decided from a document over to its next version."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Indel

from streamer.models.tagger import Span
from streamer.store.database import Database

_AROUND = 60


@dataclass(frozen=True)
class Pin:
    mention_id: int  # in the earlier version
    entity_id: str | None
    confidence: float
    correction: int
    overruled: str | None


def carry_pins(database: Database, document: int, text: str, spans: Sequence[Span]) -> dict[Span, Pin]:
    """The decided spans that are still there in `text`, though an edit may have shifted them.

    Old and new mentions with the same wording are paired off, those with the most alike surroundings first.
    """
    old = database.rows(
        """SELECT id, entity, confidence, pinned, overruled, start, "end", text FROM mentions WHERE document = ?1
           AND text IN (SELECT text FROM mentions WHERE document = ?1 AND pinned IS NOT NULL) ORDER BY id""",
        document,
    )
    if not old:
        return {}
    before = database.value("SELECT text FROM documents WHERE key = ?", document)
    worded: defaultdict[str, list[Span]] = defaultdict(list)
    for span in spans:
        worded[text[span.start : span.end]].append(span)
    pairs = [
        (_distance(before, row["start"], row["end"], text, span), abs(row["start"] - span.start), at, span)
        for at, row in enumerate(old)
        for span in worded[row["text"]]
    ]
    paired: dict[Span, int] = {}
    taken = set()
    for _, _, at, span in sorted(pairs, key=lambda pair: pair[:3]):
        if span not in paired and at not in taken:
            paired[span] = at
            taken.add(at)
    return {span: Pin(*old[at][:5]) for span, at in paired.items() if old[at]["pinned"]}


def _distance(before: str, start: int, end: int, after: str, span: Span) -> float:
    left = before[max(0, start - _AROUND) : start], after[max(0, span.start - _AROUND) : span.start]
    right = before[end : end + _AROUND], after[span.end : span.end + _AROUND]
    return Indel.normalized_distance(*left) + Indel.normalized_distance(*right)
