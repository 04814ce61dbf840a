"""The Ray engine. A batch goes from actor to actor by reference, and the driver sees only its report."""

import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from actors.mirror import DriverNode
from actors.pool import RESTARTING, EncoderPool
from actors.stages import NewKbActor, StageActor
from streamer.batches import BatchReport
from streamer.errors import StreamerError
from streamer.kb.indexing import Embedded
from streamer.linking.linker import Rules
from streamer.records import Entity
from streamer.settings import Settings
from streamer.stages import cluster_stage, link_stage, nil_stage
from streamer.store.folder import Folder
from streamer.store.versions import Setup
from streamer.work import Work

Reference = Any  # an ObjectRef to a Work

_CLOSE_SECONDS = 5


class RayEngine:
    """Only the encoders ask for CPUs, so it starts on one core."""

    def __init__(self, folder: Folder, settings: Settings) -> None:
        driver = DriverNode.here()
        self._pool = EncoderPool(settings, driver)
        options = RESTARTING | driver.placement
        self._newkb: Any = ray.remote(NewKbActor).options(**options).remote(folder, driver)
        self._link: Any = ray.remote(StageActor).options(**options).remote(link_stage)
        self._nil: Any = ray.remote(StageActor).options(**options).remote(nil_stage)
        self._cluster: Any = ray.remote(StageActor).options(**options).remote(cluster_stage)
        self._shared: tuple[Rules, Any] | None = None

    @property
    def depth(self) -> int:
        return 2 * self._pool.size

    def embed(self, encoder: str, parts: Iterable[Sequence[Entity]]) -> Iterator[Embedded]:
        waiting: deque[Any] = deque()
        for part in parts:
            waiting.append(self._pool.call("embed", encoder, part))
            if len(waiting) >= self.depth:
                yield result(waiting.popleft())
        yield from map(result, waiting)

    def apply_inbox(self) -> Setup:
        setup: Setup = result(self._newkb.apply_inbox.remote())
        return setup

    def encode(self, work: Work) -> Reference:
        return self._pool.call("encode", work)

    def search(self, work: Reference) -> Reference:
        return self._newkb.search.remote(work)

    def link(self, work: Reference, rules: Rules) -> Reference:
        return self._link.run.remote(work, self._share(rules))

    def predict_nil(self, work: Reference, rules: Rules) -> Reference:
        return self._nil.run.remote(work, self._share(rules))

    def cluster(self, work: Reference, rules: Rules) -> Reference:
        return self._cluster.run.remote(work, self._share(rules))

    def commit(self, work: Reference) -> BatchReport:
        report: BatchReport = result(self._newkb.commit.remote(work))
        return report

    def close(self) -> None:
        self._pool.close()
        for actor in (self._link, self._nil, self._cluster):
            ray.kill(actor)
        with suppress(RayError):  # killing it is safe too; closing only lets go of the lock sooner
            ray.get(self._newkb.close.remote(), timeout=_CLOSE_SECONDS)
        ray.kill(self._newkb)

    def _share(self, rules: Rules) -> list[Any]:
        if self._shared is None or self._shared[0] is not rules:
            self._shared = rules, ray.put(rules)
        return [self._shared[1]]


def result(reference: Any) -> Any:
    """The value, or the actor's own error where it is one that a user can act on."""
    try:
        return ray.get(reference)
    except RayTaskError as error:
        if isinstance(error.cause, StreamerError | OSError | sqlite3.Error):
            raise error.cause from None
        raise
