"""Applies an answer of the teaching queue: that these spans are all the mentions of a type in a passage."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence

from streamer.corrections.marks import in_the_way, mark, take_away
from streamer.corrections.session import CorrectionSession
from streamer.detection.spans import PERSON, MentionSpan
from streamer.newkb.pins import find_again
from streamer.store.database import Database
from streamer.store.lessons import AnswerRow, mentions_within, standing_answers, type_key
from streamer.store.marks import Offsets, add_mark


def answer(session: CorrectionSession, document: int, passage: Offsets, kind: str, spans: Sequence[Offsets]) -> None:
    """Mark the spans, which are disjoint and lie in the passage, and take away its other mentions of the type."""
    add_mark(session.db, session.id, document, passage, kind)
    take_away(session, left_out(session.db, document, passage, kind, spans))
    for start, end in spans:
        mark(session.part("mark"), document, start, end, kind)
    session.row.set_count(len(spans))


def left_out(
    database: Database, document: int, passage: Offsets, kind: str, spans: Sequence[Offsets]
) -> list[sqlite3.Row]:
    """Read a passage's mentions of the type that none of the spans would replace."""
    replaced = {row["id"] for span in spans for row in in_the_way(database, document, *span)}
    rows = mentions_within(database, document, *passage)
    return [row for row in rows if type_key(row["type"]) == type_key(kind) and row["id"] not in replaced]


def latest_answers(answers: Iterable[AnswerRow]) -> list[AnswerRow]:
    """Leave out of `answers`, which are oldest first, those that a later one for the same type overlaps."""
    kept: defaultdict[tuple[int, str], list[AnswerRow]] = defaultdict(list)
    for own in answers:
        key = own.document, type_key(own.type)
        kept[key] = [*(old for old in kept[key] if old.end <= own.start or own.end <= old.start), own]
    return sorted(own for group in kept.values() for own in group)


def without_denied(
    database: Database, document: int | None, text: str, spans: Sequence[MentionSpan]
) -> list[MentionSpan]:
    """Leave out of the spans of a stored document's next version, `text`, those that its answers rule out.

    Those are the spans that no person marked, and that lie in a passage which was answered for their type.
    """
    if not (answers := standing_answers(database, document) if document else []):
        return list(spans)
    before = database.value("SELECT text FROM documents WHERE key = ?", document)
    moved = find_again(before, {(own.start, own.end) for own in answers}, text)
    passages = [(*place, type_key(own.type)) for own in answers if (place := moved.get((own.start, own.end)))]
    return [
        span
        for span in spans
        if span.found_by == PERSON
        or not any(
            start <= span.start and span.end <= end and type_key(span.type) == kind for start, end, kind in passages
        )
    ]
