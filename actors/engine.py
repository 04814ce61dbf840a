"""The Ray engine. A batch goes from actor to actor by reference, and the driver sees only its report."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from actors.mirror import DriverNode
from actors.pool import EncoderPool, is_alive
from actors.stages import ClusterActor, LinkActor, NewKbActor, NilActor
from streamer.batches import BatchReport
from streamer.engine import Census
from streamer.kb.indexing import Embedded
from streamer.linking.linker import Rules
from streamer.records import Entity
from streamer.settings import Settings
from streamer.store.folder import Folder
from streamer.store.versions import Setup
from streamer.work import Work

Reference = Any  # an ObjectRef to a Work

_CLOSE_SECONDS = 1  # `ray job stop` waits three before it kills
_SERIAL = {"newkb": NewKbActor, "link": LinkActor, "nil": NilActor, "cluster": ClusterActor}


class RayEngine:
    """Only the encoders ask for CPUs, so it starts on one core.

    Ray restarts no actor and retries no call here. The batch loop does, since it alone can tell a document
    that kills its actor from a machine that died.
    """

    def __init__(self, folder: Folder, settings: Settings) -> None:
        self._folder = folder
        self._driver = DriverNode.here()
        self._pool = EncoderPool(settings, self._driver)
        self._actors = {kind: self._start(kind) for kind in _SERIAL}
        self._restarts = dict.fromkeys(_SERIAL, 0)
        self._shared: tuple[Rules, Any] | None = None

    @property
    def depth(self) -> int:
        return 2 * max(1, self._pool.size)

    def embed(self, encoder: str, parts: Iterable[Sequence[Entity]]) -> Iterator[Embedded]:
        waiting: deque[Any] = deque()
        for part in parts:
            waiting.append(self._pool.call("embed", encoder, part))
            if len(waiting) >= self.depth:
                yield result(waiting.popleft())
        yield from map(result, waiting)

    def apply_inbox(self) -> Setup:
        applied = self._actors["newkb"].apply_inbox.remote()
        self._pool.tend()
        setup: Setup = result(applied)
        return setup

    def encode(self, work: Work) -> Reference:
        self._pool.kit = work.setup.settings, work.kit
        return self._pool.call("encode", work)

    def search(self, work: Reference) -> Reference:
        return self._actors["newkb"].search.remote(work)

    def link(self, work: Reference, rules: Rules) -> Reference:
        return self._actors["link"].run.remote(work, self._share(rules))

    def predict_nil(self, work: Reference, rules: Rules) -> Reference:
        return self._actors["nil"].run.remote(work, self._share(rules))

    def cluster(self, work: Reference, rules: Rules) -> Reference:
        return self._actors["cluster"].run.remote(work, self._share(rules))

    def commit(self, work: Reference) -> BatchReport:
        report: BatchReport = result(self._actors["newkb"].commit.remote(work))
        return report

    def recover(self) -> None:
        for kind, actor in self._actors.items():
            if not is_alive(actor):
                ray.kill(actor)  # in case it only seems dead, and holds the lock
                self._actors[kind] = self._start(kind)
                self._restarts[kind] += 1
        self._pool.recover()

    def census(self) -> Census:
        return Census(self._pool.size, {"encoder": self._pool.restarts, **self._restarts})

    def close(self) -> None:
        self._pool.close()
        with suppress(RayError):  # killing it is safe too; closing only lets go of the lock sooner
            ray.get(self._actors["newkb"].close.remote(), timeout=_CLOSE_SECONDS)
        for actor in self._actors.values():
            ray.kill(actor)

    def _start(self, kind: str) -> Any:
        arguments = (self._folder, self._driver) if kind == "newkb" else ()
        return ray.remote(_SERIAL[kind]).options(**self._driver.placement).remote(*arguments)

    def _share(self, rules: Rules) -> list[Any]:
        if self._shared is None or self._shared[0] is not rules:
            self._shared = rules, ray.put(rules)
        return [self._shared[1]]


def result(reference: Any) -> Any:
    """The value, or the stage's own error as the local engine would raise it."""
    try:
        return ray.get(reference)
    except RayTaskError as error:
        cause: BaseException = error
        while isinstance(cause, RayTaskError):  # each stage after the one that failed wraps it again
            cause = cause.cause
        raise (cause if isinstance(cause, Exception) else error) from None
