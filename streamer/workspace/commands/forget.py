"""Erases documents for good."""

from collections.abc import Collection
from typing import Any, ClassVar

from streamer.corrections.session import retitle
from streamer.store import erasure
from streamer.store.corrections import CorrectionRow, mark_untitled, titled_and_empty, titles_leading_to
from streamer.store.database import Database
from streamer.store.full_text import as_phrase, documents_holding
from streamer.store.ledger import Author
from streamer.store.lessons import read_lessons, save_lesson
from streamer.workspace.commands.base import Command, Rest, WriterContext
from streamer.workspace.traces import find_traces

_STEP_DOCUMENTS = 200


class Forget(Command):
    """Erases documents and bars their ids, so that a replay cannot bring them back. Only a hash of an id is kept.

    No repair follows, so it needs neither the models nor the NEW-KB's index.
    """

    kind: ClassVar[str] = "forget"
    doc_ids: list[str]  # those that are left
    done: int = 0
    unknown: tuple[int, ...] = ()  # by place in the whole list, since an id can itself be personal

    def apply(self, context: WriterContext, author: Author) -> dict[str, Any] | Rest:
        step, left = self.doc_ids[:_STEP_DOCUMENTS], self.doc_ids[_STEP_DOCUMENTS:]
        erased = [_erase(context, author, doc_id) for doc_id in step]
        unknown = (*self.unknown, *(place for place, known in enumerate(erased, self.done) if not known))
        done = self.done + len(step)
        if len(unknown) < done:
            context.catch_up()
            context.db.meta.scrub = erasure.DUE
        if left:
            return Rest(Forget(doc_ids=left, done=done, unknown=unknown), "Forgetting", done, done + len(left))
        return {"unknown": list(unknown)}


def _erase(context: WriterContext, author: Author, doc_id: str) -> bool:
    """Delete every row that comes from a document. Returns whether the workspace knows the id."""
    database = context.db
    traces = find_traces(context.folder, database, doc_id)
    if not traces.is_known:
        return False
    erasure.delete_bad_records(database, traces.bad_records)
    if traces.learnt_aliases:
        erasure.delete_learnt_aliases(database, doc_id)
        context.reload_overlay()
    if traces.key:
        named = database.column("SELECT DISTINCT entity FROM mentions WHERE document = ?", traces.key)
        context.ledger.withdraw(traces.key, "forget", author)
        _erase_titles(context, author, traces.text, named)
        _erase_examples(database, traces.text)
    erasure.bar(database, doc_id)
    return True


def _erase_titles(context: WriterContext, author: Author, text: str, named: Collection[str]) -> None:
    """Erase the titles that people took from this text for the `named` entities, unless another document has them.

    The title of a new entity that has no mention left is erased too.
    """
    database, ledger, text = context.db, context.ledger, text.casefold()
    query = "SELECT text FROM documents WHERE key IN (SELECT document FROM mentions WHERE entity = ?)"
    empty = set(titled_and_empty(database))
    for number, entity_id, title, heir in titles_leading_to(database, {*named, *empty}):
        if heir in named and title.casefold() in text:
            stays = any(title.casefold() in row[0].casefold() for row in database.execute(query, (heir,)))
        else:
            stays = heir not in empty
        if not stays:
            CorrectionRow(database, number).set_title(None)
            retitle(database, entity_id, context.find)
            ledger.log("update", author, entity_id, entity_id)
    mark_untitled(database, empty)


def _erase_examples(database: Database, text: str) -> None:
    """Erase the lessons' example names that this text has, unless a stored document has them too."""
    for lesson in read_lessons(database):
        words = as_phrase(text)
        kept = [
            name for name in lesson.examples if as_phrase(name) not in words or any(documents_holding(database, name))
        ]
        if kept != lesson.examples:
            save_lesson(database, lesson._replace(examples=kept))
