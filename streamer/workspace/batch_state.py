"""A batch as it passes from stage to stage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

from streamer.batches import Batch
from streamer.detection.kb_names import NameChanges
from streamer.linking.chains import CandidateBatch, Decision
from streamer.progress import Stopwatch
from streamer.store.versions import Setup


@dataclass(frozen=True)
class ModelKeys:
    """The folders that an encoder needs, by their keys in the cache. Only raw text needs the last two."""

    encoder: str
    snapshot: str
    tagger: str | None = None
    names: str | None = None


@dataclass(frozen=True)
class BatchState:
    """A batch with what the stages have found so far. Each stage returns a copy with more filled in."""

    batch: Batch
    setup: Setup
    model_keys: ModelKeys
    unchanged: frozenset[str] = frozenset()  # documents that the workspace has, and so need no encoding
    name_changes: NameChanges = field(default_factory=NameChanges)  # for the KB detector; the encoder drops them
    trial: bool = False  # go through every step of the commit, and undo it
    token: str = field(default_factory=lambda: uuid4().hex)  # tells a repeated commit from a stale one
    revision: int = -1  # of the workspace, when the NEW-KB was searched
    runtime: str = ""  # that made the vectors
    ranked_under: str | None = None  # the digest of the overlay with which the encoder ranked
    candidates: CandidateBatch = field(default_factory=lambda: CandidateBatch((), (), {}))
    decisions: Sequence[Decision] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)

    def after(self, stopwatch: Stopwatch, **results: Any) -> "BatchState":
        """Return a copy with a stage's results, and with its time added."""
        stopwatch.add(self.seconds)
        return replace(self, seconds=dict(stopwatch.seconds), **results)
