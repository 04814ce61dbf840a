"""Makes a span that a person marked a mention, in place of those that it overlaps.

The span and its type are the person's. Its entity is the linker's, and is pinned only if a person has named it.
A stored mention's span and type never change: it is withdrawn and another is linked, as the change log can tell.
"""

import json
import sqlite3
from collections.abc import Sequence

from streamer.corrections.session import CorrectionSession
from streamer.detection.spans import PERSON, MentionSpan, replaced_by
from streamer.errors import InputError
from streamer.newkb.storing import reasons
from streamer.records import NEW_PREFIX, is_new
from streamer.store.database import Database
from streamer.store.documents import MentionRow, Pin, add_mentions
from streamer.store.marks import add_mark, note_replaced, overlapped


def in_the_way(database: Database, document: int, start: int, end: int) -> list[sqlite3.Row]:
    """Read the mentions that a mark on this span would replace, the longest first."""
    rows = overlapped(database, document, start, end)
    return [rows[place] for place in replaced_by(start, end, [(row["start"], row["end"]) for row in rows])]


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """Check a span, and return it without the spaces at its edges. Errors are stored, so they quote no text."""
    if start >= end:
        raise InputError(f"{start}..{end} is not a span; give start < end, with end exclusive")
    if end > len(text):
        raise InputError(
            f"{start}..{end} ends after the text, which has {len(text)} characters; count offsets in code points"
        )
    if not (words := text[start:end].strip()):
        raise InputError(f"{start}..{end} holds only spaces; check its offsets")
    start = text.index(words, start)
    return start, start + len(words)


def mark(
    session: CorrectionSession,
    document: int,
    start: int,
    end: int,
    kind: str | None,
    target: str | None = None,
    also: Sequence[sqlite3.Row] = (),
) -> None:
    """Make a span a mention of type `kind`. `target` is a live entity, or `new:`; without it the linker decides.

    `also` has mentions to replace besides those in the way.
    """
    database, ledger, linker = session.db, session.ledger, session.linker()
    old = list({row["id"]: row for row in (*in_the_way(database, document, start, end), *also)}.values())
    old_ids, same = [row["id"] for row in old], [row for row in old if (row["start"], row["end"]) == (start, end)]
    session.holders(old_ids)
    span = MentionSpan(start, end, kind, found_by=PERSON)
    analysis = linker.analyse(document, span, old_ids)
    decision = linker.decide(document, span, analysis)  # while the old mentions' entities are still candidates

    add_mark(database, session.id, document, (start, end), kind)
    take_away(session, old)

    decided = [row for row in old if row["pinned"] and row["entity"]]
    kept = decided[0] if len({row["entity"] for row in decided}) == 1 else None
    first = kept["entity"] if kept else decision.entity_id
    if not first and decision.outcome == "nil" and not (first := _emptied(database, old)):
        first = ledger.issue()
        target = first if target == NEW_PREFIX else target
    row = linker.draft(document, span, analysis, reasons(decision))._replace(
        entity=first, confidence=decision.confidence, gold=same[0]["gold"] if same else None, marked=session.id
    )
    mention_id = add_linked(session, row)

    if target:
        target = session.issue() if target == NEW_PREFIX else target
        session.place([mention_id], target)
    elif kept:
        overruled = json.loads(kept["overruled"] or "[]")
        session.place([mention_id], first, overruled, kept["confidence"], vouched=bool(kept["vouched"]))
    else:
        ledger.log(session.kind, session.author, first, first, [mention_id])
    session.concerns(first, target or first)
    session.row.set_count(1)


def take_away(session: CorrectionSession, old: Sequence[sqlite3.Row]) -> None:
    """Withdraw mentions, and keep what an undo needs of them. The correction has its row in `marks` already."""
    old_ids = [row["id"] for row in old]
    note_replaced(session.db, session.id, old_ids)
    for entity_id in filter(is_new, (row["entity"] for row in old if row["pinned"])):
        session.row.pin_entity(entity_id)
    session.ledger.withdraw_mentions(old_ids, "withdraw", session.author)


def add_linked(session: CorrectionSession, row: MentionRow, pin: Pin | None = None) -> int:
    """Store a mention, and log it as new. Returns its id."""
    mention_id = add_mentions(session.db, [(row, pin)])
    session.ledger.log("link", session.author, None, row.entity, [mention_id])
    session.ledger.count(0, 1)
    return mention_id


def _emptied(database: Database, old: Sequence[sqlite3.Row]) -> str | None:
    """Find a new entity that had only the replaced mentions. The marked one takes it over, so that its id lasts."""
    query = "SELECT mentions FROM entities WHERE id = ?"
    return next((own for own in filter(is_new, (row["entity"] for row in old)) if not database.value(query, own)), None)
