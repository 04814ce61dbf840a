"""The command that begins, changes or removes a lesson of the teaching queue."""

from typing import Any, ClassVar

from streamer.store.ledger import Author
from streamer.store.lessons import LessonRow, save_lesson
from streamer.workspace.commands.base import Command, WriterContext


class SaveLesson(Command):
    """Stores a type's example names and KB type. With neither, it removes them; the type's answers stay."""

    kind: ClassVar[str] = "save-lesson"
    type: str
    examples: tuple[str, ...] = ()
    kb_type: str | None = None

    def apply(self, context: WriterContext, author: Author) -> dict[str, Any]:
        save_lesson(context.db, LessonRow(self.type, self.examples, self.kb_type))
        return {}
