"""Cuts stored documents into the passages that the teaching queue offers."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from streamer.answers.quotes import is_wrapped, sentence_starts
from streamer.store.database import Database
from streamer.store.lessons import mentions_within
from streamer.store.marks import Offsets
from streamer.teaching.chunks import Passage

LONGEST = 400  # characters, unless a mention would be cut


class Place(NamedTuple):
    """Where a passage is: its document's key, and its offsets there."""

    document: int
    start: int
    end: int


def cut_text(text: str, mentions: Iterable[Offsets]) -> Iterator[Offsets]:
    """Cut a text into sentences, and a long one at a space. No mention is cut, and every passage has a letter."""
    inside = {offset for start, end in mentions for offset in range(start + 1, end)}
    wrapped, start = is_wrapped(text), 0
    while start < len(text):
        end = next(end for end in _ends(text, start, wrapped) if end not in inside)
        if any(map(str.isalpha, words := text[start:end].strip())):
            first = text.index(words, start)
            yield first, first + len(words)
        start = end


def _ends(text: str, start: int, wrapped: bool) -> Iterator[int]:
    """Yield the places at which the passage from `start` may end, the best first."""
    limit = start + LONGEST
    yield from (start + end for end in sentence_starts(text[start : limit + 1], wrapped) if end <= LONGEST)
    if limit < len(text):
        yield from (end for end in range(limit, start + LONGEST // 2, -1) if text[end].isspace())
    yield from range(min(limit, len(text)), len(text) + 1)


def cut_document(database: Database, document: int) -> list[tuple[Place, Passage]]:
    """Read all the passages of a stored document."""
    text = database.value("SELECT text FROM documents WHERE key = ?", document)
    mentions = database.rows('SELECT start, "end" FROM mentions WHERE document = ?', document)
    places = [Place(document, *offsets) for offsets in cut_text(text, map(tuple, mentions))]
    rows, cut = mentions_within(database, document, 0, len(text))[::-1], []
    for place in places:
        own = []
        while rows and rows[-1]["start"] < place.end:
            own.append(rows.pop())
        cut.append((place, as_passage(text[place.start : place.end], place, own)))
    return cut


def as_passage(text: str, place: Place, mentions: Iterable[sqlite3.Row]) -> Passage:
    """Give the picker a passage's text, with those of these mentions that lie in it and that no person marked."""
    found = (row for row in mentions if not row["marked"] and place.start <= row["start"] and row["end"] <= place.end)
    return Passage(text, tuple((row["start"] - place.start, row["end"] - place.start, row["type"]) for row in found))
