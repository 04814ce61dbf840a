"""Commands that take in a learnt tagger, and apply it to stored documents."""

import json
import shutil
import sqlite3
from collections.abc import Sequence
from typing import Any, ClassVar

from streamer.batches import Batch
from streamer.cache import sync
from streamer.commands.base import Command, Desk
from streamer.commands.configure import Promote
from streamer.linking.analyser import Analyser
from streamer.linking.decide import decide
from streamer.models.tagger import Span
from streamer.records import Document, Mention
from streamer.store.ledger import Author
from streamer.store.versions import Setup, add_version
from streamer.timing import Stopwatch

OUTDATED = "FROM documents WHERE tagger_version != ? AND key > ?"
_BATCHES = 4  # in one command, so that a running ingestion gets its turn in between


class InstallTagger(Command):
    """`staged` names a finished folder beside the versions. It becomes the next one."""

    kind: ClassVar[str] = "install-tagger"
    staged: str
    report: dict[str, Any]
    promote: bool

    def apply(self, desk: Desk, author: Author) -> dict[str, Any]:
        version = add_version(desk.db, "tagger", {"model": None}, self.report)
        target = desk.folder.tagger(version)
        # It is gone if a writer was killed after renaming it and before committing.
        if (staged := target.with_name(self.staged)).exists() or not target.exists():
            shutil.rmtree(target, ignore_errors=True)
            staged.rename(target)
            sync(target.parent)
        if self.promote:
            Promote(model="tagger", version=version).apply(desk, author)
        return {"version": version}


class Retag(Command):
    """Tags again the next few documents, after the key `after`, that another version tagged.

    One whose mentions come out the same is left as it is. Any other is replaced, as if it had been sent again.
    """

    kind: ClassVar[str] = "retag"
    after: int

    def apply(self, desk: Desk, author: Author) -> dict[str, Any]:
        setup = Setup.read(desk.db)
        size = setup.settings.batch_size
        rows = desk.db.rows(f"SELECT * {OUTDATED} ORDER BY key LIMIT ?", setup.tagger, self.after, _BATCHES * size)
        if not rows:
            return {"last": None, "documents": 0, "changed": 0}
        tagger = desk.resources.tagger(setup)
        changed = []
        for row, found in zip(rows, tagger.tag([row["text"] for row in rows]), strict=True):
            old = desk.db.rows("SELECT * FROM mentions WHERE document = ?", row["key"])
            spans = _with_decided(found, old)
            if {(s.start, s.end, s.type) for s in spans} != {(m["start"], m["end"], m["type"]) for m in old}:
                changed.append((_document(row, old), spans))
            desk.db.execute("UPDATE documents SET tagger_version = ? WHERE key = ?", (setup.tagger, row["key"]))
        for start in range(0, len(changed), size):
            _replace(desk, setup, changed[start : start + size])
        return {"last": rows[-1]["key"], "documents": len(rows), "changed": len(changed)}


def _with_decided(found: Sequence[Span], old: Sequence[sqlite3.Row]) -> list[Span]:
    """A span that a person has decided stays, whatever the tagger now makes of its words."""
    decided = [Span(m["start"], m["end"], m["type"]) for m in old if m["pinned"] is not None]
    free = [span for span in found if not any(span.start < each.end and each.start < span.end for each in decided)]
    return sorted([*decided, *free], key=lambda span: (span.start, span.end))


def _document(row: sqlite3.Row, mentions: Sequence[sqlite3.Row]) -> Document:
    gold = tuple(Mention(start=m["start"], end=m["end"], entity_id=m["gold"]) for m in mentions if m["gold"])
    return Document(id=row["id"], text=row["text"], time=row["time"], extra=json.loads(row["extra"]), mentions=gold)


def _replace(desk: Desk, setup: Setup, tagged: Sequence[tuple[Document, list[Span]]]) -> None:
    newkb, documents = desk.newkb, [document for document, _ in tagged]
    analyser = Analyser(setup.settings, desk.resources.embedder, desk.resources.snapshot)
    offer = newkb.offer(analyser.analyse_spans(documents, [spans for _, spans in tagged], Stopwatch()))
    batch = Batch(tuple(documents), detect=True)
    report = newkb.add(batch, documents, offer.analyses, decide(offer, newkb.rules), setup.tagger)
    desk.db.execute("UPDATE batches SET report = ? WHERE number = ?", (report.model_dump_json(), report.batch))
