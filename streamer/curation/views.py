"""Reads a workspace for people. Every query is bounded by an index, so none slows down as the stream grows."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from streamer.curation import shapes
from streamer.curation.corrections import LARGEST
from streamer.curation.shapes import Card, Page
from streamer.errors import NotFound
from streamer.linking.overlay import Overlay
from streamer.records import is_new
from streamer.store.database import AMONG, Database, as_list
from streamer.store.ledger import HISTORY, last_seq

Item = TypeVar("Item")

_AROUND = 110  # characters on each side of a mention
_CANDIDATES = 5
_MOST_ALIASES = 20
_SPAN = 'm.id AS mention_id, start, "end", m.text, m.type, entity AS entity_id, confidence, pinned AS correction'
# A new entity that has lost its mentions has no title, but a correction remembers which they were.
_FORMER_NAME = """SELECT m.text FROM corrections c JOIN mentions_before b ON b.correction = c.id
                  JOIN mentions m ON m.id = mention WHERE c.source = ?1 AND b.entity = ?1 LIMIT 1"""


def paged(database: Database, rows: Sequence[sqlite3.Row], limit: int, make: Callable[[Any], Item]) -> Page[Item]:
    """`rows` has one more than `limit` if there is another page. Their first column is the cursor."""
    more = rows[limit - 1][0] if len(rows) > limit else None
    return Page(items=[make(row) for row in rows[:limit]], next=more, seq=last_seq(database))


def why(reasons: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Explained` that a decision's stored reasons give."""
    ranked = sorted([*reasons["kb"], *reasons["new"]], key=lambda each: -each[1])[:_CANDIDATES]
    return {"outcome": reasons["outcome"], "candidates": ranked, "signals": reasons["signals"]}


class Views:
    """For one moment of the workspace: use it inside a read transaction."""

    def __init__(self, database: Database, overlay: Overlay) -> None:
        self.db = database
        self.overlay = overlay
        self._cards: dict[str, Card | None] = {}
        self._texts: dict[int, tuple[str, str]] = {}

    def card(self, entity_id: str) -> Card | None:
        if entity_id not in self._cards:
            self._cards[entity_id] = self._card(entity_id)
        return self._cards[entity_id]

    def cards(self, entity_ids: Iterable[str | None]) -> dict[str, Card]:
        return {each: card for each in entity_ids if each and (card := self.card(each))}

    def cards_of(self, mentions: Sequence[shapes.Explained]) -> dict[str, Card]:
        named = ((m.entity_id, m.first_entity_id, *(each for each, _ in m.candidates)) for m in mentions)
        return self.cards(each for own in named for each in own)

    def follow(self, entity_id: str) -> tuple[Card, list[str]]:
        """The entity that any id ever issued stands for now, and the ids that led there."""
        path = [entity_id]
        while into := self.db.value("SELECT merged_into FROM entities WHERE id = ?", path[-1]):
            path.append(into)
        if not is_new(path[-1]) and (entry := self.overlay.find(path[-1])) and entry.entity.id != path[-1]:
            path.append(entry.entity.id)
        if card := self.card(path[-1]):
            return card, path[:-1]
        raise NotFound(f"there is no entity {entity_id!r}, in the background KB or the NEW-KB")

    def snippets(self, mention_ids: Sequence[int]) -> list[shapes.Snippet]:
        rows = self.db.rows(f"SELECT {_SPAN}, document FROM mentions m WHERE id {AMONG}", as_list(mention_ids))
        return list(map(self._snippet, rows))

    def mentions(self, entity_id: str | None, cursor: int | None, limit: int) -> Page[shapes.Snippet]:
        """An entity's come name by name; without one, all come in the order in which they were stored."""
        select = f"SELECT {_SPAN}, document FROM mentions m"
        if entity_id is None:
            rows = self.db.rows(f"{select} WHERE id > ? ORDER BY id LIMIT ?", cursor or 0, limit + 1)
            return paged(self.db, rows, limit, self._snippet)
        entity_id, key = self.follow(entity_id)[0].id, self.db.value("SELECT key FROM mentions WHERE id = ?", cursor)
        if cursor and key is None:
            raise NotFound("the mention at this cursor has been withdrawn; list them again from the start")
        rows = self.db.rows(
            f"{select} WHERE entity = ? AND key = ? AND id > ? ORDER BY id LIMIT ?", entity_id, key, cursor, limit + 1
        )
        rows += self.db.rows(
            f"{select} WHERE entity = ? AND key > ? ORDER BY key, id LIMIT ?", entity_id, key or "", limit + 1
        )
        return paged(self.db, rows, limit, self._snippet)

    def document(self, doc_id: str, cursor: int | None, limit: int) -> shapes.DocumentView:
        found = self.db.rows("SELECT key, id, time, batch, text FROM documents WHERE id = ?", doc_id)
        if not found:
            raise NotFound(f"there is no document {doc_id!r}")
        rows = self.db.rows(
            f"""SELECT {_SPAN}, first_entity AS first_entity_id, name, reasons
                FROM mentions m INDEXED BY mentions_by_document JOIN chains c ON c.id = chain
                WHERE m.document = ? AND m.id > ? ORDER BY m.id LIMIT ?""",
            *(found[0]["key"], cursor or 0, limit + 1),
        )
        page = paged(self.db, rows, limit, lambda row: shapes.Explained(**row, **why(json.loads(row["reasons"]))))
        cards = self.cards_of(page.items)
        return shapes.DocumentView(**found[0], mentions=page.items, entities=cards, next=page.next, seq=page.seq)

    def history(self, entity_id: str, cursor: int | None, limit: int) -> Page[shapes.Event]:
        """Newest first, without the arrivals of mentions."""
        side = f"""SELECT * FROM (
            SELECT seq FROM changes INDEXED BY history_by_{{}} WHERE "{{}}" = ?1 AND {HISTORY} AND seq < ?2
            ORDER BY seq DESC LIMIT ?3)"""
        rows = self.db.rows(
            f"""SELECT seq, batch, h.kind, h."by", h.time, "from", "to", correction, undone_by,
                    json_array_length(mention_ids) AS mentions
                FROM changes h LEFT JOIN corrections c ON c.id = correction
                WHERE seq IN ({side.format("source", "from")} UNION {side.format("target", "to")})
                ORDER BY seq DESC LIMIT ?3""",
            *(entity_id, cursor or LARGEST, limit + 1),
        )
        return paged(self.db, rows, limit, self._event)

    def corrections(self, cursor: int | None, limit: int) -> Page[shapes.Logged]:
        query = "SELECT * FROM corrections WHERE id < ? ORDER BY id DESC LIMIT ?"
        rows = self.db.rows(query, cursor or LARGEST, limit + 1)
        return paged(
            self.db, rows, limit, lambda row: shapes.Logged(**row, entities=self.cards((row["source"], row["target"])))
        )

    def _event(self, row: sqlite3.Row) -> shapes.Event:
        source, target = (self.card(row[end]) if row[end] else None for end in ("from", "to"))
        return shapes.Event(**row, source=source, target=target)

    def _card(self, entity_id: str) -> Card | None:
        rows = self.db.rows("SELECT *, pinned IS NOT NULL AS vouched FROM entities WHERE id = ?", entity_id)
        fields: dict[str, Any] = {}
        if not is_new(entity_id) and (entry := self.overlay.find(entity_id)):
            fields = {**vars(entry.entity), "source": "kb", "status": "confirmed"}
            fields["aliases"] = entry.entity.aliases[:_MOST_ALIASES]
        elif not rows and entity_id in self.overlay.retired:
            fields = {"id": entity_id, "title": "", "source": "kb", "status": "removed"}
        if rows:
            fields |= rows[0]
            fields["title"] = fields["title"] or self.db.value(_FORMER_NAME, entity_id) or ""
        return Card(**fields) if fields else None

    def _snippet(self, row: sqlite3.Row) -> shapes.Snippet:
        if (key := row["document"]) not in self._texts:
            doc_id, text = self.db.rows("SELECT id, text FROM documents WHERE key = ?", key)[0]
            self._texts[key] = doc_id, text
        (doc_id, text), start, end = self._texts[key], row["start"], row["end"]
        before, after = text[max(0, start - _AROUND) : start], text[end : end + _AROUND]
        if start > _AROUND:
            before = "…" + (before.partition(" ")[2] or before)
        if end + _AROUND < len(text):
            after = (after.rpartition(" ")[0] or after) + "…"
        return shapes.Snippet(**row, doc_id=doc_id, before=before, after=after)
