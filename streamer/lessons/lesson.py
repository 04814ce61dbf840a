"""A lesson is a type that is being taught. This begins one, and reads its examples and how far it has come."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from streamer.corrections.kinds import TypeName
from streamer.errors import InputError, NotFound
from streamer.kb.table import KbTable
from streamer.lessons.labels import answered_passages, names_in, shortfall
from streamer.records import Text
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.kb_changes import read_all_kb_changes
from streamer.store.lessons import LessonRow, marked_mentions, read_lessons, taught_types, type_key
from streamer.text.names import split_qualifier
from streamer.workspace.client import send
from streamer.workspace.commands.lessons import SaveLesson

ADVISED = 150  # passages
_MOST_EXAMPLES = 200  # of each origin: typed, marked, and the KB's
_MENTIONED = """SELECT text FROM entities e CROSS JOIN spellings s ON s.entity = e.id
                WHERE type = ? COLLATE NOCASE AND merged_into IS NULL AND source = 'kb'
                ORDER BY s.mentions DESC, text LIMIT ?"""


class Plan(BaseModel):
    """A type to teach, with example names, a type of the KB, or both."""

    model_config = ConfigDict(extra="forbid")

    type: TypeName
    examples: list[Annotated[Text, StringConstraints(max_length=300)]] = Field([], max_length=_MOST_EXAMPLES)
    kb_type: Text | None = Field(None, description="The KB's names of this type are examples too.")


class Lesson(Plan):
    """A type that is being taught, and how far that has come."""

    passages: int = Field(description="How many are answered.")
    names: int = Field(description="How many mentions those have.")
    advised: int = Field(ADVISED, description="About how many passages are worth answering.")
    trainable: bool = Field(description="Whether the answers are enough for `learn`.")


def read_plan(**fields: Any) -> Plan:
    """Validate the fields of a plan."""
    try:
        return Plan(**fields)
    except ValidationError as error:
        raise InputError("; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors()[:3])) from None


def begin_lesson(folder: Folder, plan: Plan) -> Lesson:
    """Begin a lesson, or give one other examples. It keeps its answers, and the spelling of its type."""
    examples = tuple(dict.fromkeys(filter(None, (" ".join(name.split()) for name in plan.examples))))
    if not (examples or plan.kb_type):
        raise InputError(f"give a few example names of {plan.type}, or a type of the KB")
    with folder.connect() as database:
        if plan.kb_type and plan.kb_type.casefold() not in (known := kb_types(folder, database)):
            raise InputError(f"the KB has no type {plan.kb_type!r}; it has {', '.join(known[:20]) or 'none'}")
        kind = _spelling(database, plan.type) or plan.type
    send(folder, SaveLesson(type=kind, examples=examples, kb_type=plan.kb_type or None))
    with folder.connect() as database:  # anew, since the command may have migrated the workspace
        return read_lesson(database, kind)


def remove_lesson(folder: Folder, kind: str) -> None:
    """Remove a lesson that has no answers."""
    with folder.connect() as database:
        lesson = read_lesson(database, kind)
    if lesson.passages:
        raise InputError(f"{lesson.type} has answers, so its lesson stays until they are undone")
    send(folder, SaveLesson(type=lesson.type))


def read_lesson(database: Database, kind: str) -> Lesson:
    """Read a type's lesson. Answers alone make one too, as after an import."""
    if not (spelt := _spelling(database, kind)):
        raise NotFound(f"there is no lesson for {kind!r}; begin one with a few example names, or a type of the KB")
    row = next((row for row in read_lessons(database) if row.type == spelt), LessonRow(spelt))
    answered = list(answered_passages(database, spelt).values())
    trainable = not shortfall(spelt, answered)
    return Lesson(**row._asdict(), passages=len(answered), names=len(names_in(answered)), trainable=trainable)


def list_lessons(database: Database) -> list[Lesson]:
    return [read_lesson(database, kind) for kind in taught_types(database)]


def kb_types(folder: Folder, database: Database) -> list[str]:
    """List the KB's types, in lower case."""
    added = (entity.type for entity in read_all_kb_changes(database).values() if entity)
    return sorted(KbTable.open(folder.kb).types | {kind.casefold() for kind in added if kind})


def example_names(folder: Folder, database: Database, lesson: Lesson, answered: Sequence[str]) -> list[str]:
    """List the typed examples, the names that were marked but are not among the `answered`, and the KB's."""
    rows = marked_mentions(database)
    marked = Counter(row["text"] for row in rows if type_key(row["type"]) == type_key(lesson.type))
    loose = sorted(marked.keys() - set(answered), key=lambda name: (-marked[name], name))[:_MOST_EXAMPLES]
    listed = _kb_names(folder, database, lesson.kb_type) if lesson.kb_type else []
    return list(dict.fromkeys(chain(lesson.examples, loose, listed)))


def _kb_names(folder: Folder, database: Database, kind: str) -> list[str]:
    """List some names of a KB type: first those that the stream has most often, as it spells them."""
    changes = read_all_kb_changes(database)
    added = (entity for entity in changes.values() if entity and (entity.type or "").casefold() == kind.casefold())
    kept = (entity for entity in KbTable.open(folder.kb).of_type(kind, _MOST_EXAMPLES) if entity.id not in changes)
    titles = (split_qualifier(entity.title)[0] for entity in chain(added, kept))
    return list(dict.fromkeys(chain(database.column(_MENTIONED, kind, _MOST_EXAMPLES), titles)))[:_MOST_EXAMPLES]


def _spelling(database: Database, kind: str) -> str | None:
    """Find a lesson's type, under which `kind` may be written in another case."""
    return next((own for own in taught_types(database) if type_key(own) == type_key(" ".join(kind.split()))), None)
