"""The driver: starts an engine, runs the batch loop on it, and reports."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from actors.cluster import ray_session
from jobs.metrics import Metrics
from jobs.summary import RunSummary
from jobs.terminal import shown_progress
from streamer.batches import Source
from streamer.engine import Engine, LocalEngine
from streamer.loop import BatchLoop
from streamer.settings import Settings
from streamer.store.folder import Folder


@contextmanager
def started(engine: str, address: str | None, folder: Folder, settings: Settings) -> Iterator[Engine[Any]]:
    if engine == "local":
        with closing(LocalEngine(folder)) as local:
            yield local
        return
    with ray_session(address):
        from actors.engine import RayEngine

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray has put its own in place
        with closing(RayEngine(folder, settings)) as remote:
            yield remote


def drive(
    folder: Folder,
    settings: Settings,
    source: Source,
    total: int | None,
    metrics: Metrics,
    *,
    engine: str,
    address: str | None,
) -> None:
    """Ingest until the source ends or a signal comes. Any moment is a safe one to stop."""
    summary = RunSummary(folder.path)
    try:
        with (
            started(engine, address, folder, settings) as running,
            folder.connect() as database,
            shown_progress() as progress,
        ):
            loop = BatchLoop(running, folder, database, progress)
            summary.start()
            progress("Ingesting", 0, total)
            for batch, report in loop.run(source):
                metrics.observe(report)
                summary.add(batch, report)
                progress("Ingesting", summary.records, total)
    except KeyboardInterrupt:
        summary.stopped = True
    summary.show()
