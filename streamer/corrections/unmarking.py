"""The part of an undo that concerns marks: the marked mention goes, and those that it replaced come back."""

import sqlite3

from streamer.corrections.marks import add_linked
from streamer.corrections.session import CorrectionSession
from streamer.detection.spans import MentionSpan
from streamer.newkb.overrides import SIGNAL
from streamer.records import is_new
from streamer.store.database import Database
from streamer.store.documents import Pin, Reasons, set_first_entity
from streamer.store.ledger import resolve
from streamer.store.lessons import read_answer, standing_answers, type_key
from streamer.store.marks import marked_mention, overlapped, replaced_by_mark

_REPLACING = f"""
SELECT correction FROM replaced_mentions r JOIN corrections c ON c.id = correction WHERE undone_by IS NULL
AND (marked = ?1 OR mention IN (SELECT mention FROM mentions_before WHERE correction = ?1)
     OR (pinned IS NULL AND json_extract(reasons, '$.signals.{SIGNAL}') = ?1))"""
_RETIRING = """
WITH RECURSIVE heirs (id) AS (SELECT ? UNION SELECT merged_into FROM entities JOIN heirs USING (id))
SELECT pinned FROM heirs JOIN entities USING (id) WHERE status IN ('merged', 'rejected')"""


def built_on(database: Database, number: int) -> set[int]:
    """Find the later marks that replaced a correction's mentions, or those that followed it.

    For a mark or an answer, also find the later decisions in its place, those that ended an entity of what it
    replaced, and the answers that rule that out.
    """
    later = set(database.column(_REPLACING, number))
    if own := marked_mention(database, number):
        later.add(own["pinned"])
    if document := _document_of(database, number):
        answers = standing_answers(database, document)
        for old in replaced_by_mark(database, number):
            later.update(database.column(_RETIRING, old["entity"]))
            around = (own for own in answers if own.start <= old["start"] and old["end"] <= own.end)
            later.update(own.correction for own in around if type_key(own.type) == type_key(old["type"]))
            for row in overlapped(database, document, old["start"], old["end"]):
                later.update((row["marked"], row["found_by"] and row["pinned"]))  # given mentions may overlap
    return {other for other in later if other and other > number}


def unmark(session: CorrectionSession, number: int) -> None:
    """Withdraw a mark's mention, if the document still has it, and restore what a mark or an answer replaced."""
    database = session.db
    if not (document := _document_of(database, number)):
        return
    if own := marked_mention(database, number):
        session.ledger.log(session.kind, session.author, own["entity"], own["entity"], [own["id"]])
        session.ledger.withdraw_mentions([own["id"]], "withdraw", session.author)
    replaced = replaced_by_mark(database, number)
    # What a detector has found there since has to make room.
    present = [row for old in replaced for row in overlapped(database, document, old["start"], old["end"])]
    detected = {row["id"] for row in present if row["found_by"] and not (row["pinned"] or row["marked"])}
    session.ledger.withdraw_mentions(sorted(detected), "withdraw", session.author)
    taken = {(row["start"], row["end"]) for row in present if row["id"] not in detected}
    homes: dict[str | None, str | None] = {}
    for old in replaced:
        if (old["start"], old["end"]) not in taken:
            if old["entity"] not in homes:
                homes[old["entity"]] = _revived(session, old)
            _restore(session, document, old, homes[old["entity"]])


def _document_of(database: Database, number: int) -> int | None:
    """Find the document that still has a mark's mention, or an answer's passage."""
    if own := marked_mention(database, number):
        return int(own["document"])
    return answered.document if (answered := read_answer(database, number)) else None


def _revived(session: CorrectionSession, old: sqlite3.Row) -> str | None:
    """Return the entity to which a replaced mention goes back. One that was removed as empty lives again."""
    home = old["entity"] and resolve(session.db, old["entity"])
    if is_new(home) and session.db.value("SELECT status FROM entities WHERE id = ?", home) == "removed":
        session.ledger.set_status(home, old["status"], session.kind, session.author)
    return session.home(old["entity"])


def _restore(session: CorrectionSession, document: int, old: sqlite3.Row, home: str | None) -> None:
    """Store a replaced mention again. Its chain is encoded anew, since the encoder or the text may have changed."""
    linker, span = session.linker(), MentionSpan(old["start"], old["end"], old["type"], found_by=old["found_by"])
    why = Reasons(*(old[name] for name in Reasons._fields))
    row = linker.draft(document, span, linker.analyse(document, span), why)._replace(
        entity=home, **{name: old[name] for name in ("confidence", "gold", "tagger_version", "marked")}
    )
    pin = Pin(old["mention"], home, old["confidence"], old["pinned"], old["overruled"], old["vouched"])
    set_first_entity(session.db, add_linked(session, row, pin), old["first_entity"])
