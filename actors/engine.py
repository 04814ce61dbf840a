"""The Ray engine. A batch goes from its encoder to the writer by reference, and the driver sees only its report."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError

from actors.calls import finished, result
from actors.capacity import can_get_gpu
from actors.mirror import DriverNode
from actors.pool import EncoderPool
from actors.remote_writer import RemoteWriter
from streamer.batches import BatchReport
from streamer.errors import InputError
from streamer.kb.indexing import Embedded
from streamer.linking.ranker import Ranker
from streamer.models.devices import refusal
from streamer.pipeline.engine import EngineStats
from streamer.records import Entity
from streamer.settings import Settings
from streamer.store.folder import Folder
from streamer.store.versions import Setup
from streamer.workspace.batch_state import BatchState

Reference = Any  # an ObjectRef to a pickled BatchState

_CLOSE_SECONDS = 1  # `ray job stop` waits three before it kills
_WATCH_SECONDS = 1  # between two looks for a hung actor, while a result is awaited


class RayEngine:
    """Runs the stages in Ray actors. Only the encoders ask for CPUs, so it starts on one core.

    Ray restarts no actor and retries no call here. The batch loop does, since it alone can tell a document
    that kills its actor from a machine that died. A hung actor is killed, and so becomes a dead one.
    """

    def __init__(self, folder: Folder, settings: Settings) -> None:
        if settings.device == "cuda" and not can_get_gpu():
            raise InputError(refusal("Ray finds none, and can start none"))
        driver = DriverNode.here()
        self._pool = EncoderPool(settings, driver)
        self._writer = RemoteWriter(folder, driver)
        self._shared: tuple[Ranker, Any] | None = None

    @property
    def depth(self) -> int:
        return 2 * max(1, self._pool.speed)

    def embed(self, encoder: str, parts: Iterable[Sequence[Entity]]) -> Iterator[Embedded]:
        waiting: deque[Any] = deque()
        for part in parts:
            waiting.append(self._pool.call("embed", encoder, part))
            if len(waiting) >= self.depth:
                yield self._await(waiting.popleft())
        yield from map(self._await, waiting)

    def apply_inbox(self) -> Setup:
        applied = self._writer.actor.apply_inbox.remote()
        self._pool.rebalance()
        setup: Setup = self._await(applied, needs=[])
        self._pool.settings = setup.settings
        return setup

    def encode(self, state: BatchState, ranker: Ranker) -> Reference:
        self._pool.model_keys = state.model_keys
        if self._shared is None or self._shared[0] is not ranker:
            self._shared = ranker, ray.put(ranker)
        characters = sum(len(document.text) for document in state.batch.documents)
        return self._pool.call("encode_packed", state, [self._shared[1]], characters=characters)

    def commit(self, state: Reference) -> BatchReport:
        report: BatchReport = self._await(self._writer.actor.commit.remote(state), needs=[state])
        return report

    def recover(self) -> None:
        self._writer.replace_if_dead(self._pool.settings.stage_timeout)
        self._pool.recover()

    def stats(self) -> EngineStats:
        pool, writer = self._pool, self._writer
        return EngineStats(
            pool.size,
            {"encoder": pool.restarts, "newkb": writer.restarts},
            {"encoder": pool.hung, "newkb": writer.hung},
        )

    def close(self) -> None:
        self._pool.close()
        with suppress(RayError):  # killing it is safe too; closing only lets go of the lock sooner
            ray.get(self._writer.actor.close.remote(), timeout=_CLOSE_SECONDS)
        ray.kill(self._writer.actor)

    def _await(self, reference: Reference, needs: list[Reference] | None = None) -> Any:
        """Wait for a result, and meanwhile end any actor that hangs. `needs` are the inputs of a call to the writer."""
        while True:
            with suppress(GetTimeoutError):
                return result(reference, _WATCH_SECONDS)
            self._pool.rebalance()
            if needs is not None and len(finished(needs)) == len(needs):
                self._writer.end_if_hung(reference, self._pool.settings.stage_timeout)
