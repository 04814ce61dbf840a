"""Keeps the teaching queue in the server, and fills its pool between requests."""

import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from streamer.lessons.queue import Offers, TeachingQueue
from streamer.models.network import Hardware
from streamer.store.folder import Folder

_FIRST = 150  # passages of the latest documents, for which the first offer waits
_STEP = 40  # passages; a request waits for at most one step
_FILLING_SECONDS = 120  # after a request
_PAUSE_SECONDS = 1800  # after which a full pool is begun anew


class KeptQueue:
    """One thread does the requests and the steps of filling in turn, so an ingestion keeps its other cores."""

    def __init__(self, folder: Folder) -> None:
        self._queue = TeachingQueue(folder, Hardware(threads=1))
        self._thread = ThreadPoolExecutor(1, "teaching")
        self._asked: float | None = None
        self._is_filling = False

    def offer(self, kind: str, skip: Collection[str], count: int) -> Offers:
        return self._thread.submit(self._offer, kind, skip, count).result()

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _offer(self, kind: str, skip: Collection[str], count: int) -> Offers:
        is_first = self._asked is None or time.monotonic() > self._asked + _PAUSE_SECONDS
        if is_first:
            self._queue.make_room()
        offers = self._queue.offer(kind, skip=skip, count=count, growth=_FIRST if is_first else 0)
        self._asked = time.monotonic()
        if not self._is_filling:
            self._fill_soon()
        return offers

    def _fill_soon(self) -> None:
        self._is_filling = True
        with suppress(RuntimeError):  # the server is stopping
            self._thread.submit(self._fill)

    def _fill(self) -> None:
        self._is_filling = False
        if time.monotonic() < (self._asked or 0) + _FILLING_SECONDS and self._queue.grow(_STEP):
            self._fill_soon()
