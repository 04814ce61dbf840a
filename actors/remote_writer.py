"""The driver's side of the NEW-KB actor: it starts the actor on the driver's node, and ends it if it hangs."""

import logging
import time
from contextlib import suppress
from typing import Any

import psutil
import ray
from ray.exceptions import RayError

from actors.calls import STARTING_SECONDS, finished, state_of
from actors.mirror import DriverNode
from actors.stages import NewKbActor
from streamer.store.folder import Folder

logger = logging.getLogger("streamer.writer")


class RemoteWriter:
    """Holds the NEW-KB actor, and counts those that it has replaced."""

    def __init__(self, folder: Folder, driver: DriverNode) -> None:
        self._folder = folder
        self._driver = driver
        self._seen: tuple[Any, float | None] | None = None  # the call that was last waited for, and its progress
        self._seen_since = 0.0
        self.restarts = self.hung = 0
        self._start()

    def end_if_hung(self, call: Any, timeout: float) -> None:
        """Kill the actor if it has made no progress with this call for too long.

        The call then fails, and `replace_if_dead` starts another actor.
        """
        progress = self._progress()
        if self._seen != (call, progress):
            self._seen, self._seen_since = (call, progress), time.monotonic()
        elif (waited := time.monotonic() - self._seen_since) > (STARTING_SECONDS if progress is None else timeout):
            self._note_hung(waited)
            self._seen_since = float("inf")
            ray.kill(self.actor)

    def replace_if_dead(self, timeout: float) -> None:
        """Replace the actor if it has died, or has started and gives no answer within `timeout` seconds."""
        seconds = timeout if finished([self._pid]) else STARTING_SECONDS
        if (state := state_of(self.actor, seconds)) == "hung":
            self._note_hung(seconds)
        if state != "alive":
            ray.kill(self.actor)  # in case it only seems dead, and holds the lock
            self._start()
            self.restarts += 1

    def _note_hung(self, seconds: float) -> None:
        logger.warning("The newkb actor gave no answer for %d seconds, so it is replaced.", seconds)
        self.hung += 1

    def _progress(self) -> float | None:
        """Return a number that changes while the actor is not hung, or None if it has yet to start.

        A command may rightly take the writer hours, so the number is the CPU time of its main thread.
        """
        if finished([self._pid]):
            with suppress(RayError, psutil.Error):
                process = psutil.Process(ray.get(self._pid))
                main = min(process.threads(), key=lambda thread: thread.id != process.pid)  # else the first, on macOS
                return float(main.user_time + main.system_time)
        return None

    def _start(self) -> None:
        actor: Any = ray.remote(NewKbActor).options(**self._driver.placement).remote(self._folder, self._driver)
        self.actor, self._pid = actor, actor.pid.remote()  # the reference is ready once the actor has started
