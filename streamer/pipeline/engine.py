"""The engine protocol, through which the batch loop runs the stages, and the local engine. `actors` has Ray's."""

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Protocol, TypeVar

from streamer.batches import BatchReport
from streamer.files.cache import cache_root
from streamer.kb.indexing import Embedded
from streamer.linking.ranker import Ranker
from streamer.models.network import Hardware
from streamer.pipeline.stages import Encoder
from streamer.records import Entity
from streamer.store.folder import Folder
from streamer.store.versions import Setup
from streamer.workspace.batch_state import BatchState
from streamer.workspace.writer import Writer

Handle = TypeVar("Handle")

WRITER_WAIT = 600  # seconds; a command may be applying the inbox, or a killed run's writer may linger
# New objects between two garbage collections. With Python's 700, walking the caches takes a seventh of the time.
COLLECTED_AFTER = 50_000


@dataclass(frozen=True)
class EngineStats:
    """How many encoders an engine runs, and how many actors it has replaced."""

    encoders: int = 1
    restarts: Mapping[str, int] = field(default_factory=dict)  # by kind of actor
    hung: Mapping[str, int] = field(default_factory=dict)  # those of the restarts that followed a hang


class Engine(Protocol[Handle]):
    """Runs the stages. A handle stands for a batch's state, which may be unfinished and on another machine."""

    @property
    def depth(self) -> int:
        """How many batches may be in flight."""

    def embed(self, encoder: str, parts: Iterable[Sequence[Entity]]) -> Iterator[Embedded]: ...

    def apply_inbox(self) -> Setup: ...

    def encode(self, state: BatchState, ranker: Ranker) -> Handle: ...

    def commit(self, state: Handle) -> BatchReport:
        """Decide and store an encoded batch, and wait until that is done. Raises what its encoder raised."""

    def recover(self) -> None:
        """After a failure, wait for the calls in flight to end, and replace the actors that died."""

    def stats(self) -> EngineStats:
        """Return the current counts. It is safe to call from any thread."""

    def close(self) -> None: ...


class LocalEngine:
    """Runs every stage in this process, one after another."""

    depth = 1

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        with folder.connect() as database:
            hardware = Hardware.here(Setup.read(database).settings.device)
        self._encoder = Encoder(hardware, cache_root().joinpath)
        self._held = ExitStack()
        self._held.callback(gc.set_threshold, *gc.get_threshold())  # the process may be the user's own
        gc.set_threshold(COLLECTED_AFTER)
        self.encode = self._encoder.encode

    @cached_property
    def _writer(self) -> Writer:
        return self._held.enter_context(Writer.open(self._folder, wait=WRITER_WAIT))

    def embed(self, encoder: str, parts: Iterable[Sequence[Entity]]) -> Iterator[Embedded]:
        return map(partial(self._encoder.embed, encoder), parts)

    def apply_inbox(self) -> Setup:
        return self._writer.apply_inbox()

    def commit(self, state: BatchState) -> BatchReport:
        return self._writer.commit(self._writer.decide(state))

    def recover(self) -> None:
        """Do nothing: there are no actors to replace, and the writer has already rolled back."""

    def stats(self) -> EngineStats:
        return EngineStats()

    def close(self) -> None:
        self._held.close()
