"""Where the stages run. The batch loop knows only this protocol; `actors` has the Ray implementation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Protocol, TypeVar

from streamer.batches import BatchReport
from streamer.cache import cache_root
from streamer.kb.indexing import Embedded
from streamer.linking.linker import Rules
from streamer.models.network import Hardware
from streamer.records import Entity
from streamer.stages import Encoder, cluster_stage, link_stage, nil_stage
from streamer.store.folder import Folder
from streamer.store.versions import Setup
from streamer.work import Work
from streamer.writer import Writer

Handle = TypeVar("Handle")

WRITER_WAIT = 600  # seconds; a command may be applying the inbox, or a killed run's writer may linger


@dataclass(frozen=True)
class Census:
    encoders: int = 1
    restarts: Mapping[str, int] = field(default_factory=dict)  # by kind of actor


class Engine(Protocol[Handle]):
    """A handle stands for a batch's work, which may be unfinished and on another machine."""

    @property
    def depth(self) -> int:
        """How many batches may be in flight."""

    def embed(self, encoder: str, parts: Iterable[Sequence[Entity]]) -> Iterator[Embedded]: ...

    def apply_inbox(self) -> Setup: ...

    def encode(self, work: Work) -> Handle: ...

    def search(self, work: Handle) -> Handle: ...

    def link(self, work: Handle, rules: Rules) -> Handle: ...

    def predict_nil(self, work: Handle, rules: Rules) -> Handle: ...

    def cluster(self, work: Handle, rules: Rules) -> Handle: ...

    def commit(self, work: Handle) -> BatchReport:
        """Waits for it. Raises what any stage before it raised."""

    def recover(self) -> None:
        """After a failure: let the work in flight come to an end, and replace whatever has died."""

    def census(self) -> Census:
        """Any thread may ask."""

    def close(self) -> None: ...


class LocalEngine:
    """Every stage in this process, one after another."""

    depth = 1
    link = staticmethod(link_stage)
    predict_nil = staticmethod(nil_stage)
    cluster = staticmethod(cluster_stage)

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._encoder = Encoder(Hardware.here(), cache_root().joinpath)
        self._held = ExitStack()
        self.encode = self._encoder.encode

    @cached_property
    def _writer(self) -> Writer:
        return self._held.enter_context(Writer.open(self._folder, wait=WRITER_WAIT))

    def embed(self, encoder: str, parts: Iterable[Sequence[Entity]]) -> Iterator[Embedded]:
        return map(partial(self._encoder.embed, encoder), parts)

    def apply_inbox(self) -> Setup:
        return self._writer.apply_inbox()

    def search(self, work: Work) -> Work:
        return self._writer.search(work)

    def commit(self, work: Work) -> BatchReport:
        return self._writer.commit(work)

    def recover(self) -> None:
        """Nothing here can die by itself, and the writer has already rolled back."""

    def census(self) -> Census:
        return Census()

    def close(self) -> None:
        self._held.close()
