"""The batch loop. Only the encoders run ahead, since each batch has to see the entities of the one before."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from typing import Generic, TypeVar

from filelock import Timeout

from streamer.batches import Batch, BatchReport, Source
from streamer.cache import key_of
from streamer.engine import Engine, Handle
from streamer.errors import StaleRevision, StreamerError
from streamer.progress import Progress
from streamer.recovery import TRIES, describe, halves, is_crash, without_culprits
from streamer.resources import Resources
from streamer.store import intake
from streamer.store.database import Database
from streamer.store.folder import Folder, is_disk_full
from streamer.store.versions import Setup
from streamer.work import Kit, Work

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_IDLE_SECONDS = 0.05
_DISK_SECONDS = 3
_MOST_CRASHES = 10  # in a row, of work that has no document to blame


@contextmanager
def sole_ingestion(folder: Folder) -> Iterator[None]:
    lock = folder.lock("ingest")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise StreamerError(f"another ingestion is running on {folder.path}; a workspace takes one at a time") from None
    try:
        yield
    finally:
        lock.release()


class BatchLoop(Generic[Handle]):
    """A `patient` loop waits for room on a full disk; any other raises the error."""

    def __init__(
        self, engine: Engine[Handle], folder: Folder, database: Database, progress: Progress, *, patient: bool = False
    ) -> None:
        self._engine = engine
        self._db = database
        self._patient = patient
        self._new_resources = partial(Resources, folder, database, progress)
        self._ahead: deque[tuple[Work, Handle | None]] = deque()
        self.in_flight = 0  # records that are read and not yet committed
        self.disk_full = False
        self._retried(self._equip)

    def run(self, source: Source) -> Iterator[tuple[Batch, BatchReport]]:
        """Yields each batch once it is committed. It may be interrupted anywhere: the rest is read again next time."""
        setup = self._retried(self._engine.apply_inbox)
        batches = source.batches(intake.positions(self._db), setup.settings.batch_size)
        flowing = True
        while flowing or self._ahead:
            flowing = flowing and self._run_ahead(batches, setup)
            if self._ahead:
                for batch, report in self._settle(*self._ahead.popleft()):
                    self.in_flight -= batch.records
                    yield batch, report
            elif flowing:
                time.sleep(_IDLE_SECONDS)
            setup = self._retried(self._engine.apply_inbox)

    def _process(self, work: Work, encoded: Handle | None = None) -> BatchReport:
        engine, rules = self._engine, self._rules(work.setup)
        encoded = engine.encode(work) if encoded is None else encoded
        offered = engine.search(encoded)
        ranked = engine.link(offered, rules)
        decided = engine.predict_nil(ranked, rules)
        clustered = engine.cluster(decided, rules)
        return engine.commit(clustered)

    def _run_ahead(self, batches: Iterator[Batch | None], setup: Setup) -> bool:
        """Fill the encoders' queue as far as the source allows. False once the source has ended."""
        while len(self._ahead) < self._engine.depth:
            try:
                batch = next(batches)
            except StopIteration:
                return False
            if batch is None:
                break
            self.in_flight += batch.records
            work = self._work(batch, setup)
            try:
                self._ahead.append((work, self._engine.encode(work)))
            except Exception:  # it comes again at the batch's turn, when those before it are committed
                self._ahead.append((work, None))
        return True

    def _settle(self, work: Work, encoded: Handle | None) -> Iterator[tuple[Batch, BatchReport]]:
        """Commit the batch whatever fails: without the documents that always do, or in halves if it is too much."""
        batch, crashes = work.batch, 0
        while True:
            try:
                report = self._process(work, encoded)
                break
            except StaleRevision:
                pass
            except Exception as error:
                crashes += self._survive(error)
                if crashes and crashes % TRIES == 0 and is_crash(error):
                    before, batch = batch, without_culprits(batch, self._trial)
                    crashes = crashes if batch is before else 0
                if crashes >= 2 * TRIES:
                    if len(batch.documents) < 2:
                        raise StreamerError(f"a batch keeps failing: {describe(error)}") from error
                    for half in halves(batch):
                        yield from self._settle(self._fresh(half), None)
                    return
            # The same token, because the commit may have gone through before its actor died.
            work, encoded = replace(self._fresh(batch), token=work.token), None
        self.disk_full = False
        yield batch, report

    def _trial(self, batch: Batch) -> Exception | None:
        while True:
            work = replace(self._fresh(batch), trial=True)
            try:
                self._process(work)
                return None
            except StaleRevision:
                pass
            except Exception as error:
                if self._survive(error):
                    return error

    def _survive(self, error: Exception) -> bool:
        """Get ready for another try, or raise the error. True for a crash, False for a full disk."""
        if not is_crash(error):
            self._await_room(error)
            return False
        logger.warning("A stage failed, and its work will be done again: %s", describe(error))
        self._engine.recover()
        self._retried(self._equip)
        return True

    def _retried(self, step: Callable[[], Result]) -> Result:
        crashes = 0
        while True:
            try:
                result, self.disk_full = step(), self.disk_full and self.in_flight > 0
                return result
            except Exception as error:
                if not is_crash(error):
                    self._await_room(error)
                elif (crashes := crashes + 1) < _MOST_CRASHES:
                    self._engine.recover()
                else:
                    raise StreamerError(f"the pipeline keeps failing: {describe(error)}") from error

    def _await_room(self, error: Exception) -> None:
        if not (self._patient and is_disk_full(error)):
            raise error
        if not self.disk_full:
            logger.warning("The disk takes no more (%s). Nothing is lost; ingestion goes on when it does.", error)
        self.disk_full = True
        time.sleep(_DISK_SECONDS)

    def _equip(self) -> None:
        """Find the models and the KB's index, and make again any that is damaged: that may be what crashed."""
        resources = self._new_resources()
        self._rules = lru_cache(1)(resources.rules)
        self._tagger = lru_cache(1)(resources.tagger_folder)
        self._encoder = key_of(resources.encoder_folder)
        self._snapshot = key_of(resources.snapshot_folder(partial(self._engine.embed, self._encoder)))

    def _fresh(self, batch: Batch) -> Work:
        return self._work(batch, self._retried(self._engine.apply_inbox))

    def _work(self, batch: Batch, setup: Setup) -> Work:
        unchanged = intake.unwanted(self._db, batch)
        raw = any(batch.is_tagged(each) for each in batch.latest() if each.id not in unchanged)
        kit = Kit(self._encoder, self._snapshot, key_of(self._tagger(setup)) if raw else None)
        return Work(batch, setup, kit, unchanged)
