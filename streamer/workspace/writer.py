"""The one writer of a workspace. It holds the lock, decides and commits batches, and applies the inbox."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from typing import Self

from filelock import Timeout

from streamer.batches import Batch, BatchReport
from streamer.corrections.answers import without_denied
from streamer.errors import StaleRevision, StreamerError
from streamer.files.leftovers import clear_leftovers
from streamer.linking.chains import Analysis, CandidateBatch
from streamer.linking.decide import decide
from streamer.models.network import Hardware
from streamer.newkb.pins import CarriedMarks
from streamer.progress import Progress, Stopwatch, silent
from streamer.scoring import propagation
from streamer.scoring.tally import tally_batch
from streamer.store import intake
from streamer.store.documents import save_report
from streamer.store.erasure import DUE, clean_files
from streamer.store.folder import Folder, check_lasting
from streamer.store.gold import save_gold
from streamer.store.inbox import Inbox
from streamer.store.ledger import last_seq
from streamer.store.sweep import SweepFailed, UnsweptPages
from streamer.store.versions import Setup
from streamer.workspace.batch_state import BatchState
from streamer.workspace.commands.base import WriterContext
from streamer.workspace.loader import Loader
from streamer.workspace.runner import CommandRunner


class WorkspaceBusy(StreamerError):
    """Another process is the writer."""


class _Undo(Exception):
    """Ends a trial's transaction."""


class Writer:
    """Writes to a workspace. All its state comes from there, so a new one carries on where a killed one stopped."""

    def __init__(self, context: WriterContext, inbox: Inbox, held: ExitStack, progress: Progress) -> None:
        self.context = context
        self._db = context.db
        self._inbox = inbox
        self._held = held
        self._unswept = UnsweptPages(context.db, context.folder)
        self.commands = CommandRunner(context, inbox, self._transaction, progress)

    @classmethod
    def open(
        cls, folder: Folder, *, wait: float, progress: Progress = silent, hardware: Hardware | None = None
    ) -> Self:
        """Become the writer. Raises WorkspaceBusy if the lock is not free within `wait` seconds."""
        check_lasting(folder.path)
        with ExitStack() as held:
            database = held.enter_context(folder.connect(write=True))
            try:
                held.enter_context(folder.lock("writer").acquire(wait))
            except Timeout:
                raise WorkspaceBusy(f"another process is writing to the workspace {folder.path}") from None
            inbox = Inbox.open(folder)
            held.callback(inbox.close)
            clear_leftovers()
            context = WriterContext(folder, database, Loader(folder, database, progress, hardware))
            return cls(context, inbox, held.pop_all(), progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._held.close()

    def apply_inbox(self) -> Setup:
        """Apply the waiting commands, and one step of each long one. Returns what the next batch is processed with."""
        self.commands.take_waiting()
        self.commands.advance()
        self.finish_erasure()
        return Setup.read(self._db)

    def finish_erasure(self) -> None:
        """Go on taking deleted text out of the files, if that is due. What holds it up is stored, and not raised."""
        if not (before := self._db.meta.scrub):
            return
        try:
            state = None if clean_files(self.context.folder, self._db, self._inbox, self._unswept) else DUE
        except (SweepFailed, OSError, sqlite3.OperationalError) as error:
            state = str(error)
        if state != before:
            with self._transaction():
                self._db.meta.scrub = state

    def decide(self, state: BatchState) -> BatchState:
        """Add this workspace's candidates and the decisions, leaving out the documents that it has no use for."""
        timed = Stopwatch()
        unwanted = intake.unwanted(self._db, state.batch)
        if state.setup != Setup.read(self._db) or not state.unchanged <= unwanted:
            raise StaleRevision("the batch was encoded for an earlier state of the workspace")
        candidates, decisions = CandidateBatch((), (), {}), []
        if analyses := [analysis for analysis in state.candidates.analyses if analysis.doc_id not in unwanted]:
            newkb = self.context.newkb
            with timed("search_new"):
                if state.ranked_under != newkb.overlay.digest:
                    analyses = [replace(analysis, ranked=None) for analysis in analyses]
                candidates = newkb.find_candidates([self._with_marks(own, state.batch) for own in analyses])
            decisions = decide(candidates, newkb.linker_context, timed)
        return state.after(timed, candidates=candidates, decisions=decisions, revision=self._db.meta.revision)

    def _with_marks(self, analysis: Analysis, batch: Batch) -> Analysis:
        """Analyse a document again if its stored version has marks or answers, which the encoders cannot know."""
        if not (earlier := self._db.value("SELECT key FROM documents WHERE id = ?", analysis.doc_id)):
            return analysis
        found = [span for chain in analysis.chains for span in chain.spans]
        marks = CarriedMarks(self._db, earlier, analysis.text)
        spans = without_denied(self._db, earlier, analysis.text, marks.over(found))
        if not marks.spans and len(spans) == len(found):
            return analysis
        documents = [document for document in batch.latest() if document.id == analysis.doc_id]
        return self.context.analyser().analyse_spans(documents, [spans], Stopwatch())[0]

    def commit(self, state: BatchState) -> BatchReport:
        """Store the batch with its repairs and its source's position, all or nothing. Repeating it is harmless."""
        if (last := self._db.meta.last_commit) and last["token"] == state.token:
            return BatchReport(**last["report"])
        timed, batch = Stopwatch(), state.batch
        stored = {analysis.doc_id for analysis in state.candidates.analyses}
        with suppress(_Undo), self._transaction():
            if state.revision != self._db.meta.revision:
                raise StaleRevision("the workspace changed while the batch was being decided")
            with timed("commit"):
                report = self._store(state, stored) if stored else BatchReport()
                save_gold(self._db, (known for known in batch.latest() if known.id not in stored))
                intake.set_aside(self._db, batch.bad_records)
                intake.save_position(self._db, batch.positions, replaced=report.replaced > 0)
            report.skipped = len(batch.documents) - len(stored) + batch.already_read
            report.set_aside = len(batch.bad_records)
            report.seconds = dict(state.after(timed).seconds)
            save_report(self._db, report)
            self._db.meta.last_commit = {"token": state.token, "report": report.model_dump()}
            if state.trial:
                raise _Undo
        return report

    def _store(self, state: BatchState, stored: set[str]) -> BatchReport:
        self._db.meta.runtimes = sorted({*self._db.meta.runtimes, state.runtime})
        documents = [document for document in state.batch.latest() if document.id in stored]
        newkb, seq = self.context.newkb, last_seq(self._db)
        signs = {
            "linked_provisional": propagation.provisional_links(self._db, state.candidates.chains, state.decisions),
            "suspected_duplicates": propagation.suspected_duplicates(state.decisions),
        }
        report = newkb.add(state.batch, documents, state.candidates.analyses, state.decisions, state.setup.tagger)
        report.moved = propagation.moved_since(self._db, seq) if report.repairs else 0
        if report.batch and any(mention.entity_id for document in documents for mention in document.mentions or ()):
            save_gold(self._db, documents)
            signs |= asdict(tally_batch(self._db, newkb.overlay, report.batch))
        return report.model_copy(update=signs)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._db.transaction():
                yield
                self._db.meta.revision += 1
        except BaseException:
            self.context.reload()
            raise
        self._unswept.note_commit()
