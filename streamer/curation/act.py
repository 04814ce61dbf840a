"""One correction as it is carried out. It pins what it decides, and notes how things stood, for undo."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from streamer.errors import Conflict, InputError, NotFound
from streamer.records import Entity, is_new
from streamer.store.database import AMONG, Database, as_list, now
from streamer.store.ledger import HISTORY, LIVE, Author, Ledger, last_seq, resolve

Find = Callable[[str], Entity | None]


def retitle(database: Database, entity_id: str, find: Find) -> None:
    """Give an entity the title of its last standing rename, or else its own."""
    query = "SELECT title FROM corrections WHERE source = ? AND title NOT NULL AND undone_by IS NULL ORDER BY id DESC"
    own = None if is_new(entity_id) else find(entity_id)
    database.execute(
        "UPDATE entities SET given_title = ?1, title = coalesce(?1, ?2) WHERE id = ?3",
        (database.value(query, entity_id), own.title if own else "", entity_id),
    )


class Act:
    """For use inside a transaction. `seen` is the last change that the person had seen, if that is known."""

    def __init__(self, ledger: Ledger, database: Database, find: Find, kind: str, by: Author, seen: int | None) -> None:
        self.db = database
        self.ledger = ledger
        self.find = find
        self.kind = kind
        self._seen = seen
        if seen is not None and seen > last_seq(database):
            raise InputError(f"there is no change {seen} to have seen; the last is {last_seq(database)}")
        last = database.value("SELECT coalesce(max(id), 0) FROM mentions")
        self.id = database.insert("corrections", kind=kind, by=by.name, time=by.time or now(), last_mention=last)
        self.author = replace(by, correction=self.id)

    def concerns(self, source: str | None, target: str | None, kind: str | None = None) -> None:
        self.kind = kind or self.kind
        query = "UPDATE corrections SET kind = ?, source = ?, target = ? WHERE id = ?"
        self.db.execute(query, (self.kind, source, target, self.id))

    def entity(self, entity_id: str) -> str:
        """The id of a live entity that nobody has changed unseen. A background entity is given its row."""
        rows = self.db.rows("SELECT status FROM entities WHERE id = ?", entity_id)
        self._check_unseen(entity_id)
        if rows and rows[0]["status"] in LIVE:
            return entity_id
        if not is_new(entity_id) and (found := self.find(entity_id)):
            self._check_unseen(found.id)
            self.ledger.enrol(found)
            return found.id
        if not rows:
            raise NotFound(f"there is no entity {entity_id!r}, in either KB; give an id such as new:1, not a title")
        into = f" into {resolve(self.db, entity_id)}" if rows[0]["status"] == "merged" else ""
        raise Conflict(f"{entity_id} has been {rows[0]['status']}{into}, so nothing was changed")

    def holders(self, mention_ids: Sequence[int]) -> dict[str | None, list[int]]:
        """These mentions by their entities, which nobody may have changed unseen."""
        held: dict[str | None, list[int]] = {}
        query = f"SELECT id, entity, seq FROM mentions WHERE id {AMONG} ORDER BY id"
        for mention_id, entity_id, seq in self.db.rows(query, as_list(mention_ids)):
            if self._seen is not None and seq > self._seen:
                raise Conflict(f"mention {mention_id} has changed since you looked (change {seq}); look again")
            held.setdefault(entity_id, []).append(mention_id)
        if unknown := sorted(set(mention_ids).difference(*held.values())):
            raise NotFound(f"there is no mention {unknown[0]}; a document's mentions get new ids when it is replaced")
        for entity_id in filter(None, held):
            self._check_unseen(entity_id)
        return held

    def hold(self, entity_id: str) -> None:
        """Pin an entity, so that repair leaves it alone."""
        self.db.execute(
            "INSERT OR IGNORE INTO entities_before SELECT ?, id, status, pinned FROM entities WHERE id = ?",
            (self.id, entity_id),
        )
        self.db.execute("UPDATE entities SET pinned = ? WHERE id = ?", (self.id, entity_id))

    def issue(self) -> str:
        entity_id = self.ledger.issue()
        self.db.insert("entities_before", correction=self.id, entity=entity_id)
        return entity_id

    def place(
        self, mention_ids: Sequence[int], target: str | None, overruled: Sequence[str] = (), confidence: float = 1.0
    ) -> None:
        """Pin mentions to `target`. That overrules the entities which they leave, and those in `overruled`.

        A new entity that loses its last mention leads to `target` from then on.
        """
        listed = as_list(mention_ids)
        sources = self.db.column(f"SELECT DISTINCT entity FROM mentions WHERE id {AMONG} ORDER BY 1", listed)
        for entity_id in filter(is_new, [*sources, target]):
            self.hold(entity_id)
        noted = self.db.execute(
            f"""INSERT OR IGNORE INTO mentions_before
                SELECT ?, id, entity, confidence, pinned, overruled FROM mentions WHERE id {AMONG}""",
            (self.id, listed),
        )
        self.db.execute("UPDATE corrections SET mentions = mentions + ? WHERE id = ?", (noted.rowcount, self.id))
        groups = f"SELECT entity, overruled, json_group_array(id) FROM mentions WHERE id {AMONG} GROUP BY 1, 2"
        for source, earlier, alike in self.db.rows(groups, listed):
            wrong = sorted({*json.loads(earlier or "[]"), *overruled, source or ""} - {target or ""})
            query = f"UPDATE mentions SET pinned = ?, overruled = ? WHERE id {AMONG}"
            self.db.execute(query, (self.id, as_list(wrong) if wrong else None, alike))
        self.ledger.settle(mention_ids, target, self.kind, self.author, confidence)
        self._retire(filter(is_new, sources), target)

    def vouch(self, entity_id: str) -> None:
        if self.db.value("SELECT status FROM entities WHERE id = ?", entity_id) == "provisional":
            self.hold(entity_id)
            self.ledger.set_status(entity_id, "confirmed", self.kind, self.author)

    def rename(self, entity_id: str, title: str) -> None:
        if not (title := " ".join(title.split())):
            raise InputError("the title is empty; give one")
        self.concerns(entity_id, entity_id)
        self.hold(entity_id)
        self.db.execute("UPDATE corrections SET title = ? WHERE id = ?", (title, self.id))
        retitle(self.db, entity_id, self.find)
        self.ledger.log(self.kind, self.author, entity_id, entity_id)

    def _retire(self, sources: Iterable[str], target: str | None) -> None:
        for source in sources:
            if not self.db.value("SELECT mentions FROM entities WHERE id = ?", source):
                # The move has just been logged, and has stamped the entity's row.
                status = "merged" if target else "rejected"
                self.db.execute(
                    "UPDATE entities SET status = ?, merged_into = ? WHERE id = ?", (status, target, source)
                )

    def _check_unseen(self, entity_id: str) -> None:
        """New mentions are no conflict. A command is, and so is a repair of a new entity."""
        if self._seen is None:
            return
        for side in ('"from"', '"to"'):
            for change in self.db.rows(
                f"""SELECT seq, kind, "by" FROM changes WHERE {side} = ? AND {HISTORY} AND seq > ?
                    AND (time IS NOT NULL OR ("by" = 'repair' AND ?)) AND correction IS NOT ? LIMIT 1""",
                *(entity_id, self._seen, is_new(entity_id), self.id),
            ):
                raise Conflict(
                    f"{entity_id} has changed since you looked ({change['kind']} by {change['by']}, "
                    f"change {change['seq']}); look again"
                )
