"""A batch as it passes from stage to stage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

from streamer.batches import Batch
from streamer.linking.chains import Decision, Offer, Ranking
from streamer.store.versions import Setup
from streamer.timing import Stopwatch


@dataclass(frozen=True)
class Kit:
    """The folders that an encoder needs, by their keys in the cache. Only raw text needs a tagger."""

    encoder: str
    snapshot: str
    tagger: str | None = None


@dataclass(frozen=True)
class Work:
    """Each stage returns it with more filled in."""

    batch: Batch
    setup: Setup
    kit: Kit
    unchanged: frozenset[str] = frozenset()  # documents that the workspace has, and so need no encoding
    trial: bool = False  # go through every step of the commit, and undo it
    token: str = field(default_factory=lambda: uuid4().hex)  # tells a repeated commit from a stale one
    revision: int = -1  # of the workspace, when the NEW-KB was searched
    runtime: str = ""  # that made the vectors
    offer: Offer = field(default_factory=lambda: Offer((), (), {}))
    rankings: Sequence[Ranking] = ()
    decisions: Sequence[Decision] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)

    def after(self, stopwatch: Stopwatch, **results: Any) -> "Work":
        stopwatch.add(self.seconds)
        return replace(self, seconds=dict(stopwatch.seconds), **results)
