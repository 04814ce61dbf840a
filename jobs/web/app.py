"""Puts the routes, the pages and the guards together."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from jobs.web.guards import Guard
from jobs.web.routes import posting_routes, reading_routes
from streamer.curation.reading import Previewer, Reader
from streamer.errors import Conflict, InputError, NotFound, StreamerError
from streamer.records import repair_surrogates
from streamer.store.folder import Folder
from streamer.store.posted import QueueFull

_STATIC = Path(__file__).with_name("static")
_STATUSES = {NotFound: 404, Conflict: 409, QueueFull: 429, InputError: 422, StreamerError: 503}


def make_app(folder: Folder, registry: CollectorRegistry, token: str | None, names: Iterable[str]) -> FastAPI:
    reader, previewer = Reader(folder), Previewer(folder)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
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
    for router in (reading_routes(reader), posting_routes(previewer)):
        app.include_router(router, prefix="/api", dependencies=needs)

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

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
    """FastAPI's own answer repeats the input, which may be huge or not encodable."""
    problems = [
        {"type": each["type"], "loc": list(map(_printable, each["loc"])), "msg": _printable(each["msg"])}
        for each in error.errors()[:10]
    ]
    return JSONResponse({"detail": problems}, 422)


def _printable(value: object) -> str:
    return repair_surrogates(str(value)[:300])
