"""Builds the web application from the routes, the static pages and the guard."""

import sqlite3
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from jobs.metrics import Metrics
from jobs.web.guards import Guard
from jobs.web.kept_queue import KeptQueue
from jobs.web.posting_routes import posting_routes
from jobs.web.report_routes import report_routes
from jobs.web.routes import reading_routes
from jobs.web.teaching_routes import teaching_routes
from jobs.web.training import TrainingProcess
from streamer.errors import Conflict, InputError, NotFound, StreamerError
from streamer.records import repair_surrogates
from streamer.store.folder import Folder, is_disk_full
from streamer.store.posted import DiskFull, QueueFull
from streamer.views.reader import Previewer, Reader

_STATIC = Path(__file__).with_name("static")
_STATUSES = {NotFound: 404, Conflict: 409, QueueFull: 429, InputError: 422, StreamerError: 503}


def make_app(folder: Folder, metrics: Metrics, token: str | None, names: Iterable[str]) -> FastAPI:
    """Build the application for a workspace. `names` are further host names that it answers to."""
    reader, previewer = Reader(folder), Previewer(folder)
    queue, training = KeptQueue(folder), TrainingProcess(folder)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        training.close()
        queue.close()
        reader.close()
        previewer.close()

    async def require_workspace() -> None:
        if not folder.exists():
            raise HTTPException(503, "the workspace is being made; try again in a moment", {"retry-after": "5"})

    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(
        title="Streamer", version=version("entity-streamer"), docs_url=None, redoc_url=None, lifespan=lifespan
    )
    # The guard checks the token; this only tells OpenAPI about it.
    needs = [Depends(require_workspace), *([Depends(HTTPBearer(auto_error=False))] if token else [])]
    teaching = teaching_routes(reader, queue, training)
    for router in (reading_routes(reader), report_routes(reader), posting_routes(previewer), teaching):
        app.include_router(router, prefix="/api", dependencies=needs)

    @app.get("/metrics", response_class=Response, name="metrics")
    def scrape() -> Response:
        """The metrics, in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz")
    def health(response: Response) -> dict[str, str | list[str]]:
        """200 while all is well. Otherwise 503, with the troubles: disk_full, source_unreachable or stalled."""
        if troubles := [name for name, holds in metrics.health.troubles().items() if holds]:
            response.status_code = 503
            return {"status": "failing", "troubles": troubles}
        return {"status": "ok"}

    @app.exception_handler(DiskFull)
    @app.exception_handler(sqlite3.OperationalError)
    @app.exception_handler(OSError)
    async def explain_full_disk(request: Request, error: Exception) -> JSONResponse:
        if not (isinstance(error, DiskFull) or is_disk_full(error)):
            raise error
        refusal = error if isinstance(error, DiskFull) else DiskFull.after(error)
        metrics.health.note_refusal(refusal)
        return await _explain(request, refusal)

    app.get("/", include_in_schema=False)(lambda: FileResponse(_STATIC / "index.html"))
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.exception_handler(StreamerError)(_explain)
    app.exception_handler(RequestValidationError)(_explain_invalid)
    app.add_middleware(Guard, token=token, names=names)
    return app


async def _explain(_: Request, error: StreamerError) -> JSONResponse:
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return JSONResponse({"detail": str(error)}, status, {"retry-after": "5"} if status == 429 else None)


async def _explain_invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    """Report an invalid request without repeating its input, as FastAPI would: that may be huge or not encodable."""
    problems = [
        {"type": problem["type"], "loc": list(map(_printable, problem["loc"])), "msg": _printable(problem["msg"])}
        for problem in error.errors()[:10]
    ]
    return JSONResponse({"detail": problems}, 422)


def _printable(value: object) -> str:
    return repair_surrogates(str(value)[:300])
