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
from streamer.errors import StaleRevision, StreamerError
from streamer.files.cache import key_of
from streamer.pipeline.engine import Engine, Handle
from streamer.pipeline.idling import Idling
from streamer.pipeline.rankers import Rankers
from streamer.pipeline.recovery import TRIES, describe, halves, is_crash, without_culprits
from streamer.progress import Progress
from streamer.store import intake
from streamer.store.database import Database
from streamer.store.folder import Folder, is_disk_full
from streamer.store.versions import Setup
from streamer.workspace.batch_state import BatchState, ModelKeys
from streamer.workspace.loader import Loader

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_DISK_SECONDS = 3
_MOST_CRASHES = 10  # in a row, of a step that has no document to blame


@contextmanager
def sole_ingestion(folder: Folder) -> Iterator[None]:
    """Hold the lock that keeps a second ingestion out of the workspace."""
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
    """Takes batches through the stages, and tries again after a failure.

    A `patient` loop waits for space on a full disk; any other raises the error.
    """

    def __init__(
        self, engine: Engine[Handle], folder: Folder, database: Database, progress: Progress, *, patient: bool = False
    ) -> None:
        self._engine = engine
        self._db = database
        self._patient = patient
        self._new_loader = partial(Loader, folder, database, progress)
        self._ahead: deque[tuple[BatchState, Handle | None]] = deque()
        self.in_flight = 0  # records that are read and not yet committed
        self.disk_full = False
        self.last_step = time.monotonic()  # when it last committed a batch, or found nothing to do
        self._idling = Idling(folder)
        self._retried(self._locate_models)

    def run(self, source: Source) -> Iterator[tuple[Batch, BatchReport]]:
        """Yield each batch once it is committed. After an interruption, the rest is read again next time."""
        setup = self._retried(self._engine.apply_inbox)
        batches = source.batches(intake.positions(self._db), setup.settings.batch_size)
        flowing = True
        while flowing or self._ahead:
            self.last_step = time.monotonic()
            flowing = flowing and self._run_ahead(batches, setup)
            if self._ahead:
                for batch, report in self._commit_or_recover(*self._ahead.popleft()):
                    self.in_flight -= batch.records
                    yield batch, report
                self._idling.note_work()
            elif flowing and not self._idling.pause():
                continue
            setup = self._retried(self._engine.apply_inbox)

    def _process(self, state: BatchState, encoded: Handle | None = None) -> BatchReport:
        return self._engine.commit(self._encode(state) if encoded is None else encoded)

    def _encode(self, state: BatchState) -> Handle:
        return self._engine.encode(state, self._rankers.current(state.setup))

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
            state = self._state(batch, setup)
            try:
                self._ahead.append((state, self._encode(state)))
            except Exception:  # it comes again at the batch's turn, when those before it are committed
                self._ahead.append((state, None))
        return True

    def _commit_or_recover(self, state: BatchState, encoded: Handle | None) -> Iterator[tuple[Batch, BatchReport]]:
        """Commit the batch whatever fails: without the documents that always do, or in halves if it is too much."""
        batch, crashes = state.batch, 0
        if self._names_have_changed(state):
            state, encoded = self._fresh(batch), None
        while True:
            try:
                report = self._process(state, encoded)
                break
            except StaleRevision:
                pass
            except Exception as error:
                crashes += self._prepare_retry(error)
                if crashes and crashes % TRIES == 0 and is_crash(error):
                    before, batch = batch, without_culprits(batch, self._trial)
                    crashes = crashes if batch is before else 0
                if crashes >= 2 * TRIES:
                    if len(batch.documents) < 2:
                        raise StreamerError(f"a batch keeps failing: {describe(error)}") from error
                    for half in halves(batch):
                        yield from self._commit_or_recover(self._fresh(half), None)
                    return
            # The same token, because the commit may have gone through before its actor died.
            state, encoded = replace(self._fresh(batch), token=state.token), None
        self.disk_full = False
        yield batch, report

    def _trial(self, batch: Batch) -> Exception | None:
        """Run a batch without keeping it, and return the error that it crashes with, if any."""
        while True:
            state = replace(self._fresh(batch), trial=True)
            try:
                self._process(state)
                return None
            except StaleRevision:
                pass
            except Exception as error:
                if self._prepare_retry(error):
                    return error

    def _prepare_retry(self, error: Exception) -> bool:
        """Get ready for another try, or raise the error. True for a crash, False for a full disk."""
        if not is_crash(error):
            self._await_disk_space(error)
            return False
        logger.warning("A stage failed, and its batch will be done again: %s", describe(error))
        self._engine.recover()
        self._retried(self._locate_models)
        return True

    def _retried(self, step: Callable[[], Result]) -> Result:
        crashes = 0
        while True:
            try:
                result, self.disk_full = step(), self.disk_full and self.in_flight > 0
                return result
            except Exception as error:
                if not is_crash(error):
                    self._await_disk_space(error)
                elif (crashes := crashes + 1) < _MOST_CRASHES:
                    self._engine.recover()
                else:
                    raise StreamerError(f"the pipeline keeps failing: {describe(error)}") from error

    def _await_disk_space(self, error: Exception) -> None:
        if not (self._patient and is_disk_full(error)):
            raise error
        if not self.disk_full:
            logger.warning("The disk takes no more (%s). Nothing is lost; ingestion goes on when it does.", error)
        self.disk_full = True
        time.sleep(_DISK_SECONDS)

    def _locate_models(self) -> None:
        """Find the models and the KB's index, and make again any that is damaged: that may be what crashed."""
        loader = self._loader = self._new_loader()
        self._rankers = Rankers(self._db)
        self._tagger = lru_cache(1)(loader.tagger_folder)
        self._encoder_keys = lru_cache(1)(self._locate_encoder)
        self._encoder_keys(self._db.meta.encoder_version)

    def _locate_encoder(self, version: int) -> ModelKeys:
        encoder = self._loader.prepared_encoder(version)
        snapshot = self._loader.snapshot_folder(partial(self._engine.embed, key_of(encoder)), encoder)
        return ModelKeys(key_of(encoder), key_of(snapshot))

    def _fresh(self, batch: Batch) -> BatchState:
        return self._state(batch, self._retried(self._engine.apply_inbox))

    def _state(self, batch: Batch, setup: Setup) -> BatchState:
        unchanged = intake.unwanted(self._db, batch)
        raw = any(batch.is_tagged(document) for document in batch.latest() if document.id not in unchanged)
        tagger = key_of(self._tagger(setup)) if raw and "tagger" in setup.settings.detectors else None
        model_keys = replace(self._encoder_keys(setup.encoder), tagger=tagger)
        if not (raw and "kb" in setup.settings.detectors):
            return BatchState(batch, setup, model_keys, unchanged)
        model_keys = replace(model_keys, names=key_of(self._loader.names_folder))
        return BatchState(batch, setup, model_keys, unchanged, self._loader.name_changes(setup))

    def _names_have_changed(self, state: BatchState) -> bool:
        """Whether the KB detector could now find something else in a batch that was encoded ahead."""
        texts = (document.text for document in state.batch.documents)
        return bool(state.model_keys.names) and state.name_changes.differ_for(
            self._loader.name_changes(state.setup), texts
        )
