"""The routes under /api."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, Field

from streamer.commands.corrections import Correct
from streamer.curation import progress, search, shapes
from streamer.curation.corrections import LARGEST, Correction
from streamer.curation.queue import SHORTLIST, Queue
from streamer.curation.reading import Previewer, Reader
from streamer.curation.shapes import Page
from streamer.errors import InputError
from streamer.readers import parse_document
from streamer.records import BadRecord, Text
from streamer.sending import send
from streamer.store.intake import is_forgotten
from streamer.store.ledger import last_seq
from streamer.store.posted import post

MAX_LINKED = 50_000  # characters
MAX_LINKED_MENTIONS = 2_000
Cursor = Annotated[int | None, Query(ge=0, le=LARGEST, description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000)]


class Request(BaseModel):
    correction: Correction
    seen: int = Field(ge=0, le=LARGEST, description="The `seq` of the answer on which the decision rests.")
    by: Text = Field("web", min_length=1, max_length=100, description="Who decided.")


class Refused(BaseModel):
    index: int
    reason: str


class Accepted(BaseModel):
    ids: list[str] = Field(description="Of the documents that were queued.")
    forgotten: list[str] = Field(description="Ids that `forget` has barred. Their documents were dropped.")
    set_aside: list[Refused]
    queued: int = Field(description="How many wait now, in all.")


def reading_routes(reader: Reader) -> APIRouter:
    router = APIRouter()

    @router.get("/status")
    def status() -> progress.Totals:
        """What the workspace holds."""
        with reader.moment() as database:
            return progress.totals(reader.folder, database)

    @router.get("/batches")
    def list_batches(cursor: Cursor = None, limit: Limit = 50) -> Page[progress.BatchLine]:
        """Newest first."""
        with reader.moment() as database:
            return progress.batches(database, cursor, limit)

    @router.get("/entities")
    def search_entities(
        q: Annotated[str, Query(max_length=2000)] = "", cursor: Cursor = None, limit: Limit = 20
    ) -> Page[shapes.Card]:
        """Search both KBs by name or id. Without `q`, list the NEW-KB, newest first."""
        with reader.views() as views:
            return search.search(views, q, cursor, limit)

    @router.get("/entities/{entity_id:path}")
    def resolve_entity(entity_id: str) -> shapes.EntityView:
        """The entity that any id ever issued stands for now."""
        with reader.views() as views:
            return search.entity_view(views, entity_id)

    @router.get("/mentions")
    def list_mentions(entity: str | None = None, cursor: Cursor = None, limit: Limit = 20) -> Page[shapes.Snippet]:
        """An entity's mentions in context, name by name; without `entity`, all of them."""
        with reader.views() as views:
            return views.mentions(entity, cursor, limit)

    @router.get("/history")
    def list_history(entity: str, cursor: Cursor = None, limit: Limit = 20) -> Page[shapes.Event]:
        """What repair and people did to an entity, newest first."""
        with reader.views() as views:
            return views.history(entity, cursor, limit)

    @router.get("/documents")
    def list_documents(cursor: Cursor = None, limit: Limit = 20) -> Page[shapes.DocumentLine]:
        """Newest first."""
        with reader.moment() as database:
            return progress.documents(database, cursor, limit)

    @router.get("/documents/{doc_id:path}")
    def read_document(doc_id: str, cursor: Cursor = None, limit: Limit = 1000) -> shapes.DocumentView:
        """A document with its mentions, each with its candidates and the reasons for its decision."""
        with reader.views() as views:
            return views.document(doc_id, cursor, limit)

    @router.get("/changes")
    def list_changes(cursor: Cursor = None, limit: Limit = 100) -> Page[dict[str, Any]]:
        """The change log as `streamer export changes` gives it, after the `seq` in `cursor`."""
        with reader.moment() as database:
            return progress.changes(database, cursor, limit)

    @router.get("/corrections")
    def list_corrections(cursor: Cursor = None, limit: Limit = 20) -> Page[shapes.Logged]:
        """Newest first."""
        with reader.views() as views:
            return views.corrections(cursor, limit)

    @router.get("/questions")
    def list_questions(
        skip: Annotated[list[str] | None, Query(max_length=500, description="Ids of questions to leave out.")] = None,
        limit: Annotated[int, Query(ge=1, le=SHORTLIST)] = 1,
    ) -> Page[shapes.Question]:
        """The head of the review queue. Every answer reorders it, so `skip` takes the place of a cursor."""
        with reader.views() as views:
            queue = Queue(views)
            items = [queue.question(doubt) for doubt in queue.doubts(set(skip or ()))[:limit]]
            return Page(items=items, next=None, seq=last_seq(views.db))

    return router


def posting_routes(previewer: Previewer) -> APIRouter:
    router, folder = APIRouter(), previewer.folder

    @router.post("/link")
    def link_text(
        record: Annotated[dict[str, Any], Body(examples=[{"text": "Zorvex Labs opened a depot in Oslo."}])],
    ) -> shapes.Linked:
        """Link one document as the next batch would, and store nothing. An entity not met before has no id."""
        document = parse_document(record, "<http>", 1)
        if isinstance(document, BadRecord):
            raise InputError(document.reason)
        if len(document.text) > MAX_LINKED or len(document.mentions or ()) > MAX_LINKED_MENTIONS:
            limits = f"{MAX_LINKED:,} characters and {MAX_LINKED_MENTIONS:,} given mentions"
            raise InputError(f"a text to link may have {limits}; post a longer one to /api/documents")
        return previewer.link(document)

    @router.post("/documents", status_code=202, responses={429: {"description": "The queue is full."}})
    def submit_documents(
        body: Annotated[list[Any] | dict[str, Any], Body(examples=[[{"id": "a", "text": "Oslo is cold."}]])],
    ) -> Accepted:
        """Queue a document, or a list of them, for ingestion. They are on disk when the answer comes."""
        sent = body if isinstance(body, list) else [body]
        records = [parse_document(each, "<http>", line) for line, each in enumerate(sent, 1)]
        bad = [Refused(index=at, reason=each.reason) for at, each in enumerate(records) if isinstance(each, BadRecord)]
        if len(bad) == len(records):
            raise InputError(f"no document is usable: {bad[0].reason if bad else 'the list is empty'}")
        queued, documents = post(folder, records), [each for each in records if not isinstance(each, BadRecord)]
        with folder.connect() as database:
            barred = [each.id for each in documents if is_forgotten(database, each.id)]
        ids = [each.id for each in documents if each.id not in barred]
        return Accepted(ids=ids, forgotten=barred, set_aside=bad, queued=queued)

    @router.post("/corrections", responses={409: {"description": "Someone else changed it since `seen`."}})
    def correct(request: Request) -> shapes.Receipt:
        """Make a correction. During ingestion it is applied, and answered, between two batches."""
        return shapes.Receipt(**send(folder, Correct(correction=request.correction, seen=request.seen), request.by))

    return router
