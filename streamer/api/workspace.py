"""`Workspace`, whose methods mirror the commands. Those on models are in its base class."""

import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, Unpack, overload

import pyarrow as pa

from streamer.answers.filters import Filter, FilterOptions
from streamer.answers.kb_lookup import KbLookup
from streamer.api import inputs
from streamer.api.inputs import ArrowStream, Documents, Entities, Location, Options
from streamer.api.linked import Linked
from streamer.api.linking import link_documents
from streamer.api.models import ModelMethods
from streamer.batches import BatchReport
from streamer.corrections.kinds import read_correction
from streamer.corrections.transfer import export_records, read_records
from streamer.errors import InputError
from streamer.exports.formats import as_arrow, export, flatten, write_rows
from streamer.exports.tables import Exported, Request, identified, read_export
from streamer.lessons.lesson import begin_lesson, list_lessons, read_plan
from streamer.lessons.queue import MOST_OFFERED, TeachingQueue
from streamer.pipeline.engine import LocalEngine
from streamer.pipeline.loop import BatchLoop, sole_ingestion
from streamer.progress import silent
from streamer.readers import ReadOptions, read_kb
from streamer.records import Document
from streamer.store.folder import Folder
from streamer.store.pending import read_pending
from streamer.store.status import read_status
from streamer.views.reader import Previewer
from streamer.workspace import pending
from streamer.workspace.backup import back_up, restore
from streamer.workspace.client import send
from streamer.workspace.commands.corrections import Correct, ImportCorrections
from streamer.workspace.create import open_workspace, parse_kb
from streamer.workspace.forgetting import forget
from streamer.workspace.kb_changing import add_entities, remove_entities, sync_kb

_READ_FOR_AN_OFFER = 100  # passages, so that the pool is full by the end of a lesson


@dataclass(frozen=True)
class Summary:
    """What one call of `ingest` did. `linked` and `new` count mentions, by the KB that their entity is in."""

    documents: int
    mentions: int
    linked: int
    new: int
    new_entities: int
    skipped: int
    set_aside: int


class Workspace(ModelMethods):
    """A folder that holds a stream's documents, mentions and NEW-KB. Get one with `Workspace.open`.

    It holds no lock between calls, so there is nothing to close. Where a method reads documents or a KB, `columns`
    and `read` take the pairs of the flags --column and --read, as in `columns={"text": "body"}`.
    """

    def __init__(self, path: Location) -> None:
        self._folder = Folder(Path(path).absolute())

    def __repr__(self) -> str:
        return f"Workspace({str(self._folder.path)!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Leave the models that `link` and `teach` have loaded out of a pickle."""
        return {name: value for name, value in vars(self).items() if name not in ("_previewer", "_queue")}

    @classmethod
    def open(
        cls,
        path: Location,
        *,
        kb: Entities | None = None,
        settings: Mapping[str, Any] | None = None,
        columns: Options = None,
        read: Options = None,
    ) -> Self:
        """Open a workspace, or make it. It remembers `kb` and `settings`, which are the keys of a config file.

        The KB is a file, a table, or a list of names, records or `Entity`s.
        """
        options = inputs.kb_options(columns, read)
        entities = None if kb is None or (isinstance(kb, str) and not kb) else inputs.kb_of(kb, options)
        open_workspace(Path(path), entities, settings or {}, options)
        return cls(path)

    def ingest(
        self, documents: Documents, *, detect: bool = False, columns: Options = None, read: Options = None
    ) -> Summary:
        """Ingest a file, a folder, a table, or a list of texts, records or `Document`s. A bad record is set aside."""
        source = inputs.source_of(documents, ReadOptions.of(columns, read), detect=detect)
        folder = self._folder
        with folder.connect() as database, sole_ingestion(folder), closing(LocalEngine(folder)) as engine:
            batches = BatchLoop(engine, folder, database, silent).run(source)
            done = sum((report for _, report in batches), BatchReport())
        new = done.linked_new + done.nil
        return Summary(
            done.documents,
            done.mentions,
            done.linked_kb,
            new,
            done.new_entities,
            done.skipped,
            done.set_aside,
        )

    @overload
    def link(self, text: str | Document | Mapping[str, Any], *, columns: Options = None) -> Linked: ...  # type: ignore[overload-overlap]
    @overload
    def link(
        self, text: Iterable[str | Document | Mapping[str, Any]] | ArrowStream, *, columns: Options = None
    ) -> list[Linked]: ...
    def link(self, text: Any, *, columns: Options = None) -> Linked | list[Linked]:
        """Link a text as the next batch would, and store nothing. The models stay loaded for the next call.

        Given a list or a table, it returns a list in the same order, in which no text has affected another.
        """
        is_single = isinstance(text, str | Document | Mapping)
        documents = inputs.texts_of([text] if is_single else text, ReadOptions.of(columns, None))
        linked = link_documents(self._previewer, documents)
        return linked[0] if is_single else linked

    @cached_property
    def _previewer(self) -> Previewer:
        previewer = Previewer(self._folder)
        weakref.finalize(self, previewer.close)
        return previewer

    def rows(
        self, kind: str, *, since: int | None = None, limit: int | None = None, **filters: Unpack[FilterOptions]
    ) -> Iterator[dict[str, Any]]:
        """Iterate over the records of an export, such as "hits" or "mentions", all from one moment.

        A bad argument raises InputError at the call. The moment is that at which the first record is asked for.
        """
        request = Request(kind, since, Filter.of(**filters), limit)
        with self._folder.connect() as database, database.transaction("DEFERRED"):
            identified(request.filter, database, KbLookup(self._folder, database))
        return self._rows(request)

    def _rows(self, request: Request) -> Iterator[dict[str, Any]]:
        with self._reading(request) as exported:
            yield from map(flatten, exported.rows)

    def table(
        self, kind: str, *, since: int | None = None, limit: int | None = None, **filters: Unpack[FilterOptions]
    ) -> pa.Table:
        """Return an export as an Arrow table, with the columns that it has in Parquet."""
        with self._reading(Request(kind, since, Filter.of(**filters), limit)) as exported:
            return as_arrow(exported.rows, exported.columns).read_all()

    def export(
        self,
        kind: str,
        output: Location,
        *,
        since: int | None = None,
        limit: int | None = None,
        **filters: Unpack[FilterOptions],
    ) -> int:
        """Write an export in the format of the file's ending. Returns the `seq` of the last change that it includes."""
        return export(self._folder, Request(kind, since, Filter.of(**filters), limit), Path(output))[1]

    @contextmanager
    def _reading(self, request: Request) -> Iterator[Exported]:
        with self._folder.connect() as database, database.transaction("DEFERRED"):
            yield read_export(self._folder, database, request)

    def status(self) -> dict[str, Any]:
        """Return the counts that `streamer status --json` prints."""
        return read_status(self._folder)

    def correct(self, kind: str, *, by: str | None = None, seen: int | None = None, **fields: Any) -> dict[str, Any]:
        """Make a correction, such as `correct("merge", source="new:7", target="oslo")`. Returns its record.

        The kinds are merge, split, relink, reject, confirm, separate, rename, mark, answer and undo. With `seen`, the
        `seq` at which you looked, it raises Conflict if someone has changed the same entity since.
        """
        return send(self._folder, Correct(correction=read_correction(kind=kind, **fields), seen=seen), by)

    def teach(
        self,
        type: str,
        examples: str | Iterable[str] = (),
        *,
        kb_type: str | None = None,
        count: int = 5,
        skip: str | Iterable[str] = (),
    ) -> dict[str, Any]:
        """Offer the `count` passages that are most worth labelling for a type, as `items`, with the `lesson`.

        `examples` or `kb_type` begin the lesson, which the workspace remembers. `skip` has ids of passages to leave
        out. Answer a passage with `correct("answer", ...)`.
        """
        names, skipped = ([given] if isinstance(given, str) else list(given) for given in (examples, skip))
        if not (isinstance(count, int) and 1 <= count <= MOST_OFFERED):
            raise InputError(f"count has to be from 1 to {MOST_OFFERED}, not {count!r}")
        plan = read_plan(type=type, examples=names, kb_type=kb_type)
        if names or kb_type:
            begin_lesson(self._folder, plan)
        return self._queue.offer(plan.type, skip=skipped, count=count, growth=_READ_FOR_AN_OFFER * count).model_dump()

    @cached_property
    def _queue(self) -> TeachingQueue:
        return TeachingQueue(self._folder)

    def lessons(self) -> list[dict[str, Any]]:
        """List the types that are being taught, with how many `passages` and `names` are answered."""
        with self._folder.connect() as database, database.transaction("DEFERRED"):
            return [lesson.model_dump() for lesson in list_lessons(database)]

    def export_corrections(self, output: Location) -> int:
        """Write the standing corrections to a .jsonl file, by document and span. Returns how many."""
        if Path(output).suffix.lower() != ".jsonl":
            raise InputError(f"{output} has to end in .jsonl")
        with self._folder.connect() as database, database.transaction("DEFERRED"):
            return write_rows((record.model_dump() for record in export_records(database)), {}, Path(output))

    def import_corrections(self, path: Location) -> dict[str, int]:
        """Apply another workspace's corrections to the documents that this one shares with it, all at once.

        Counts the mentions, marks, answers and titles that were `applied`, already `present`, `missing`, or in
        `conflicts` with a decision made here, which stands.
        """
        return send(self._folder, ImportCorrections(records=read_records(Path(path))))

    def forget(self, *doc_ids: str, dry_run: bool = False) -> dict[str, Any]:
        """Erase documents for good. Raises InputError for unknown ids, after erasing the others.

        With `dry_run`, nothing changes, and the result says which `mentions`, `entities` and other traces would go.
        """
        return forget(self._folder, inputs.ids_of(doc_ids), dry_run=dry_run)

    def add_to_kb(
        self, entities: Entities, *, dry_run: bool = False, columns: Options = None, read: Options = None
    ) -> dict[str, Any]:
        """Add entities, or replace those that the KB has. Their twins in the NEW-KB fold into them.

        Returns how many mentions `moved`, and the pairs that were `held` apart because a person had decided so.
        """
        options = inputs.kb_options(columns, read)
        given = inputs.kb_of(entities, options)
        return add_entities(
            self._folder, list(read_kb(given, options)) if isinstance(given, Path) else given, dry_run=dry_run
        )

    def remove_from_kb(self, *entity_ids: str, dry_run: bool = False) -> dict[str, Any]:
        """Remove entities, whose mentions are decided again. Returns what `add_to_kb` does."""
        return remove_entities(self._folder, inputs.ids_of(entity_ids), dry_run=dry_run)

    def sync_kb(
        self, kb: Entities, *, dry_run: bool = False, columns: Options = None, read: Options = None
    ) -> dict[str, Any]:
        """Move to a new release of the KB. The result also has the ids `added`, `updated`, `replaced` and `removed`."""
        options = inputs.kb_options(columns, read)
        return sync_kb(self._folder, parse_kb(inputs.kb_of(kb, options), options), dry_run=dry_run)

    def pending(self, *, cancel: int | None = None, finish: bool = False) -> list[dict[str, Any]]:
        """List the commands that are not done yet.

        With `cancel`, a command's id, or `finish`, for those whose senders are gone, it lists those that it acted on.
        """
        if cancel is not None and finish:
            raise InputError("give cancel or finish, not both")
        if cancel is not None:
            return [asdict(pending.cancel(self._folder, cancel))]
        if finish:
            return [asdict(command) for command, _ in pending.finish_pending(self._folder)]
        return list(map(asdict, read_pending(self._folder)))

    def backup(self, target: Location) -> None:
        """Copy the workspace to a new folder. It works during ingestion."""
        back_up(self._folder, Path(target))

    @classmethod
    def restore(cls, backup: Location, path: Location) -> Self:
        """Make a workspace at `path` from a backup, and open it."""
        restore(Path(backup), Folder(Path(path)))
        return cls(path)
