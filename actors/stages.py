"""The actors. Each is a stage of `streamer` and no more; a dead one is replaced by a new one."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import ray
from threadpoolctl import threadpool_limits

from actors.mirror import DriverNode
from streamer.batches import BatchReport
from streamer.engine import WRITER_WAIT
from streamer.linking.linker import Rules
from streamer.models.network import Hardware
from streamer.stages import Encoder, cluster_stage, link_stage, nil_stage
from streamer.store.folder import Folder
from streamer.store.versions import Setup
from streamer.work import Work
from streamer.writer import Writer


class EncoderActor(Encoder):
    """It uses as many threads as it was granted CPUs."""

    def __init__(self, driver: DriverNode) -> None:
        granted = ray.get_runtime_context().get_assigned_resources()
        self.hardware = Hardware(max(1, int(granted.get("CPU", 1))), gpu=granted.get("GPU", 0) > 0)
        threadpool_limits(self.hardware.threads)
        super().__init__(self.hardware, driver.fetch)


class StageActor:
    """The link, NIL or cluster stage. It keeps no state, only a copy of the rules that it was last pointed to."""

    def __init__(self, stage: Callable[[Work, Rules], Work]) -> None:
        threadpool_limits(1)
        self._stage = stage
        self._rules: dict[Any, Rules] = {}

    def run(self, work: Work, rules: Sequence[Any]) -> Work:
        """`rules` holds one object reference; inside a list, Ray does not fetch it for every call."""
        if rules[0] not in self._rules:
            self._rules = {rules[0]: ray.get(rules[0])}
        return self._stage(work, self._rules[rules[0]])


class LinkActor(StageActor):
    def __init__(self) -> None:
        super().__init__(link_stage)


class NilActor(StageActor):
    def __init__(self) -> None:
        super().__init__(nil_stage)


class ClusterActor(StageActor):
    def __init__(self) -> None:
        super().__init__(cluster_stage)


class NewKbActor:
    """The workspace's writer. It runs on the driver's node, and takes the lock at its first call."""

    def __init__(self, folder: Folder, driver: DriverNode) -> None:
        threadpool_limits(1)
        os.environ["XDG_CACHE_HOME"] = str(driver.cache.parent)  # Ray may have been started with another
        self._folder = folder

    @cached_property
    def _writer(self) -> Writer:
        return Writer.open(self._folder, wait=WRITER_WAIT, hardware=Hardware())

    def apply_inbox(self) -> Setup:
        return self._writer.apply_inbox()

    def search(self, work: Work) -> Work:
        return self._writer.search(work)

    def commit(self, work: Work) -> BatchReport:
        return self._writer.commit(work)

    def close(self) -> None:
        if writer := vars(self).pop("_writer", None):
            writer.close()
