"""Erases documents for good."""

import shutil
from typing import Any, ClassVar

from streamer.cache import digest
from streamer.commands.base import Command, Desk
from streamer.curation.act import retitle
from streamer.store.intake import is_forgotten
from streamer.store.ledger import Author, resolve
from streamer.store.posted import is_queued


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
                newkb.ledger.withdraw(stored[0]["key"], "forget", author)
                _erase_titles(desk, author, stored[0]["text"])
            elif not (copies or is_forgotten(database, doc_id) or is_queued(desk.folder, doc_id)):
                unknown.append(at)
                continue
            database.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", (digest(doc_id),))
        desk.reload_overlay()
        newkb.settle()
        # An interrupted `learn` leaves word vectors of stored documents there.
        shutil.rmtree(desk.folder.path / "checkpoints", ignore_errors=True)
        database.put("scrub", "rewrite")
        return {"unknown": unknown}  # by place in the list, since an id can itself be personal


def _erase_titles(desk: Desk, author: Author, text: str) -> None:
    """A person may have taken a title from this text. It goes, unless another document of its entity has it too.

    So does the title of a new entity that has no mention left.
    """
    database, ledger, text = desk.db, desk.newkb.ledger, text.casefold()
    query = "SELECT text FROM documents WHERE key IN (SELECT document FROM mentions WHERE entity = ?)"
    for number, entity_id, title in database.rows("SELECT id, source, title FROM corrections WHERE title NOT NULL"):
        heir = resolve(database, entity_id)
        if title.casefold() in text:
            stays = any(title.casefold() in row[0].casefold() for row in database.execute(query, (heir,)))
        else:
            stays = not database.value("SELECT source = 'new' AND NOT mentions FROM entities WHERE id = ?", heir)
        if not stays:
            database.execute("UPDATE corrections SET title = NULL WHERE id = ?", (number,))
            retitle(database, entity_id, desk.find)
            ledger.log("update", author, entity_id, entity_id)
