"""Moves mentions and changes the status of entities, and writes each such change to the change log."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count

from streamer.records import NEW_PREFIX, Entity
from streamer.store.database import AMONG, Database, as_list
from streamer.store.full_text import unindex_document

LIVE = ("provisional", "confirmed")
# The wording is that of the partial indexes, which is what lets SQLite use them.
HISTORY = "kind NOT IN ('link', 'withdraw')"
_UP_TO_DATE = """ON CONFLICT (id) DO UPDATE SET
    title = coalesce(given_title, excluded.title), type = excluded.type, status = 'confirmed', merged_into = NULL
WHERE (title, type, status, merged_into)
IS NOT (coalesce(given_title, excluded.title), excluded.type, 'confirmed', NULL)"""


@dataclass(frozen=True)
class Author:
    """Who made a change. One made on request has the request's time, and its number in the inbox."""

    name: str
    time: str | None = None
    command: int | None = None
    correction: int | None = None


LINKER = Author("linker")
REPAIR = Author("repair")


class Ledger:
    """The only way to move a mention, so the change log is complete. Use it inside a transaction.

    `touched` gathers the entities whose mentions or status have changed.
    """

    def __init__(self, database: Database) -> None:
        self._db = database
        self.touched: set[str] = set()

    @property
    def batch(self) -> int:
        """The number of the latest batch; 0 before the first."""
        return int(self._db.value("SELECT coalesce(max(number), 0) FROM batches"))

    def log(
        self,
        kind: str,
        author: Author,
        source: str | None,
        target: str | None,
        mention_ids: Sequence[int] = (),
        confidence: float | None = None,
    ) -> int:
        """Append a change, and stamp the rows that it concerns with its number."""
        ids = json.dumps(sorted(mention_ids))
        values = {"from": source, "to": target, "confidence": confidence, "mention_ids": ids}
        values |= {"by": author.name, "time": author.time, "correction": author.correction}
        seq = self._db.insert("changes", batch=self.batch, kind=kind, **values)
        self._db.execute(f"UPDATE mentions SET seq = ? WHERE id {AMONG}", (seq, ids))
        self._db.execute("UPDATE entities SET seq = ? WHERE id IN (?, ?)", (seq, source, target))
        self.touched.update(filter(None, (source, target)))
        return seq

    def log_links(self, placed: Mapping[str | None, Sequence[int]]) -> dict[str | None, int]:
        """Log, by entity, the mentions that a batch is about to store. Returns each entity's change, to stamp them."""
        batch, seqs = self.batch, dict(zip(placed, count(self._db.next_id("changes"))))
        rows = [(batch, "link", LINKER.name, target, as_list(ids)) for target, ids in placed.items()]
        self._db.insert_many("changes", ("batch", "kind", "by", "to", "mention_ids"), rows)
        self.touched.update(filter(None, placed))
        return seqs

    def issue(self) -> str:
        """Make a new entity under an id that was never used, and return the id."""
        return self.issue_many([("", None)])[0]

    def issue_many(self, described: Sequence[tuple[str, str | None]]) -> list[str]:
        """Make a new entity for each title and type, and return their ids."""
        last = self._db.meta.issued
        self._db.meta.issued = last + len(described)
        rows = [(f"{NEW_PREFIX}{number}", *own, "new", "provisional") for number, own in enumerate(described, last + 1)]
        self._db.insert_many("entities", ("id", "title", "type", "source", "status"), rows)
        return [row[0] for row in rows]

    def enrol(self, *entities: Entity) -> None:
        """Give background entities their rows, or bring those up to date. A fresh row counts as the next change's."""
        seq = last_seq(self._db) + 1
        rows = [(entity.id, entity.title, entity.type, "kb", "confirmed", seq) for entity in entities]
        self._db.insert_many("entities", ("id", "title", "type", "source", "status", "seq"), rows, _UP_TO_DATE)

    def move(
        self,
        mention_ids: Iterable[int],
        target: str | None,
        kind: str,
        author: Author,
        confidence: float | None = None,
    ) -> int:
        """Give mentions to `target`, with one change for each entity that they leave. Returns how many moved."""
        moved = 0
        for source, ids in self._by_entity(mention_ids).items():
            if source != target:
                self._db.execute(
                    f"UPDATE mentions SET entity = ?, confidence = coalesce(?, confidence) WHERE id {AMONG}",
                    (target, confidence, as_list(ids)),
                )
                self.log(kind, author, source, target, ids, confidence)
                moved += len(ids)
        return moved

    def assign(
        self, mention_ids: Iterable[int], target: str | None, kind: str, author: Author, confidence: float
    ) -> None:
        """Give mentions to `target`. Unlike `move`, it also logs those that are there already, with `confidence`."""
        by_entity = self._by_entity(mention_ids)
        if staying := by_entity.pop(target, None):
            query = f"UPDATE mentions SET confidence = ? WHERE id {AMONG}"
            self._db.execute(query, (confidence, as_list(staying)))
            self.log(kind, author, target, target, staying, confidence)
        self.move(chain.from_iterable(by_entity.values()), target, kind, author, confidence)

    def merge(self, source: str, target: str, kind: str, author: Author, confidence: float | None = None) -> int:
        """Move every mention of `source`, whose id then leads to `target`."""
        moved = self.move(self.mentions_of(source), target, kind, author, confidence)
        if not moved:
            self.log(kind, author, source, target)
        self.retire(source, target)
        return moved

    def retire(self, source: str, target: str | None) -> None:
        """Redirect an entity to `target`, or with None reject it. The move of its last mentions is already logged."""
        status = "merged" if target else "rejected"
        self._db.execute("UPDATE entities SET status = ?, merged_into = ? WHERE id = ?", (status, target, source))

    def set_status(self, entity_id: str, status: str, kind: str, author: Author) -> None:
        self._db.execute("UPDATE entities SET status = ?, merged_into = NULL WHERE id = ?", (status, entity_id))
        self.log(kind, author, entity_id, entity_id if status in LIVE else None)

    def withdraw(self, document: int, kind: str, author: Author) -> None:
        """Delete a document with all its evidence."""
        if mention_ids := self._db.column("SELECT id FROM mentions WHERE document = ?", document):
            self.withdraw_mentions(mention_ids, kind, author)
        else:
            self.log(kind, author, None, None)
        self._db.execute("DELETE FROM chains WHERE document = ?", (document,))
        self._db.execute("DELETE FROM documents WHERE key = ?", (document,))
        unindex_document(self._db, document)
        self.count(-1, 0)

    def withdraw_mentions(self, mention_ids: Sequence[int], kind: str, author: Author) -> None:
        """Delete mentions, with the chains and search terms that no other mention has."""
        for source, ids in self._by_entity(mention_ids).items():
            self.log(kind, author, source, None, ids)
        listed = as_list(mention_ids)
        spelt = self._db.rows(f"SELECT DISTINCT key, text FROM mentions WHERE id {AMONG}", listed)
        chains = self._db.column(f"SELECT DISTINCT chain FROM mentions WHERE id {AMONG}", listed)
        self._db.execute(f"DELETE FROM mentions WHERE id {AMONG}", (listed,))
        self._db.execute(
            f"DELETE FROM chains WHERE id {AMONG} AND NOT EXISTS (SELECT 1 FROM mentions WHERE chain = chains.id)",
            (as_list(chains),),
        )
        self._db.executemany(
            """DELETE FROM terms WHERE (key, text) = (?1, ?2)
               AND NOT EXISTS (SELECT 1 FROM spellings WHERE key = ?1 AND text = ?2)""",
            map(tuple, spelt),
        )
        self.count(0, -len(mention_ids))

    def count(self, documents: int, mentions: int) -> None:
        """Add these numbers to the workspace's totals."""
        self._db.execute("UPDATE totals SET documents = documents + ?, mentions = mentions + ?", (documents, mentions))

    def mentions_of(self, entity_id: str) -> list[int]:
        return self._db.column("SELECT id FROM mentions WHERE entity = ?", entity_id)

    def _by_entity(self, mention_ids: Iterable[int]) -> dict[str | None, list[int]]:
        query = f"SELECT id, entity FROM mentions WHERE id {AMONG} ORDER BY id"
        groups: defaultdict[str | None, list[int]] = defaultdict(list)
        for mention_id, entity_id in self._db.rows(query, as_list(mention_ids)):
            groups[entity_id].append(mention_id)
        return groups


def last_seq(database: Database) -> int:
    """Return the number of the latest change; 0 before the first."""
    return int(database.value("SELECT coalesce(max(seq), 0) FROM changes"))


def title_of(database: Database, entity_id: str | None) -> str:
    """Return an entity's title; empty if it has none, or no row."""
    return database.value("SELECT title FROM entities WHERE id = ?", entity_id) or ""


def resolve(database: Database, entity_id: str) -> str | None:
    """Follow an id's redirects to their end. Returns None if the workspace has no row for it."""
    while rows := database.rows("SELECT merged_into FROM entities WHERE id = ?", entity_id):
        if rows[0][0] is None:
            return entity_id
        entity_id = rows[0][0]
    return None
