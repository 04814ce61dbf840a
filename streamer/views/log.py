"""Reads what was done: the log of corrections, and an entity's history."""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence

from streamer.corrections.kinds import LARGEST
from streamer.records import is_new
from streamer.store.database import AMONG, as_list
from streamer.store.ledger import HISTORY
from streamer.store.lessons import describe_answer
from streamer.store.marks import describe_mark
from streamer.views import schemas
from streamer.views.queries import Views, paged
from streamer.views.schemas import Page

_SAMPLE = 200  # the mentions of a change whose spellings are read
_SPELLINGS = 5
_CORRECTION = """SELECT id, kind, "by", time, source, target, title, mentions, undone_by,
                 (SELECT name FROM chains WHERE chains.id = named_after) AS former_name FROM corrections"""
_EARLIER_RENAME = """SELECT title FROM corrections WHERE kind = 'rename' AND ?1 IN (source, target) AND id < ?2
                     AND coalesce(undone_by > ?2, 1) ORDER BY id DESC LIMIT 1"""
_SPLIT_OFF = f"""SELECT mention_ids FROM changes WHERE "to" = ? AND {HISTORY} AND correction = ?"""


def corrections(views: Views, cursor: int | None, limit: int) -> Page[schemas.Logged]:
    """List the corrections, newest first. An answer stands for its parts."""
    query = f"{_CORRECTION} WHERE id < ? AND part_of IS NULL ORDER BY id DESC LIMIT ?"
    rows = views.db.rows(query, cursor or LARGEST, limit + 1)
    return paged(views.db, rows, limit, lambda row: _logged(views, row))


def correction(views: Views, number: int) -> schemas.Logged | None:
    rows = views.db.rows(f"{_CORRECTION} WHERE id = ?", number)
    return _logged(views, rows[0]) if rows else None


def history(views: Views, entity_id: str, cursor: int | None, limit: int) -> Page[schemas.Event]:
    """List the changes to an entity, newest first. Mentions that came or went with a document are left out."""
    side = f"""SELECT seq FROM (
        SELECT seq FROM changes WHERE "{{}}" = ?1 AND {HISTORY} AND seq < ?2 ORDER BY seq DESC LIMIT ?3)"""
    rows = views.db.rows(
        f"""SELECT seq, batch, kind, "by", time, "from", "to", correction, mention_ids FROM changes
            WHERE seq IN ({side.format("from")} UNION {side.format("to")}) ORDER BY seq DESC LIMIT ?3""",
        *(entity_id, cursor or LARGEST, limit + 1),
    )
    return paged(views.db, rows, limit, lambda row: _event(views, row))


def _event(views: Views, row: sqlite3.Row) -> schemas.Event:
    source, target = (views.card(row[end]) if row[end] else None for end in ("from", "to"))
    mention_ids, logged = json.loads(row["mention_ids"]), row["correction"] and correction(views, row["correction"])
    return schemas.Event(
        **row,
        source=source,
        target=target,
        mentions=len(mention_ids),
        spellings=_spellings(views, mention_ids),
        undone_by=logged and logged.undone_by,
        logged=logged,
    )


def _logged(views: Views, row: sqlite3.Row) -> schemas.Logged:
    database, number, fields = views.db, row["id"], dict(row)
    before = database.rows("SELECT mention, entity FROM mentions_before WHERE correction = ? LIMIT ?", number, _SAMPLE)
    mention_ids = [mention_id for mention_id, _ in before]
    if row["kind"] == "split" and (moved := database.value(_SPLIT_OFF, row["target"], number)):
        mention_ids = json.loads(moved)  # a split also pins the mentions that stay, and format 1 counted them
        fields["mentions"] = len(mention_ids)
    elif row["kind"] == "rename":
        fields["former_title"] = row["former_name"] or _former_title(views, row["source"], number)
    elif row["kind"] == "mark":
        fields["marked"] = describe_mark(database, number)
    elif row["kind"] == "answer":
        fields["answered"] = describe_answer(database, number)
    elif row["kind"] == "undo":
        query = "SELECT id FROM corrections WHERE undone_by = ? AND part_of IS NULL"
        fields["undoes"] = correction(views, database.value(query, number))
    return schemas.Logged(
        **fields,
        spellings=_spellings(views, mention_ids),
        several_sources=row["kind"] != "separate" and len({entity_id for _, entity_id in before}) > 1,
        entities=views.cards((row["source"], row["target"])),
    )


def _former_title(views: Views, entity_id: str, rename: int) -> str | None:
    """Return the title that a person or the KB had given an entity before this rename."""
    for (title,) in views.db.rows(_EARLIER_RENAME, entity_id, rename):
        return str(title) if title else None
    entry = None if is_new(entity_id) else views.overlay.find(entity_id)
    return entry.entity.title if entry else None


def _spellings(views: Views, mention_ids: Sequence[int]) -> list[str]:
    texts = views.db.column(f"SELECT text FROM mentions WHERE id {AMONG}", as_list(mention_ids[:_SAMPLE]))
    return [text for text, _ in Counter(texts).most_common(_SPELLINGS)]
