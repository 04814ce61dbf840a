"""Commands that take in a fitted linker, and apply it to stored mentions."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from streamer.commands.base import Command, Desk
from streamer.commands.configure import Promote
from streamer.linking.linker import Linker
from streamer.newkb.redecide import Redecider
from streamer.settings import Settings
from streamer.store.database import Database
from streamer.store.intake import is_forgotten
from streamer.store.ledger import Author, last_seq
from streamer.store.versions import add_version

_PREVIEWED = 20


class Lesson(BaseModel):
    """A labelled document called a background entity so."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    entity_id: str
    text: str
    doc_id: str
    vector: bytes

    def store(self, database: Database, linker: int) -> None:
        if not is_forgotten(database, self.doc_id):
            values = {
                "entity": self.entity_id,
                "text": self.text,
                "doc_id": self.doc_id,
                "vector": self.vector,
            }
            database.insert("learnt", linker=linker, **values)


class InstallLinker(Command):
    kind: ClassVar[str] = "install-linker"
    linker: Linker
    settings: Settings
    lessons: list[Lesson]
    report: dict[str, Any]

    def apply(self, desk: Desk, author: Author) -> dict[str, Any]:
        body = {"linker": self.linker.model_dump(), "settings": self.settings.linking()}
        version = add_version(desk.db, "linker", body, self.report)
        for lesson in self.lessons:
            lesson.store(desk.db, version)
        return Promote(model="linker", version=version).apply(desk, author)


class Relink(Command):
    """Links every stored mention again."""

    kind: ClassVar[str] = "relink-all"

    def apply(self, desk: Desk, author: Author) -> dict[str, Any]:
        database = desk.db
        start = last_seq(database)
        documents = database.column("SELECT key FROM documents ORDER BY key")
        moved = Redecider(desk.newkb, desk.resources.embedder).relink(documents, author)
        moves = database.rows(
            """SELECT "from", "to", sum(json_array_length(mention_ids)) AS mentions FROM changes
               WHERE seq > ? AND kind = 'relink' GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT ?""",
            start,
            _PREVIEWED,
        )
        return {"moved": moved, "largest": [dict(row) for row in moves]}
