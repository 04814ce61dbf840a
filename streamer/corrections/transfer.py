"""Exports corrections to another workspace, and imports them. They name mentions by document and span, since the ids of
mentions and new entities differ there.

A record has what is left of one correction that was not undone: the mentions that no later one has decided again.
Of a confirm, the entity's status may be all that is left. An answer's record has its marks, and one of those has a
record of its own only if it pins an entity.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from streamer.corrections.answers import answer, latest_answers, left_out
from streamer.corrections.kinds import MAX_TITLE, Count, TypeName
from streamer.corrections.marks import in_the_way, mark
from streamer.corrections.session import CorrectionSession, Find
from streamer.errors import InputError
from streamer.records import Text, is_new
from streamer.store.database import Database
from streamer.store.ledger import LIVE, Author, resolve
from streamer.store.lessons import describe_answer, standing_answers, standing_parts, type_key
from streamer.store.marks import marked_mention, overlapped, replaced_by_mark

_ANCHORS = 12
_SPANS = 'SELECT d.id AS doc_id, start, "end", m.text FROM mentions m JOIN documents d ON d.key = document'
_CONFIRMED = """SELECT 1 FROM corrections c JOIN entities_before b ON b.correction = c.id AND b.entity = c.source
                JOIN entities e ON e.id = b.entity
                WHERE c.id = ? AND kind = 'confirm' AND b.status = 'provisional' AND e.status = 'confirmed'"""


class Place(BaseModel):
    """A mention, by its document and span."""

    doc_id: Text
    start: Count
    end: Count
    text: Text


class Marked(Place):
    """A span that a person marked, with its type."""

    type: Text | None = None


class Answered(Place):
    """A passage, with the spans in the document that a person gave as all its mentions of a type."""

    type: TypeName
    spans: list[tuple[Count, Count]]

    @model_validator(mode="after")
    def _check_spans(self) -> Self:
        edges = [self.start, *chain.from_iterable(self.spans), self.end]
        words = (self.text[start - self.start : end - self.start].strip() for start, end in self.spans)
        if edges != sorted(edges) or not all(words):
            raise ValueError("the spans have to hold words of the passage, in order and without overlaps")
        return self


class Ruling(BaseModel):
    """A decision that these mentions name `entity`, or with None no entity, and none of `overruled`."""

    entity: Text | None
    overruled: list[Text] = []
    confidence: float = Field(1, ge=0, le=1)
    vouched: bool | None = None  # see mentions.vouched in schema.sql
    mentions: list[Place]

    @property
    def is_vouched(self) -> bool:
        """Files written from format 1 lack the field, and say it by the confidence."""
        return self.confidence >= 0.99 if self.vouched is None else self.vouched


class Anchored(BaseModel):
    """A new entity, by its size and some of its mentions."""

    size: Count
    confirmed: bool = False
    anchors: list[Place]


class Record(BaseModel):
    """One correction, as a line of the exported file."""

    kind: Literal["merge", "fold", "split", "relink", "reject", "confirm", "separate", "rename", "mark", "answer"]
    by: Text
    time: Text
    source: Text | None = None
    target: Text | None = None
    title: Text | None = Field(None, max_length=MAX_TITLE)
    marked: Marked | None = None
    replaced: list[Place] = []  # by the mark, or by the marks that it replaced
    answered: Answered | None = None
    rulings: list[Ruling] = []
    entities: dict[Text, Anchored] = {}


def export_records(database: Database) -> Iterator[Record]:
    """Read the corrections that have not been undone, oldest first. A title that a split handed on comes last."""
    query = """SELECT id, kind, "by", time, iif(kind = 'rename', target, source) AS source, target, title
               FROM corrections c WHERE undone_by IS NULL AND kind != 'undo'
               ORDER BY kind = 'rename' AND c.source != target, id"""
    answers = {own.correction: standing_parts(database, own) for own in latest_answers(standing_answers(database))}
    parts = set(chain.from_iterable(answers.values()))
    for row in database.rows(query):
        if row["id"] in answers and (passage := describe_answer(database, row["id"])):
            yield Record(**row, answered=Answered(**passage | {"spans": list(answers[row["id"]].values())}))
            continue
        decided = database.rows(
            """SELECT m.entity, m.overruled, m.confidence, m.vouched, d.id AS doc_id, start, "end", m.text
               FROM mentions_before b JOIN mentions m ON m.id = mention JOIN documents d ON d.key = document
               WHERE correction = ?1 AND m.pinned = ?1 ORDER BY m.id""",
            row["id"],
        )
        rulings: dict[tuple[object, ...], Ruling] = {}
        for mention in decided:
            fields = {**mention, "overruled": json.loads(mention["overruled"] or "[]"), "mentions": []}
            rulings.setdefault(tuple(mention[:4]), Ruling(**fields)).mentions.append(Place(**mention))
        title = row["title"]
        if title != database.value(
            "SELECT given_title FROM entities WHERE id = ? AND status != 'merged'", row["source"]
        ):
            title = None
        marked, replaced = None, []
        if (rulings or row["id"] not in parts) and (own := marked_mention(database, row["id"])):
            marked = Marked(**own, doc_id=database.value("SELECT id FROM documents WHERE key = ?", own["document"]))
            replaced = _replaced(database, row["id"], own["document"])
        if rulings or title or marked or database.value(_CONFIRMED, row["id"]):
            named = (row["source"], row["target"], *(ruling.entity for ruling in rulings.values()))
            anchored = {entity_id: _anchored(database, entity_id) for entity_id in named if is_new(entity_id)}
            entities = {entity_id: own for entity_id, own in anchored.items() if own.size}
            yield Record(
                **{**row, "title": title},
                marked=marked,
                replaced=replaced,
                rulings=list(rulings.values()),
                entities=entities,
            )


def _replaced(database: Database, number: int, document: int) -> list[Place]:
    """List the places that have no mention because of a mark, or of the marks that it replaced."""
    doc_id, text = database.rows("SELECT id, text FROM documents WHERE key = ?", document)[0]
    rows, gone = replaced_by_mark(database, number), set()
    while rows:
        gone |= {(row["start"], row["end"]) for row in rows}
        rows = [old for row in rows if row["marked"] for old in replaced_by_mark(database, row["marked"])]
    gone -= set(map(tuple, database.rows('SELECT start, "end" FROM mentions WHERE document = ?', document)))
    return [Place(doc_id=doc_id, start=start, end=end, text=text[start:end]) for start, end in sorted(gone)]


def _anchored(database: Database, entity_id: str) -> Anchored:
    rows = database.rows(f"{_SPANS} WHERE entity = ? ORDER BY m.id LIMIT ?", entity_id, _ANCHORS)
    size, status = database.rows("SELECT mentions, status FROM entities WHERE id = ?", entity_id)[0]
    return Anchored(size=size, confirmed=status == "confirmed", anchors=[Place(**row) for row in rows])


def read_records(path: Path) -> list[Record]:
    try:
        lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    records = []
    for number, line in enumerate(lines, 1):
        try:
            records += [Record.model_validate(json.loads(line))] if line.strip() else []
        except (ValueError, RecursionError) as error:
            problem = error.errors()[0] if isinstance(error, ValidationError) else {"loc": (), "msg": "it is not JSON"}
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".lstrip(": ")
            raise InputError(f"{path}, line {number}, is not an exported correction: {cause}") from None
    return records


class Importer:
    """Applies another workspace's records to this one.

    `begin` opens a correction of a kind, in someone's name. `tally` counts by their fate the mentions, marks,
    answers and renames, and the confirms that have no mention left.
    """

    def __init__(self, database: Database, find: Find, begin: Callable[[str, Author], CorrectionSession]) -> None:
        self._db = database
        self._find = find
        self._begin = begin
        self._local: dict[str, str] = {}  # the new entities here that stand for those of the records
        self._first = database.value("SELECT coalesce(max(id), 0) + 1 FROM corrections")
        self.tally = dict.fromkeys(("applied", "present", "missing", "conflicts"), 0)

    def run(self, records: Sequence[Record]) -> None:
        # Answers and marks come first, since any record may name a mention that one of them makes.
        marks = []
        for record in records:
            if record.answered:
                self.tally[self._answer(record, record.answered)] += 1
            elif record.marked:
                marks.append((record, self._mark(record, record.marked)))
        entities = {foreign: own for record in records for foreign, own in record.entities.items()}
        # An entity here goes to the largest that has a claim on it, as the larger part of a split keeps the id.
        for foreign, own in sorted(entities.items(), key=lambda item: -item[1].size):
            holders = Counter(row[1] for place in own.anchors if (row := self._locate(place)) and is_new(row[1]))
            if free := [holder for holder, _ in holders.most_common() if holder not in self._local.values()]:
                self._local[foreign] = str(free[0])
        for record, session in (*marks, *((record, None) for record in records if not record.marked)):
            self._apply(record, session)

    def _mark(self, record: Record, span: Marked) -> CorrectionSession | None:
        """Mark a span, unless a person here has decided about its words. Returns the correction, if one was made."""
        if not (document := self._document_with(span)):
            self.tally["missing"] += 1
            return None
        old = in_the_way(self._db, document, span.start, span.end)
        if decided := [row for row in old if row["pinned"] or row["marked"]]:
            same = (decided[0]["start"], decided[0]["end"], decided[0]["type"]) == (span.start, span.end, span.type)
            self.tally["present" if same else "conflicts"] += 1
            return None
        session = self._begin("mark", Author(record.by, record.time))
        mark(session, document, span.start, span.end, span.type, also=self._replaceable(document, record.replaced))
        self.tally["applied"] += 1
        return session

    def _answer(self, record: Record, given: Answered) -> str:
        """Answer a passage, unless a person here has decided otherwise about it. Returns the answer's fate."""
        if not (document := self._document_with(given)):
            return "missing"
        passage, kind = (given.start, given.end), type_key(given.type)
        for own in latest_answers(standing_answers(self._db, document)):
            if type_key(own.type) == kind and own.start < given.end and given.start < own.end:
                same = (own.start, own.end) == passage and list(standing_parts(self._db, own).values()) == given.spans
                return "present" if same else "conflicts"
        changed = left_out(self._db, document, passage, given.type, given.spans) + [
            row
            for span in given.spans
            for row in in_the_way(self._db, document, *span)
            if (row["start"], row["end"], type_key(row["type"])) != (*span, kind) or not row["entity"]
        ]
        if any(row["pinned"] or row["marked"] for row in changed):
            return "conflicts"
        answer(self._begin("answer", Author(record.by, record.time)), document, passage, given.type, given.spans)
        return "applied"

    def _document_with(self, place: Place) -> int | None:
        """Find the document here that has these words at this place."""
        for key, text in self._db.rows("SELECT key, text FROM documents WHERE id = ?", place.doc_id):
            if place.text.strip() and place.end <= len(text) and text[place.start : place.end] == place.text:
                return int(key)
        return None

    def _replaceable(self, document: int, places: Sequence[Place]) -> list[sqlite3.Row]:
        """Read a document's mentions at these places, except those about which a person here has decided."""
        return [
            row
            for place in places
            for row in overlapped(self._db, document, place.start, place.end)
            if (row["start"], row["end"], row["text"]) == (place.start, place.end, place.text)
            and not (row["pinned"] or row["marked"])
        ]

    def _apply(self, record: Record, marking: CorrectionSession | None) -> None:
        """Apply a record's rulings and title. `marking` is the correction that has marked its span, if one has."""
        if record.kind == "confirm" and not record.rulings:
            self._confirm(record)
            return
        wanted = [(ruling, ids) for ruling in record.rulings if (ids := self._undecided(ruling))]
        renamed = self._renamed(record)
        if not (wanted or renamed):
            return
        kind = "relink" if record.kind == "mark" else record.kind
        session = marking or self._begin(kind, Author(record.by, record.time))
        for ruling, _ in wanted:
            if ruling.entity and is_new(ruling.entity) and self._here(ruling.entity) is None:
                self._local[ruling.entity] = session.issue()
        session.concerns(self._here(record.source), self._here(record.target))
        for ruling, mention_ids in wanted:
            target = self._here(ruling.entity)
            overruled = [self._here(other) or "" for other in ruling.overruled]
            session.place(
                mention_ids, target and session.entity(target), overruled, ruling.confidence, vouched=ruling.is_vouched
            )
            there = record.entities.get(ruling.entity or "")
            if record.kind == "confirm" and target and there and there.confirmed:
                session.vouch(target)
        if marking:
            marking.row.set_count(1)
        if renamed and record.title:
            session.rename(session.entity(renamed), record.title)

    def _confirm(self, record: Record) -> None:
        """Confirm an entity whose mentions later corrections decided again, unless a person here has decided it."""
        there, entity_id = record.entities.get(record.source or ""), self._here(record.source)
        if not (there and there.confirmed and entity_id and is_new(entity_id)):
            self.tally["missing"] += 1
            return
        status, pinned = self._db.rows("SELECT status, pinned FROM entities WHERE id = ?", entity_id)[0]
        if status == "confirmed":
            self.tally["present"] += 1
        elif pinned is not None and pinned < self._first:
            self.tally["conflicts"] += 1
        else:
            session = self._begin("confirm", Author(record.by, record.time))
            session.concerns(entity_id, entity_id)
            session.vouch(entity_id)
            self.tally["applied"] += 1

    def _undecided(self, ruling: Ruling) -> list[int]:
        target, found = self._here(ruling.entity), []
        lacking = ruling.entity is not None and target is None
        for place in ruling.mentions:
            row = self._locate(place)
            if row is None or (lacking and not is_new(ruling.entity)):
                self.tally["missing"] += 1
            elif row[2] is not None and row[2] < self._first:
                self.tally["present" if row[1] == target and not lacking else "conflicts"] += 1
            else:
                self.tally["applied"] += 1
                found.append(row[0])
        return found

    def _renamed(self, record: Record) -> str | None:
        if not record.title:
            return None
        entity_id = self._here(record.source)
        given = self._db.value("SELECT given_title FROM entities WHERE id = ?", entity_id)
        outcome = {None: "applied", record.title: "present"}.get(given, "conflicts") if entity_id else "missing"
        self.tally[outcome] += 1
        return entity_id if outcome == "applied" else None

    def _here(self, foreign: str | None) -> str | None:
        """Return the entity here that stands for one of the other workspace's."""
        if not foreign:
            return None
        if not is_new(foreign):
            return found.id if (found := self._find(foreign)) else None
        # An earlier record may have merged it away, and then it no longer stands for this one.
        local = self._local.get(foreign)
        status = self._db.value("SELECT status FROM entities WHERE id = ?", local)
        return resolve(self._db, local) if local and status in LIVE else None

    def _locate(self, place: Place) -> tuple[int, str | None, int | None] | None:
        """Find the mention at this place. Returns its id, entity and pin."""
        rows = self._db.rows(
            """SELECT id, entity, pinned FROM mentions WHERE document = (SELECT key FROM documents WHERE id = ?)
               AND (start, "end", text) = (?, ?, ?)""",
            *(place.doc_id, place.start, place.end, place.text),
        )
        return (rows[0][0], rows[0][1], rows[0][2]) if rows else None
