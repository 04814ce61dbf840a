"""The batch loop. Only the encoders run ahead, since each batch has to see the entities of the one before."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Generic

from filelock import Timeout

from streamer.batches import Batch, BatchReport, Source
from streamer.cache import key_of
from streamer.engine import Engine, Handle
from streamer.errors import StaleRevision, StreamerError
from streamer.progress import Progress
from streamer.resources import Resources
from streamer.store import intake
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.versions import Setup
from streamer.work import Kit, Work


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
    def __init__(self, engine: Engine[Handle], folder: Folder, database: Database, progress: Progress) -> None:
        self._engine = engine
        self._db = database
        self._resources = Resources(folder, database, progress)
        self._rules = lru_cache(1)(self._resources.rules)
        self._tagger = lru_cache(1)(self._resources.tagger_folder)
        self._encoder = key_of(self._resources.encoder_folder)
        self._snapshot = key_of(self._resources.snapshot_folder(partial(engine.embed, self._encoder)))
        self._ahead: deque[tuple[Work, Handle]] = deque()

    def run(self, source: Source) -> Iterator[tuple[Batch, BatchReport]]:
        """Yields each batch once it is committed. It may be interrupted anywhere: the rest is read again next time."""
        setup = self._engine.apply_inbox()
        batches = source.batches(intake.positions(self._db), setup.settings.batch_size)
        flowing = True
        while flowing or self._ahead:
            flowing = flowing and self._run_ahead(batches, setup)
            if self._ahead:
                yield self._finish(*self._ahead.popleft(), setup)
            setup = self._engine.apply_inbox()

    def _finish(self, work: Work, encoded: Handle, setup: Setup) -> tuple[Batch, BatchReport]:
        engine, rules = self._engine, self._rules(setup)
        try:
            offered = engine.search(encoded)
            ranked = engine.link(offered, rules)
            decided = engine.predict_nil(ranked, rules)
            clustered = engine.cluster(decided, rules)
            return work.batch, engine.commit(clustered)
        except StaleRevision:
            setup = engine.apply_inbox()
            return self._finish(*self._encode(work.batch, setup), setup)

    def _run_ahead(self, batches: Iterator[Batch | None], setup: Setup) -> bool:
        """Fill the encoders' queue as far as the source allows. False once the source has ended."""
        while len(self._ahead) < self._engine.depth:
            try:
                batch = next(batches)
            except StopIteration:
                return False
            if batch is None:
                break
            self._ahead.append(self._encode(batch, setup))
        return True

    def _encode(self, batch: Batch, setup: Setup) -> tuple[Work, Handle]:
        unchanged = intake.unwanted(self._db, batch)
        raw = any(batch.is_tagged(each) for each in batch.latest() if each.id not in unchanged)
        kit = Kit(self._encoder, self._snapshot, key_of(self._tagger(setup)) if raw else None)
        work = Work(batch, setup, kit, unchanged)
        return work, self._engine.encode(work)
