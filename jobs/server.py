"""The job's HTTP endpoint."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from jobs.metrics import Metrics
from jobs.terminal import note
from streamer.errors import InputError


@contextmanager
def serving(port: int | None, metrics: Metrics) -> Iterator[None]:
    """Serve on loopback, in a thread, while the block runs. Port 0 takes a free one."""
    if port is None:
        yield
        return
    import uvicorn
    from fastapi import FastAPI, Response

    app = FastAPI(docs_url=None, redoc_url=None)
    app.get("/metrics")(lambda: Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST))
    app.get("/healthz")(lambda: {"status": "ok"})
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    note(f"Serving on http://127.0.0.1:{listener.getsockname()[1]}")
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)
