"""The encoder actors, as many as the backlog calls for and the cluster has room for."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util import placement_group, remove_placement_group

from actors.mirror import DriverNode
from actors.shares import Room, learning_waits, live_nodes
from actors.stages import EncoderActor
from streamer.errors import StreamerError
from streamer.settings import Settings
from streamer.work import Kit

logger = logging.getLogger("streamer.pool")

_TEND_SECONDS = 1.0
_IDLE_SECONDS = 60.0
_QUIET_SECONDS = 60  # of waiting for a first encoder, before saying so
_MOST_STILLBORN = 10


@dataclass(eq=False)
class _Encoder:
    actor: Any
    room: Room
    starting: Any  # the call that returns once it can work; None after that
    calls: list[Any] = field(default_factory=list)
    used: float = field(default_factory=time.monotonic)


class EncoderPool:
    """Work goes only to encoders that have started, so one that waits for a place holds nothing up."""

    def __init__(self, settings: Settings, driver: DriverNode) -> None:
        self._settings = settings
        self._driver = driver
        self._room = Room.among(live_nodes(), settings)
        self._encoders: list[_Encoder] = []
        self._demand: Any = None
        self._giving_way = False
        self._stillborn = 0
        self._tended = self._strained = 0.0
        self.kit: tuple[Settings, Kit] | None = None  # what a further encoder loads before it is given work
        self.restarts = 0
        self._grow()

    @property
    def size(self) -> int:
        return len(self._started)

    @property
    def _started(self) -> list[_Encoder]:
        return [each for each in self._encoders if each.starting is None]

    def call(self, method: str, *arguments: object) -> Any:
        """Give a call to the least busy encoder, the oldest among equals so that the others can fall idle."""
        self._refresh()
        self._await_one()
        if all(each.calls for each in self._started):
            self._strain()
        encoder = min(self._started, key=lambda each: len(each.calls))
        encoder.calls.append(getattr(encoder.actor, method).remote(*arguments))
        encoder.used = time.monotonic()
        return encoder.calls[-1]

    def tend(self) -> None:
        """Follow the cluster's nodes, and let go of the encoders that are idle or in the way."""
        if time.monotonic() < self._tended + _TEND_SECONDS:
            return
        now = self._tended = time.monotonic()
        self._refresh()
        before, self._room = self._room, Room.among(live_nodes(), self._settings)
        self._giving_way = learning_waits()
        calm = now > self._strained + _IDLE_SECONDS
        if calm or self._giving_way or self._room != before:
            self._withdraw_demand()
        for encoder in self._encoders[::-1]:
            outdated = encoder.room.bundle != self._room.bundle
            if encoder.starting is not None:
                spent = outdated or (self.size > 0 and (calm or self._giving_way))
            elif outdated:
                spent = any(each.room.bundle == self._room.bundle for each in self._started)
            else:
                spent = self.size > 1 and not encoder.calls and now > encoder.used + _IDLE_SECONDS
            if spent:
                self._retire(encoder)
        if len(self._current) > max(1, self._room.encoders):
            self._retire(self._current[-1])
        elif self._giving_way and self.size > 1:
            self._retire(self._started[-1])

    def recover(self) -> None:
        """Wait for the calls in flight, since one of them may be about to crash its actor, and drop the dead."""
        for encoder in self._started:
            if encoder.calls:
                ray.wait(encoder.calls, num_returns=len(encoder.calls), fetch_local=False)
            if not is_alive(encoder.actor):
                self._bury(encoder)
        self._tended = 0
        self.tend()

    def close(self) -> None:
        self._withdraw_demand()
        for encoder in self._encoders:
            ray.kill(encoder.actor)

    @property
    def _current(self) -> list[_Encoder]:
        return [each for each in self._encoders if each.room.bundle == self._room.bundle]

    def _refresh(self) -> None:
        waited = [ref for each in self._encoders for ref in (each.starting, *each.calls) if ref is not None]
        done = set(ray.wait(waited, num_returns=len(waited), timeout=0, fetch_local=False)[0]) if waited else set()
        for encoder in list(self._encoders):
            encoder.calls = [call for call in encoder.calls if call not in done]
            if encoder.starting in done:
                try:
                    ray.get(encoder.starting)
                    encoder.starting, encoder.used, self._stillborn = None, time.monotonic(), 0
                except RayError as error:
                    self._bury(encoder)
                    self._stillborn += 1
                    if self._stillborn >= _MOST_STILLBORN and not self.size:
                        raise StreamerError(f"no encoder starts; is Streamer on every node? {error}") from None

    def _await_one(self) -> None:
        began = time.monotonic()
        while not self.size:
            if not self._encoders:
                self._grow()
            ray.wait([each.starting for each in self._encoders], timeout=_TEND_SECONDS, fetch_local=False)
            self.tend()
            self._refresh()
            if time.monotonic() > began + _QUIET_SECONDS:
                logger.warning("Waiting for the cluster to start an encoder with %s.", self._room.bundle)
                began = time.monotonic()

    def _strain(self) -> None:
        """Every encoder is busy: double the pool, or ask the autoscaler for a node if it has no room to."""
        self._strained = time.monotonic()
        wanted = 0 if self._giving_way else min(2 * self.size, self._settings.encoders or 2 * self.size)
        for _ in range(min(wanted, self._room.encoders) - len(self._current)):
            self._grow()
        # Only once they all have their place, or the demand would take it.
        placed = sum(each.starting is None for each in self._current)
        if wanted > self._room.encoders and placed >= self._room.encoders and self._demand is None:
            # One more than is left for learning, and all at once, so that it cannot be met from that share.
            self._demand = placement_group([self._room.bundle] * (self._room.spare + 1))

    def _grow(self) -> None:
        options = {"num_cpus": self._room.cpus, "num_gpus": self._room.gpus}
        actor: Any = ray.remote(EncoderActor).options(**options).remote(self._driver)
        starting = actor.load.remote(*self.kit) if self.kit and self.size else actor.__ray_ready__.remote()
        self._encoders.append(_Encoder(actor, self._room, starting))

    def _retire(self, encoder: _Encoder) -> None:
        """Ray ends an actor that nobody refers to, once its calls have returned."""
        self._encoders = [each for each in self._encoders if each is not encoder]
        if not encoder.calls:
            ray.kill(encoder.actor)

    def _bury(self, encoder: _Encoder) -> None:
        self._withdraw_demand()  # or it would take the place that falls free
        encoder.calls = []
        self._retire(encoder)
        self.restarts += 1

    def _withdraw_demand(self) -> None:
        if self._demand is not None:
            remove_placement_group(self._demand)
            self._demand = None


def is_alive(actor: Any) -> bool:
    try:
        return bool(ray.get(actor.__ray_ready__.remote()))
    except RayError:
        return False
