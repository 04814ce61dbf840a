"""The steps from which every kind of correction is made. They pin what is decided, and record it for undo."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from streamer.errors import Conflict, InputError, NotFound
from streamer.newkb.single import SingleLinker
from streamer.records import Entity, is_new
from streamer.store.corrections import CorrectionRow, hand_on_renames
from streamer.store.database import AMONG, Database, as_list
from streamer.store.entities import restore_title, title_chain
from streamer.store.ledger import HISTORY, LIVE, Author, Ledger, last_seq, resolve

Find = Callable[[str], Entity | None]  # looks a background entity up by its id, current or retired
_TITLE_BEFORE = """SELECT name FROM corrections c JOIN chains ON chains.id = named_after
                   WHERE source = ? ORDER BY c.id DESC LIMIT 1"""


def retitle(database: Database, entity_id: str, find: Find) -> None:
    """Give an entity the title of its last rename that has not been undone, or else its own."""
    if is_new(entity_id):
        restore_title(database, entity_id, database.value(_TITLE_BEFORE, entity_id) or "")
    else:
        restore_title(database, entity_id, own.title if (own := find(entity_id)) else "")


class CorrectionSession:
    """One correction while it is applied. Use it inside a transaction.

    `seen` is the last change that the person had seen, if that is known. `linker` loads the models, for marks.
    """

    def __init__(
        self,
        ledger: Ledger,
        database: Database,
        find: Find,
        linker: Callable[[], SingleLinker],
        kind: str,
        by: Author,
        seen: int | None,
    ) -> None:
        self.linker = linker
        self.db = database
        self.ledger = ledger
        self.find = find
        self.kind = kind
        self._seen = seen
        if seen is not None and seen > last_seq(database):
            raise InputError(f"there is no change {seen} to have seen; the last is {last_seq(database)}")
        self.row = CorrectionRow.add(database, kind, by)
        self.id = self.row.id
        self.author = replace(by, correction=by.correction or self.id)

    def part(self, kind: str) -> "CorrectionSession":
        """Begin a correction that is logged and undone with this one. The caller checks for conflicts."""
        return CorrectionSession(self.ledger, self.db, self.find, self.linker, kind, self.author, None)

    def concerns(self, source: str | None, target: str | None, kind: str | None = None) -> None:
        """Record the entities between which the correction moves mentions."""
        self.kind = kind or self.kind
        self.row.describe(self.kind, source, target)

    def entity(self, entity_id: str) -> str:
        """Return the id of a live entity that nobody has changed unseen. A background entity is given its row."""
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

    def document(self, doc_id: str) -> tuple[int, str]:
        """Return the key and the text of a document that has not been replaced unseen.

        Errors are stored, so they do not repeat an id that `forget` would have to erase.
        """
        if not (rows := self.db.rows("SELECT key, text, seq FROM documents WHERE id = ?", doc_id)):
            raise NotFound("there is no document with that id; `streamer export documents` lists them")
        key, text, seq = rows[0]
        if self._seen is not None and seq > self._seen:
            raise Conflict(f"the document has changed since you looked (change {seq}); look again")
        return key, text

    def check_decisions(self, mentions: Iterable[sqlite3.Row]) -> None:
        """Raise Conflict if one of these mentions was marked or pinned, and has changed unseen."""
        for row in mentions:
            if self._seen is not None and row["seq"] > self._seen and (row["marked"] or row["pinned"]):
                raise Conflict(f"mention {row['id']} has changed since you looked (change {row['seq']}); look again")

    def home(self, entity_id: str | None) -> str | None:
        """Return the entity to which an undo gives this one's mentions back. The KB may have retired it meanwhile."""
        if entity_id is None:
            return None
        home = resolve(self.db, entity_id)
        return home if self.db.value("SELECT status FROM entities WHERE id = ?", home) in LIVE else self.ledger.issue()

    def holders(self, mention_ids: Sequence[int]) -> dict[str | None, list[int]]:
        """Group these mentions by their entities. Raises Conflict if someone has changed any of them unseen."""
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

    def issue(self) -> str:
        """Make a new entity, which an undo takes back."""
        entity_id = self.ledger.issue()
        self.row.note_issued(entity_id)
        return entity_id

    def place(
        self,
        mention_ids: Sequence[int],
        target: str | None,
        overruled: Sequence[str] = (),
        confidence: float = 1.0,
        *,
        vouched: bool = True,
    ) -> None:
        """Pin mentions to `target`. That overrules the entities which they leave, and those in `overruled`.

        Without `vouched`, the person has only said what the mentions are not.
        A new entity that loses its last mention leads to `target` from then on.
        """
        sources = self.db.column(
            f"SELECT DISTINCT entity FROM mentions WHERE id {AMONG} ORDER BY 1", as_list(mention_ids)
        )
        for entity_id in filter(is_new, [*sources, target]):
            self.row.pin_entity(entity_id)
        self.row.pin_mentions(mention_ids, target, overruled, vouched=vouched)
        self.ledger.assign(mention_ids, target, self.kind, self.author, confidence)
        for source in filter(is_new, sources):
            if not self.db.value("SELECT mentions FROM entities WHERE id = ?", source):
                self.ledger.retire(source, target)

    def vouch(self, entity_id: str) -> None:
        """Confirm an entity, if it is provisional."""
        if self.db.value("SELECT status FROM entities WHERE id = ?", entity_id) == "provisional":
            self.row.pin_entity(entity_id)
            self.ledger.set_status(entity_id, "confirmed", self.kind, self.author)

    def rename(self, entity_id: str, title: str) -> None:
        if not (title := " ".join(title.split())):
            raise InputError("the title is empty; give one")
        self.concerns(entity_id, entity_id)
        self.row.pin_entity(entity_id)
        self.row.note_named_after(title_chain(self.db, entity_id))
        self.row.set_title(title)
        retitle(self.db, entity_id, self.find)
        self.ledger.log(self.kind, self.author, entity_id, entity_id)

    def hand_on_title(self, source: str, target: str) -> None:
        """Move a title that a person gave, if there is one, from one new entity to another."""
        if hand_on_renames(self.db, source, target):
            for entity_id in (source, target):
                retitle(self.db, entity_id, self.find)

    def _check_unseen(self, entity_id: str) -> None:
        """Raise Conflict if a command, or a repair, has changed the entity unseen. Its new mentions do not count."""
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
