"""Writes people's corrections: the row of each, the pins that it sets, and the earlier state that an undo needs."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, Self

from streamer.store.database import AMONG, Database, as_list, now
from streamer.store.ledger import Author


class CorrectionRow:
    """One correction while it is being made. Use it inside a transaction."""

    def __init__(self, database: Database, number: int) -> None:
        self._db = database
        self.id = number

    @classmethod
    def add(cls, database: Database, kind: str, author: Author) -> Self:
        """Begin a correction. If `author` has one already, this is a part of it."""
        last = database.value("SELECT coalesce(max(id), 0) FROM mentions")
        fields = {"by": author.name, "time": author.time or now(), "part_of": author.correction}
        return cls(database, database.insert("corrections", kind=kind, last_mention=last, **fields))

    def describe(self, kind: str, source: str | None, target: str | None) -> None:
        query = "UPDATE corrections SET kind = ?, source = ?, target = ? WHERE id = ?"
        self._db.execute(query, (kind, source, target, self.id))

    def set_title(self, title: str | None) -> None:
        """Record the title that a rename gives, or with None erase it."""
        self._db.execute("UPDATE corrections SET title = ? WHERE id = ?", (title, self.id))

    def note_named_after(self, chain: int | None) -> None:
        """Record the chain whose name was the title that a rename replaces. A copy could outlive `forget`."""
        self._db.execute("UPDATE corrections SET named_after = ? WHERE id = ?", (chain, self.id))

    def set_count(self, mentions: int) -> None:
        """Record how many mentions the correction concerned, where that is not how many it pinned."""
        self._db.execute("UPDATE corrections SET mentions = ? WHERE id = ?", (mentions, self.id))

    def note_issued(self, entity_id: str) -> None:
        """Record that this correction made the entity."""
        self._db.insert("entities_before", correction=self.id, entity=entity_id)

    def pin_entity(self, entity_id: str) -> None:
        """Pin an entity, so that repair leaves it alone."""
        self._db.execute(
            """INSERT OR IGNORE INTO entities_before (correction, entity, status, pinned)
               SELECT ?, id, status, pinned FROM entities WHERE id = ?""",
            (self.id, entity_id),
        )
        self._db.execute("UPDATE entities SET pinned = ? WHERE id = ?", (self.id, entity_id))

    def pin_mentions(
        self, mention_ids: Sequence[int], target: str | None, overruled: Sequence[str], *, vouched: bool
    ) -> None:
        """Pin mentions that are about to move to `target`. The entities which they leave join those in `overruled`."""
        listed = as_list(mention_ids)
        noted = self._db.execute(
            f"""INSERT OR IGNORE INTO mentions_before
                    (correction, mention, entity, confidence, pinned, overruled, vouched)
                SELECT ?, id, entity, confidence, pinned, overruled, vouched FROM mentions WHERE id {AMONG}""",
            (self.id, listed),
        )
        self._db.execute("UPDATE corrections SET mentions = mentions + ? WHERE id = ?", (noted.rowcount, self.id))
        groups = f"SELECT entity, overruled, json_group_array(id) FROM mentions WHERE id {AMONG} GROUP BY 1, 2"
        for source, earlier, group in self._db.rows(groups, listed):
            wrong = sorted({*json.loads(earlier or "[]"), *overruled, source or ""} - {target or ""})
            query = f"UPDATE mentions SET pinned = ?, overruled = ?, vouched = ? WHERE id {AMONG}"
            self._db.execute(query, (self.id, as_list(wrong) if wrong else None, vouched, group))

    def mark_undoing(self, number: int, mentions: int) -> None:
        """Record that this correction undoes correction `number`, which concerned that many mentions."""
        self._db.execute("UPDATE corrections SET undone_by = ? WHERE id = ?", (self.id, number))
        self.set_count(mentions)


def hand_on_renames(database: Database, source: str, target: str) -> bool:
    """Let the renames that `source` bears pass to `target`. Returns whether there were any."""
    query = "UPDATE corrections SET target = ? WHERE target = ? AND kind = 'rename' AND undone_by IS NULL"
    return database.execute(query, (target, source)).rowcount > 0


def titles_leading_to(database: Database, entity_ids: Iterable[str]) -> list[sqlite3.Row]:
    """Read the renames of these entities and of those merged into them: `id`, `target`, `title`, and its `heir`."""
    return database.rows(
        f"""WITH RECURSIVE merged (id, heir) AS (
                SELECT id, id FROM entities WHERE id {AMONG} AND titled AND merged_into IS NULL
                UNION SELECT e.id, heir FROM merged JOIN entities e ON e.merged_into = merged.id WHERE titled
            ) SELECT c.id, target, title, heir FROM merged CROSS JOIN corrections c ON target = merged.id
            WHERE title IS NOT NULL ORDER BY c.id""",
        as_list(entity_ids),
    )


def titled_and_empty(database: Database) -> list[str]:
    """List the new entities that have no mention left, but perhaps a title in a correction."""
    return database.column(
        """SELECT id FROM entities INDEXED BY entities_titled_and_empty
           WHERE titled AND source = 'new' AND mentions = 0 AND merged_into IS NULL"""
    )


def mark_untitled(database: Database, entity_ids: Iterable[str]) -> None:
    """Record that no correction holds a title that leads to these entities."""
    database.execute(f"UPDATE entities SET titled = 0 WHERE id {AMONG}", (as_list(entity_ids),))


def restore_pins(database: Database, mentions: Iterable[sqlite3.Row], entities: Iterable[sqlite3.Row]) -> None:
    """Put back the pins in these rows of `mentions_before` and `entities_before`."""
    database.executemany(
        "UPDATE mentions SET pinned = ?, overruled = ?, vouched = ? WHERE id = ?",
        [(row["pinned"], row["overruled"], row["vouched"], row["mention"]) for row in mentions],
    )
    database.executemany(
        "UPDATE entities SET pinned = ? WHERE id = ?", [(row["pinned"], row["entity"]) for row in entities]
    )


def whole_of(database: Database, number: int) -> int:
    """Return the answer that a correction is a part of, or else the correction itself."""
    return int(database.value("SELECT part_of FROM corrections WHERE id = ?", number) or number)


def list_corrections(database: Database) -> list[dict[str, Any]]:
    """Read every correction, oldest first. An answer stands for its parts."""
    query = """SELECT id, kind, "by", time, source, target, title, mentions, undone_by
               FROM corrections WHERE part_of IS NULL ORDER BY id"""
    return [dict(row) for row in database.rows(query)]
