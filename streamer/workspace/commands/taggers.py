"""Commands that take in a learnt tagger, and apply it to stored documents."""

import json
import sqlite3
import sys
from collections.abc import Sequence
from typing import Any, ClassVar

from streamer.batches import Batch
from streamer.corrections.answers import without_denied
from streamer.detection.spans import MentionSpan
from streamer.linking.decide import decide
from streamer.progress import Stopwatch
from streamer.records import Document, Mention
from streamer.store.database import Database
from streamer.store.documents import set_tagger_version
from streamer.store.ledger import Author
from streamer.store.versions import Setup, add_version
from streamer.workspace.commands.base import STEP_BATCHES, Command, WriterContext
from streamer.workspace.commands.configure import Promote
from streamer.workspace.commands.staging import publish_staged

_OUTDATED = "FROM documents WHERE tagger_version != ? AND key > ? AND key <= ?"
_NO_VERSION = -1
_MENTIONS = 'SELECT start, "end", type, found_by, pinned, marked, gold FROM mentions WHERE document = ?'


class InstallTagger(Command):
    """Makes a learnt tagger the next version. `staged` names its finished folder, which lies beside the versions."""

    kind: ClassVar[str] = "install-tagger"
    staged: str
    report: dict[str, Any]
    promote: bool

    def apply(self, context: WriterContext, author: Author) -> dict[str, Any]:
        version = add_version(context.db, "tagger", {"model": None}, self.report)
        publish_staged(self.staged, context.folder.tagger(version))
        if self.promote:
            Promote(model="tagger", version=version).apply(context, author)
        return {"version": version}


class Retag(Command):
    """Tags again the next few documents, after the key `after`, that another version tagged.

    One whose mentions come out the same is left as it is. Any other is replaced, as if it had been sent again.
    """

    kind: ClassVar[str] = "retag"
    after: int
    every_up_to: int = 0  # a key; up to it, also those that this version tagged. A replaced one gets a later key

    def apply(self, context: WriterContext, author: Author) -> dict[str, Any]:
        setup = context.setup
        size = setup.settings.batch_size
        query = f"SELECT key, id, text, time, extra {_OUTDATED} ORDER BY key LIMIT ?"
        rows = context.db.rows(query, *_range(setup.tagger, self.after, self.every_up_to), STEP_BATCHES * size)
        if not rows:
            return {"last": None, "documents": 0, "changed": 0}
        finder = context.loader.finder(setup)
        changed = []
        for row, found in zip(rows, finder.find([row["text"] for row in rows]), strict=True):
            old = context.db.rows(_MENTIONS, row["key"])
            spans = _with_decided(without_denied(context.db, row["key"], row["text"], found), old)
            if {(s.start, s.end, s.type) for s in spans} != {(m["start"], m["end"], m["type"]) for m in old}:
                changed.append((_document(row, old), spans))
            set_tagger_version(context.db, row["key"], setup.tagger)
        for start in range(0, len(changed), size):
            _replace(context, setup, changed[start : start + size])
        return {"last": rows[-1]["key"], "documents": len(rows), "changed": len(changed)}


def count_outdated(database: Database, every_up_to: int = 0) -> int:
    """Count the documents that `Retag` would tag."""
    return int(database.value(f"SELECT count(*) {_OUTDATED}", *_range(database.meta.tagger, 0, every_up_to)))


def _range(tagger: int, after: int, every_up_to: int) -> tuple[int, int, int]:
    return (_NO_VERSION, after, every_up_to) if every_up_to else (tagger, after, sys.maxsize)


def _with_decided(found: Sequence[MentionSpan], old: Sequence[sqlite3.Row]) -> list[MentionSpan]:
    """Join the tagger's spans with those that a person has marked or decided, which win where they overlap."""
    decided = [
        MentionSpan(m["start"], m["end"], m["type"], found_by=m["found_by"]) for m in old if m["pinned"] or m["marked"]
    ]
    free = [span for span in found if not any(span.start < kept.end and kept.start < span.end for kept in decided)]
    return sorted([*decided, *free], key=lambda span: (span.start, span.end))


def _document(row: sqlite3.Row, mentions: Sequence[sqlite3.Row]) -> Document:
    gold = tuple(Mention(start=m["start"], end=m["end"], entity_id=m["gold"]) for m in mentions if m["gold"])
    return Document(id=row["id"], text=row["text"], time=row["time"], extra=json.loads(row["extra"]), mentions=gold)


def _replace(context: WriterContext, setup: Setup, tagged: Sequence[tuple[Document, list[MentionSpan]]]) -> None:
    newkb, documents = context.newkb, [document for document, _ in tagged]
    analyser = context.analyser()
    candidates = newkb.find_candidates(analyser.analyse_spans(documents, [spans for _, spans in tagged], Stopwatch()))
    batch = Batch(tuple(documents), detect=True)
    newkb.add(batch, documents, candidates.analyses, decide(candidates, newkb.linker_context), setup.tagger)
