"""Sources that are still being written. Their records share batches, which close by size or by age."""

import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any, Protocol

from streamer.batches import Batch, Position
from streamer.sources.finite import Record, Tray


@dataclass(frozen=True, slots=True)
class Arrival:
    """A record, and where its feed stands after it. Without a record, only the position moves."""

    record: Record | None
    position: Position
    time: float = field(default_factory=time.time)


Arrivals = Generator[Arrival | None, None, None]


class Feed(Protocol):
    def arrivals(self, positions: Mapping[str, Any]) -> Arrivals:
        """Resume after the committed `positions`. It does not wait: None says that nothing has come yet."""

    def backlog(self) -> int:
        """About how many records it has yet to hand over. Another thread asks this."""


class LiveSource:
    """It ends when all its feeds have. `seconds` is the age at which a batch closes."""

    def __init__(self, feeds: Sequence[Feed], seconds: float, *, detect: bool) -> None:
        self._feeds = feeds
        self._seconds = seconds
        self._detect = detect

    def batches(self, positions: Mapping[str, Any], size: int) -> Iterator[Batch | None]:
        tray, opened = Tray(size), 0.0
        with closing(_in_turn(self._feeds, positions)) as arrivals:
            for arrival in arrivals:
                if arrival:
                    opened = opened if tray.positions else time.monotonic()
                    tray.positions[arrival.position.source] = arrival.position
                    if arrival.record:
                        tray.add(arrival.record, arrival.time)
                # Age counts only once the feeds are dry, or a busy loop would get ever smaller batches.
                if tray.is_full or (not arrival and tray.positions and time.monotonic() >= opened + self._seconds):
                    yield tray.batch(detect=self._detect)
                    tray = Tray(size)
                elif not arrival:
                    yield None
        if tray.positions:
            yield tray.batch(detect=self._detect)


def _in_turn(feeds: Sequence[Feed], positions: Mapping[str, Any]) -> Arrivals:
    """A record from each feed in turn, and None after a round in which none had any."""
    with ExitStack() as held:
        streams = deque(held.enter_context(closing(feed.arrivals(positions))) for feed in feeds)
        dry = 0
        while streams:
            try:
                arrival = next(streams[0])
            except StopIteration:
                streams.popleft()
                continue
            streams.rotate(-1)
            dry = 0 if arrival else dry + 1
            if arrival or dry >= len(streams):
                dry = 0
                yield arrival
