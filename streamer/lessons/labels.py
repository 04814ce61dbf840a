"""Turns answers and marks into the labelled documents that `learn` trains on."""

import logging
from collections.abc import Sequence
from functools import lru_cache

from streamer.corrections.answers import latest_answers
from streamer.errors import InputError
from streamer.lessons.passages import Place, cut_document
from streamer.records import PARTLY_LABELLED, Document, Mention
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.lessons import marked_mentions, mentions_within, standing_answers, taught_types, type_key

logger = logging.getLogger(__name__)

FEWEST_PASSAGES, FEWEST_NAMES = 10, 5  # that can be trained on

Labelled = dict[Place, Document]


def answered_passages(database: Database, kind: str) -> Labelled:
    """Read the passages that are answered for a type, oldest answer first.

    Their mentions are the type's marked ones as they are now, so a later mark or rejection there counts.
    """
    text_of = lru_cache(8)(lambda key: database.value("SELECT text FROM documents WHERE key = ?", key))
    answers = latest_answers(own for own in standing_answers(database) if type_key(own.type) == type_key(kind))
    places = (Place(own.document, own.start, own.end) for own in answers)
    return {
        place: _labelled(database, place, text_of(place.document)[place.start : place.end], kind) for place in places
    }


def marked_passages(database: Database, kind: str, answered: Labelled) -> list[Document]:
    """Read the passages with a mark of this type that no answered passage holds. Their other words are unknown."""
    held = {(place.document, place.start + own.start) for place in answered for own in answered[place].mentions or ()}
    loose: dict[int, list[int]] = {}
    for row in marked_mentions(database):
        if type_key(row["type"]) == type_key(kind) and (row["document"], row["start"]) not in held:
            loose.setdefault(row["document"], []).append(row["start"])
    return [
        _labelled(database, place, passage.text, kind).model_copy(update={"extra": PARTLY_LABELLED})
        for document, starts in loose.items()
        for place, passage in cut_document(database, document)
        if any(place.start <= start < place.end for start in starts)
    ]


def names_in(documents: Sequence[Document]) -> list[str]:
    """List the words of every mention."""
    return [document.text[own.start : own.end] for document in documents for own in document.mentions or ()]


def shortfall(kind: str, answered: Sequence[Document]) -> str | None:
    """Say why a type's answered passages are too few to train on. None if they are enough."""
    if len(answered) < FEWEST_PASSAGES:
        return f"{kind} has too few answers: training needs {FEWEST_PASSAGES} passages, and it has {len(answered)}"
    if (names := len(names_in(answered))) < FEWEST_NAMES:
        return f"{kind} has too few answers: training needs {FEWEST_NAMES} marked names, and it has {names}"
    return None


def training_tasks(folder: Folder, given: Sequence[Document], only: str | None) -> list[list[Document]]:
    """Return the documents of each task that teaches the `given` ones and the answers, of all types or `only` one.

    A passage that is answered for one type says nothing of another, so each type is a task of its own. The given
    documents join the task of a type that they mark. If they mark others too, they are also the first task.
    """
    marked = {type_key(own.type): own.type for document in given for own in document.mentions or () if own.type}
    tasks, lacking = {}, []
    with folder.connect() as database, database.transaction("DEFERRED"):
        for taught in taught_types(database):
            kind = marked.get(type_key(taught), taught)
            if (only and type_key(only) != type_key(kind)) or not (answered := answered_passages(database, kind)):
                continue
            joining = [_with_only(document, kind) for document in given if type_key(kind) in marked]
            if not joining and (reason := shortfall(kind, list(answered.values()))):
                lacking.append(reason)
            else:
                tasks[type_key(kind)] = [*joining, *answered.values(), *marked_passages(database, kind, answered)]
    if not tasks:
        none = shortfall(only, []) if only else "no passage is answered yet; begin with `streamer teach` or its page"
        raise InputError("; ".join(lacking) or none)
    for reason in lacking:
        logger.warning("Left out, as %s.", reason)
    return [*([list(given)] if marked.keys() - tasks.keys() else []), *tasks.values()]


def _labelled(database: Database, place: Place, text: str, kind: str) -> Document:
    mentions = tuple(
        Mention(start=row["start"] - place.start, end=row["end"] - place.start, type=kind)
        for row in mentions_within(database, *place)
        if row["marked"] and type_key(row["type"]) == type_key(kind)
    )
    return Document(id=f"{place.document}:{place.start}", text=text, mentions=mentions)


def _with_only(document: Document, kind: str) -> Document:
    """Keep the mentions of one type, and those without a type, which may be of any."""
    kept = document.mentions and tuple(own for own in document.mentions if own.type in (None, kind))
    return document.model_copy(update={"mentions": kept})
