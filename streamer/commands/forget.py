"""Erases documents for good."""

from typing import Any, ClassVar

from streamer.cache import digest
from streamer.commands.base import Command, Desk
from streamer.store.intake import is_forgotten
from streamer.store.ledger import Author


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
            if key := database.value("SELECT key FROM documents WHERE id = ?", doc_id):
                newkb.ledger.withdraw(key, "forget", author)
            elif not copies and not is_forgotten(database, doc_id):
                unknown.append(at)
                continue
            database.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", (digest(doc_id),))
        desk.reload_overlay()
        newkb.settle()
        # A person may have taken the title from the text; it goes when the entity's last mention does.
        database.execute("UPDATE entities SET given_title = NULL WHERE source = 'new' AND NOT mentions")
        database.put("scrub", "rewrite")
        return {"unknown": unknown}  # by place in the list, since an id can itself be personal
