"""Stores the types that people teach, and reads their answers. Call the writers inside a transaction.

An answer is a correction whose row in `marks` has its passage and type. Each of its spans is a mark of its own, a part
of the answer.
"""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from streamer.store.database import Database, as_list
from streamer.store.marks import Offsets

_ANSWERS = 'SELECT correction, document, start, "end", type FROM marks JOIN corrections c ON c.id = correction'


class LessonRow(NamedTuple):
    """A type that is being taught, with the example names and the KB's type that a person gave for it."""

    type: str
    examples: Sequence[str] = ()
    kb_type: str | None = None


class AnswerRow(NamedTuple):
    """A passage in which a person marked every mention of a type."""

    correction: int
    document: int
    start: int
    end: int
    type: str


def type_key(name: str | None) -> str:
    """Return the form in which taught types are compared. Unlike `kind_of`, it keeps city, country and LOC apart."""
    return (name or "").casefold()


def read_lessons(database: Database) -> list[LessonRow]:
    rows = database.rows("SELECT type, examples, kb_type FROM lessons ORDER BY type")
    return [LessonRow(kind, json.loads(examples), kb_type) for kind, examples, kb_type in rows]


def save_lesson(database: Database, lesson: LessonRow) -> None:
    """Store a lesson in place of the one of its type. One that has neither examples nor a KB type is deleted."""
    database.execute("DELETE FROM lessons WHERE type = ?", (lesson.type,))
    if lesson.examples or lesson.kb_type:
        database.insert("lessons", type=lesson.type, examples=as_list(lesson.examples), kb_type=lesson.kb_type)


def taught_types(database: Database) -> list[str]:
    """List the types that have a lesson or an answer, each in the spelling of its lesson or else its first answer."""
    spellings = [*(own.type for own in read_lessons(database)), *(own.type for own in standing_answers(database))]
    return sorted({type_key(kind): kind for kind in reversed(spellings)}.values())


def standing_answers(database: Database, document: int | None = None) -> list[AnswerRow]:
    """Read the answers that have not been undone, of one document or of all, oldest first."""
    where, values = ("", ()) if document is None else ("AND document = ?", (document,))
    query = f"{_ANSWERS} WHERE kind = 'answer' AND undone_by IS NULL {where} ORDER BY correction"
    return [AnswerRow(*row) for row in database.rows(query, *values)]


def read_answer(database: Database, correction: int) -> AnswerRow | None:
    """Read an answer, also an undone one. None if the correction is no answer, or its passage has gone."""
    rows = database.rows(f"{_ANSWERS} WHERE kind = 'answer' AND correction = ?", correction)
    return AnswerRow(*rows[0]) if rows else None


def mentions_within(database: Database, document: int, start: int, end: int) -> list[sqlite3.Row]:
    """Read the mentions that lie wholly in a passage, in order, except those that a person has rejected."""
    return database.rows(
        """SELECT id, start, "end", type, entity, pinned, marked, seq FROM mentions
           WHERE document = ? AND start >= ? AND "end" <= ? AND (pinned IS NULL OR entity IS NOT NULL)
           ORDER BY start, "end" """,
        *(document, start, end),
    )


def marked_mentions(database: Database) -> list[sqlite3.Row]:
    """Read the `document`, `start`, `text` and `type` of the mentions that people marked and did not reject."""
    return database.rows(
        """SELECT m.document, m.start, text, m.type FROM marks
           CROSS JOIN mentions m ON m.document = marks.document AND marked = correction
           WHERE pinned IS NULL OR entity IS NOT NULL ORDER BY correction"""
    )


def standing_parts(database: Database, answer: AnswerRow) -> dict[int, Offsets]:
    """Read the spans of an answer's marks whose mentions are still there, by correction and in order."""
    query = """SELECT marked, start, "end" FROM mentions JOIN corrections c ON c.id = marked
               WHERE document = ? AND start >= ? AND "end" <= ? AND part_of = ? ORDER BY start"""
    rows = database.rows(query, answer.document, answer.start, answer.end, answer.correction)
    return {number: (start, end) for number, start, end in rows}


def describe_answer(database: Database, correction: int) -> dict[str, Any] | None:
    """Read an answer's place, `text` and `type`, and the `spans` that it gave. None as for `read_answer`."""
    if not (answer := read_answer(database, correction)):
        return None
    _, document, start, end, kind = answer
    doc_id, text = database.rows("SELECT id, text FROM documents WHERE key = ?", document)[0]
    query = """SELECT start, "end" FROM corrections c JOIN marks ON correction = c.id
               WHERE part_of = ? AND start >= ? AND "end" <= ? ORDER BY start"""
    spans = [tuple(row) for row in database.rows(query, correction, start, end)]
    return {"doc_id": doc_id, "start": start, "end": end, "text": text[start:end], "type": kind, "spans": spans}
