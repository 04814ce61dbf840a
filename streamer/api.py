"""The Python API: the command line's work, in this process."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from streamer.batches import BatchReport, Source
from streamer.commands.corrections import Correct, ImportCorrections
from streamer.commands.forget import Forget
from streamer.curation.corrections import read_correction
from streamer.curation.transfer import export_records, read_records
from streamer.engine import LocalEngine
from streamer.errors import InputError
from streamer.loop import BatchLoop, sole_ingestion
from streamer.opening import open_workspace
from streamer.progress import silent
from streamer.readers import ReadOptions, parse_document
from streamer.sending import await_erasure, send
from streamer.sources.finite import FileSource, RecordSource
from streamer.store.exports import read_rows
from streamer.store.folder import Folder
from streamer.store.status import read_status
from streamer.store.versions import Setup
from streamer.writing import export, flatten, write_rows

Location = str | os.PathLike[str]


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


class Workspace:
    """A folder that holds a stream's documents, mentions and NEW-KB. Get one with `Workspace.open`.

    It holds no lock or file between calls, so there is nothing to close.
    """

    def __init__(self, path: Location) -> None:
        self._folder = Folder(Path(path).absolute())

    @classmethod
    def open(cls, path: Location, *, kb: Location | None = None, settings: Mapping[str, Any] | None = None) -> Self:
        """Open a workspace, or make it. It remembers `kb` and `settings`, which are the keys of a config file."""
        open_workspace(Path(path), Path(kb) if kb else None, settings or {}, ReadOptions())
        return cls(path)

    def ingest(self, documents: Location | Iterable[Mapping[str, Any]], *, detect: bool = False) -> Summary:
        """Ingest a file, a folder, or records such as {"id": "a", "text": "..."}. A bad record is set aside."""
        source: Source
        if isinstance(documents, str | os.PathLike):
            source = FileSource([Path(documents)], ReadOptions(), detect=detect)
            source.survey()
        elif isinstance(documents, Mapping):
            raise InputError("ingest takes a list of documents; put the one document in a list")
        else:
            records = (parse_document(record, "<python>", line) for line, record in enumerate(documents, 1))
            source = RecordSource(records, detect=detect)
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

    def fit(self, train: Location, dev: Location) -> dict[str, Any]:
        """Fit a new version of the linker, for the batches from now on. Returns its report."""
        from streamer.fitting.fit import fit_workspace
        from streamer.readers import read_linked

        with self._folder.connect() as database:
            settings = Setup.read(database).settings
        labelled = (read_linked(Path(path), ReadOptions()) for path in (train, dev))
        return fit_workspace(self._folder, settings, next(labelled), next(labelled), silent)

    def rows(self, kind: str, *, since: int | None = None) -> Iterator[dict[str, Any]]:
        """The records of an export, such as "mentions" or "entities", all from one moment."""
        with self._folder.connect() as database, database.transaction("DEFERRED"):
            yield from map(flatten, read_rows(database, kind, since))

    def export(self, kind: str, output: Location, *, since: int | None = None) -> int:
        """Write an export as .jsonl, .parquet or .csv. Returns the `seq` of the last change that it includes."""
        return export(self._folder, kind, Path(output), since)[1]

    def status(self) -> dict[str, Any]:
        return read_status(self._folder)

    def correct(self, kind: str, *, by: str | None = None, seen: int | None = None, **fields: Any) -> dict[str, Any]:
        """Make a correction, such as `correct("merge", source="new:7", target="oslo")`. Returns its record.

        The kinds are merge, split, relink, reject, confirm, separate, rename and undo. With `seen`, the `seq` at which
        you looked, it raises Conflict if someone has changed the same entity since.
        """
        return send(self._folder, Correct(correction=read_correction(kind=kind, **fields), seen=seen), by)

    def export_corrections(self, output: Location) -> int:
        """Write the standing corrections to a .jsonl file, by document and span. Returns how many."""
        if Path(output).suffix.lower() != ".jsonl":
            raise InputError(f"{output} has to end in .jsonl")
        with self._folder.connect() as database, database.transaction("DEFERRED"):
            return write_rows((record.model_dump() for record in export_records(database)), {}, Path(output))

    def import_corrections(self, path: Location) -> dict[str, int]:
        """Apply another workspace's corrections to the documents that this one shares with it, all at once.

        Counts the mentions and titles that were `applied`, already `present`, `missing`, or in `conflicts` with a
        decision made here, which stands.
        """
        return send(self._folder, ImportCorrections(records=read_records(Path(path))))

    def forget(self, *doc_ids: str) -> None:
        """Erase documents for good. Raises InputError for unknown ids, after erasing the others."""
        unknown = send(self._folder, Forget(doc_ids=list(doc_ids)))["unknown"]
        await_erasure(self._folder)
        if unknown:
            rest = "; the others are forgotten" if len(unknown) < len(doc_ids) else ""
            raise InputError(f"the workspace has no document {', '.join(repr(doc_ids[at]) for at in unknown)}{rest}")
