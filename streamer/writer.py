"""The one writer of a workspace. It holds the lock, searches the NEW-KB, commits batches and applies the inbox."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from typing import Self

from filelock import Timeout

from streamer import propagation
from streamer.batches import BatchReport
from streamer.commands import read_command
from streamer.commands.base import Desk, Outcome
from streamer.errors import StaleRevision, StreamerError
from streamer.linking.chains import Offer
from streamer.models.network import Hardware
from streamer.progress import Progress, silent
from streamer.resources import Resources
from streamer.scoring.tally import tally_batch
from streamer.store import intake, posted
from streamer.store.folder import Folder, check_lasting
from streamer.store.inbox import Inbox, Letter
from streamer.store.ledger import Author, last_seq
from streamer.store.versions import Setup
from streamer.timing import Stopwatch
from streamer.work import Work

_OUTCOMES_KEPT = 10_000


class WorkspaceBusy(StreamerError):
    """Another process is the writer."""


class _Undo(Exception):
    """Ends a trial's transaction."""


class Writer:
    """All its state comes from the workspace, so a new one carries on where a killed one stopped."""

    def __init__(self, desk: Desk, inbox: Inbox, held: ExitStack) -> None:
        self.desk = desk
        self._db = desk.db
        self._inbox = inbox
        self._held = held

    @classmethod
    def open(
        cls, folder: Folder, *, wait: float, progress: Progress = silent, hardware: Hardware | None = None
    ) -> Self:
        """Raises WorkspaceBusy if the lock is not free within `wait` seconds."""
        check_lasting(folder.path)
        with ExitStack() as held:
            database = held.enter_context(folder.connect(write=True))
            try:
                held.enter_context(folder.lock("writer").acquire(wait))
            except Timeout:
                raise WorkspaceBusy(f"another process is writing to the workspace {folder.path}") from None
            inbox = Inbox.open(folder)
            held.callback(inbox.close)
            return cls(Desk(folder, database, Resources(folder, database, progress, hardware)), inbox, held.pop_all())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._held.close()

    def apply_inbox(self) -> Setup:
        """Apply the waiting commands in order. Returns what the next batch is to be processed with."""
        while letter := self._inbox.next_after(self._db.get("inbox_position", 0)):
            self._apply(letter)
            self._inbox.discard(letter.id)
            self._scrub()
        self._scrub()
        return Setup.read(self._db)

    def search(self, work: Work) -> Work:
        """Add this workspace's candidates, leaving out the documents that it has no use for."""
        timed = Stopwatch()
        unwanted = intake.unwanted(self._db, work.batch)
        if work.setup != Setup.read(self._db) or not work.unchanged <= unwanted:
            raise StaleRevision("the batch was encoded for an earlier state of the workspace")
        if analyses := [each for each in work.offer.analyses if each.doc_id not in unwanted]:
            newkb = self.desk.newkb
            with timed("search_new"):
                offer = newkb.offer(analyses)
        else:
            offer = Offer((), (), {})
        return work.after(timed, offer=offer, revision=self._db.get("revision", 0))

    def commit(self, work: Work) -> BatchReport:
        """Store the batch with its repairs and its source's position, all or nothing. Repeating it is harmless."""
        if (last := self._db.get("last_commit")) and last["token"] == work.token:
            return BatchReport(**last["report"])
        timed, batch = Stopwatch(), work.batch
        stored = {analysis.doc_id for analysis in work.offer.analyses}
        with suppress(_Undo), self._transaction():
            if work.revision != self._db.get("revision", 0):
                raise StaleRevision("the workspace changed while the batch was being decided")
            with timed("commit"):
                report = self._store(work, stored) if stored else BatchReport()
                intake.update_gold(self._db, (each for each in batch.latest() if each.id not in stored))
                intake.set_aside(self._db, batch.bad_records)
                intake.save_position(self._db, batch.positions, replaced=report.replaced > 0)
            report.skipped = len(batch.documents) - len(stored) + batch.already_read
            report.set_aside = len(batch.bad_records)
            report.seconds = dict(work.after(timed).seconds)
            self._db.execute("UPDATE batches SET report = ? WHERE number = ?", (report.model_dump_json(), report.batch))
            self._db.put("last_commit", {"token": work.token, "report": report.model_dump()})
            if work.trial:
                raise _Undo
        return report

    def _store(self, work: Work, stored: set[str]) -> BatchReport:
        self._db.put("runtimes", sorted({*self._db.get("runtimes", []), work.runtime}))
        documents = [document for document in work.batch.latest() if document.id in stored]
        newkb, seq = self.desk.newkb, last_seq(self._db)
        signs = {
            "linked_provisional": propagation.provisional_links(self._db, work.offer.chains, work.decisions),
            "suspected_duplicates": propagation.suspected_duplicates(work.decisions),
        }
        report = newkb.add(work.batch, documents, work.offer.analyses, work.decisions, work.setup.tagger)
        report.moved = propagation.moved_since(self._db, seq) if report.repairs else 0
        if report.batch and any(mention.entity_id for each in documents for mention in each.mentions or ()):
            signs |= asdict(tally_batch(self._db, newkb.overlay, report.batch))
        return report.model_copy(update=signs)

    def _apply(self, letter: Letter) -> None:
        try:
            with self._transaction():
                command = read_command(letter)
                self._db.execute("SAVEPOINT command")
                result = command.apply(self.desk, Author(letter.by, letter.time, letter.id))
                if command.preview:
                    self._db.execute("ROLLBACK TO command")
                    self.desk.reload()
                self._record(letter, Outcome(result=result))
        except (sqlite3.OperationalError, OSError, MemoryError):
            raise  # not the command's fault, so it stays in the inbox
        except Exception as error:  # any other would come back at every try, and block the commands behind it
            with self._transaction():
                self._record(letter, Outcome.of(error))

    def _record(self, letter: Letter, outcome: Outcome) -> None:
        self._db.insert("outcomes", command=letter.id, outcome=outcome.model_dump_json())
        self._db.execute("DELETE FROM outcomes WHERE command <= ?", (letter.id - _OUTCOMES_KEPT,))
        self._db.put("inbox_position", letter.id)

    def _scrub(self) -> None:
        """Finish a `forget`. The flag outlives a kill, and a reader that is in the way."""
        files = self._db, self._inbox.database
        if self._db.get("scrub") == "rewrite":
            self._inbox.discard(self._db.get("inbox_position", 0))
            posted.drop_forgotten(self._inbox.database, self._db)
            for file in files:
                file.execute("VACUUM")
            self._db.put("scrub", "truncate")
        if self._db.get("scrub") == "truncate" and all(file.empty_log() for file in files):
            self._db.put("scrub", None)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._db.transaction():
                yield
                self._db.put("revision", self._db.get("revision", 0) + 1)
        except BaseException:
            self.desk.reload()
            raise
