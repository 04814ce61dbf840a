"""The actors. Each is a stage of `streamer` and no more; a dead one is replaced by a new one."""

import gc
import logging
import os
import pickle
from collections.abc import Sequence
from functools import cached_property
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import Any, NamedTuple

import ray
from threadpoolctl import threadpool_limits

from actors.capacity import granted_gpu
from actors.mirror import DriverNode
from streamer.batches import BatchReport
from streamer.errors import InputError
from streamer.linking.ranker import Ranker
from streamer.models.devices import gpu_trouble, refusal, warn_of_fallback
from streamer.models.network import Hardware
from streamer.pipeline.engine import COLLECTED_AFTER, WRITER_WAIT
from streamer.pipeline.stages import Encoder
from streamer.settings import Settings
from streamer.store.folder import Folder
from streamer.store.versions import Setup
from streamer.workspace.batch_state import BatchState, ModelKeys
from streamer.workspace.writer import Writer


class EncoderReport(NamedTuple):
    """What an encoder tells the driver with each answer."""

    node_id: str
    on_gpu: bool
    warnings: list[str]  # logged since the last report; nobody reads a worker's own log


class EncoderActor(Encoder):
    """An encoder with `threads` threads. It uses a GPU if Ray granted it one and torch can compute there."""

    def __init__(self, driver: DriverNode, threads: int) -> None:
        self._log: SimpleQueue[logging.LogRecord] = SimpleQueue()
        logging.getLogger("streamer").addHandler(QueueHandler(self._log))
        granted = granted_gpu()
        self._trouble = gpu_trouble() if granted else ""
        self.hardware = Hardware(threads, gpu=granted and not self._trouble)
        self._rankers: dict[Any, Ranker] = {}
        threadpool_limits(threads)
        gc.set_threshold(COLLECTED_AFTER)
        super().__init__(self.hardware, driver.fetch)

    def start(self, settings: Settings, model_keys: ModelKeys | None) -> EncoderReport:
        """Get ready. Raises InputError if the settings demand a GPU, and this one cannot be used."""
        if self._trouble and settings.device == "cuda":
            raise InputError(refusal(self._trouble))
        if self._trouble:
            warn_of_fallback(self._trouble)
        if model_keys:
            self.load(settings, model_keys)
        return self._report()

    def encode_packed(self, state: BatchState, ranker: Sequence[Any]) -> bytes:
        """Encode a batch, and pickle it: Ray would take longer to hand the writer its thousands of small arrays.

        `ranker` holds one object reference. Inside a list, Ray does not fetch it for each call.
        """
        if ranker[0] not in self._rankers:
            self._rankers = {ranker[0]: ray.get(ranker[0])}
        return pickle.dumps(self.encode(state, self._rankers[ranker[0]]), pickle.HIGHEST_PROTOCOL)

    def run(self, method: str, *arguments: object) -> tuple[object, EncoderReport]:
        """Call one of the encoder's methods, and return a report beside its result."""
        return getattr(self, method)(*arguments), self._report()

    def _report(self) -> EncoderReport:
        warnings = [self._log.get().getMessage() for _ in range(self._log.qsize())]
        return EncoderReport(ray.get_runtime_context().get_node_id(), self.hardware.gpu, warnings)


class NewKbActor:
    """The workspace's writer. It runs on the driver's node, and takes the lock at its first call."""

    def __init__(self, folder: Folder, driver: DriverNode) -> None:
        threadpool_limits(1)
        os.environ["XDG_CACHE_HOME"] = str(driver.cache.parent)  # Ray may have been started with another
        gc.set_threshold(COLLECTED_AFTER)
        self._folder = folder

    @cached_property
    def _writer(self) -> Writer:
        return Writer.open(self._folder, wait=WRITER_WAIT, hardware=Hardware())

    def apply_inbox(self) -> Setup:
        return self._writer.apply_inbox()

    def commit(self, packed: bytes) -> BatchReport:
        return self._writer.commit(self._writer.decide(pickle.loads(packed)))

    def pid(self) -> int:
        return os.getpid()

    def close(self) -> None:
        if writer := vars(self).pop("_writer", None):
            writer.close()
