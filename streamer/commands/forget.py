"""Erases documents for good."""

import json
import shutil
from collections.abc import Collection
from typing import Any, ClassVar

from streamer.cache import digest
from streamer.commands.base import Command, Desk
from streamer.curation.act import retitle
from streamer.store.intake import is_forgotten
from streamer.store.ledger import Author, resolve
from streamer.store.posted import is_queued

_OPENING = 60  # characters
_TELLING = 20


class Forget(Command):
    """Each id is barred from then on, so that a replay cannot bring it back. Only a hash of it is kept."""

    kind: ClassVar[str] = "forget"
    doc_ids: list[str]

    def apply(self, desk: Desk, author: Author) -> dict[str, Any]:
        database, newkb = desk.db, desk.newkb
        unknown = []
        for at, doc_id in enumerate(self.doc_ids):
            copies = sum(
                database.execute(f"DELETE FROM {table} WHERE doc_id = ?", (doc_id,)).rowcount
                for table in ("bad_records", "learnt")
            )
            if stored := database.rows("SELECT key, text FROM documents WHERE id = ?", doc_id):
                key, text = stored[0]
                named = database.column("SELECT DISTINCT entity FROM mentions WHERE document = ?", key)
                newkb.ledger.withdraw(key, "forget", author)
                _erase_titles(desk, author, text, named)
                _erase_nameless_copies(desk, text)
            elif not (copies or is_forgotten(database, doc_id) or is_queued(desk.folder, doc_id)):
                unknown.append(at)
                continue
            database.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", (digest(doc_id),))
        if len(unknown) < len(self.doc_ids):
            desk.reload_overlay()
            newkb.settle()
            # An interrupted `learn` leaves word vectors of stored documents there.
            shutil.rmtree(desk.folder.checkpoints, ignore_errors=True)
            database.put("scrub", "rewrite")
        return {"unknown": unknown}  # by place in the list, since an id can itself be personal


def _erase_nameless_copies(desk: Desk, text: str) -> None:
    """Bad records whose id could not be read, known by how the text begins."""
    if len(opening := text[:_OPENING]) >= _TELLING:
        forms = {
            opening,
            opening.replace('"', '""'),
            *(json.dumps(opening, ensure_ascii=each)[1:-1] for each in (True, False)),
        }
        desk.db.executemany(
            "DELETE FROM bad_records WHERE doc_id IS NULL AND instr(raw, ?)", [(each,) for each in forms]
        )


def _erase_titles(desk: Desk, author: Author, text: str, named: Collection[str]) -> None:
    """A `named` entity's title may be from this text. It goes, unless another document of its entity has it too.

    So does the title of a new entity that has no mention left.
    """
    database, ledger, text = desk.db, desk.newkb.ledger, text.casefold()
    query = "SELECT text FROM documents WHERE key IN (SELECT document FROM mentions WHERE entity = ?)"
    for number, entity_id, title in database.rows("SELECT id, source, title FROM corrections WHERE title NOT NULL"):
        heir = resolve(database, entity_id)
        if heir in named and title.casefold() in text:
            stays = any(title.casefold() in row[0].casefold() for row in database.execute(query, (heir,)))
        else:
            stays = not database.value("SELECT source = 'new' AND NOT mentions FROM entities WHERE id = ?", heir)
        if not stays:
            database.execute("UPDATE corrections SET title = NULL WHERE id = ?", (number,))
            retitle(database, entity_id, desk.find)
            ledger.log("update", author, entity_id, entity_id)
