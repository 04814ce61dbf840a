"""The routes under /api of the teaching queue. Its answers are corrections."""

from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, Field

from jobs.web.kept_queue import KeptQueue
from jobs.web.training import Training, TrainingProcess
from streamer.corrections.kinds import TypeName
from streamer.lessons import lesson
from streamer.lessons.queue import MOST_OFFERED, Offers
from streamer.views.reader import Reader

_Type = Annotated[str, Query(alias="type")]


class Lessons(BaseModel):
    """The types that are being taught."""

    items: list[lesson.Lesson]
    kb_types: list[str] = Field(description="The KB's types, from which a lesson can take its examples.")


def teaching_routes(reader: Reader, queue: KeptQueue, training: TrainingProcess) -> APIRouter:
    """Build the routes of lessons, their passages, and training."""
    router, folder = APIRouter(), reader.folder

    @router.get("/lessons")
    def list_lessons() -> Lessons:
        """List the types that are being taught, and how far each has come."""
        with reader.snapshot() as database:
            return Lessons(items=lesson.list_lessons(database), kb_types=lesson.kb_types(folder, database))

    @router.post("/lessons")
    def begin_lesson(plan: lesson.Plan) -> lesson.Lesson:
        """Begin to teach a type, or give its lesson other examples."""
        return lesson.begin_lesson(folder, plan)

    @router.delete("/lessons", status_code=204)
    def remove_lesson(kind: _Type) -> None:
        """Remove a lesson that has no answers."""
        lesson.remove_lesson(folder, kind)

    @router.get("/passages")
    def offer_passages(
        kind: _Type,
        skip: Annotated[list[str] | None, Query(max_length=500, description="Ids of passages to leave out.")] = None,
        limit: Annotated[int, Query(ge=1, le=MOST_OFFERED)] = 5,
    ) -> Offers:
        """Offer the passages that are most worth labelling for a type. Every answer reorders the queue."""
        return queue.offer(kind, skip or (), limit)

    @router.get("/training")
    def read_training() -> Training:
        """Say how far the latest training has come, or how it ended."""
        return training.latest

    @router.post("/training", status_code=202, responses={409: {"description": "Another training is running."}})
    def start_training(kind: Annotated[TypeName, Body(alias="type", embed=True)]) -> Training:
        """Train the tagger on a type's answers while all else goes on, and promote it unless it forgot too much."""
        return training.start(kind)

    return router
