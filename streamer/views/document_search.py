"""Finds documents by the words of their text, or by a part of their id."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice, tee
from typing import Self

from streamer.corrections.kinds import LARGEST
from streamer.store.database import Database
from streamer.store.full_text import as_phrase, documents_with
from streamer.store.ledger import last_seq
from streamer.text.search_words import id_codes, placed_words, search_words, word_codes
from streamer.views.listings import OPENING
from streamer.views.schemas import DocumentLine, Page

MOST_READ = 500  # documents for one page; a rare phrase of common words could otherwise read them all
_TERM = re.compile(r'["\u201c\u201e]([^"\u201c\u201d]+)["\u201c\u201d]|(\S+)')
_BEFORE, _AFTER = 80, 200  # characters of a passage, around the start of its first match


@dataclass(frozen=True)
class _Query:
    """The query as typed, and its phrases: what stands in quotes, or between spaces, as a run of words."""

    typed: str
    phrases: tuple[tuple[str, ...], ...]

    @classmethod
    def parse(cls, typed: str) -> Self:
        phrases = (tuple(search_words(quoted or plain)) for quoted, plain in _TERM.findall(typed))
        return cls(typed.strip(), tuple(dict.fromkeys(filter(None, phrases))))

    def is_in(self, text: str) -> bool:
        words = as_phrase(text)
        return bool(self.phrases) and all(f" {' '.join(phrase)} " in words for phrase in self.phrases)

    def passage(self, text: str) -> list[str]:
        """Cut out the text around the first phrase, in pieces of which every second one is a match."""
        first = next(_spans(self.phrases[0], text))
        start, end = max(0, first[0] - _BEFORE), max(first[1], first[0] + _AFTER)
        if start and (space := text.find(" ", start, first[0])) >= 0:
            start = space + 1
        if end < len(text) and (space := text.rfind(" ", first[1], end)) >= 0:
            end = space
        shown, cuts = text[start:end], [0]
        for left, right in sorted(chain.from_iterable(_spans(phrase, shown) for phrase in self.phrases)):
            cuts += [max(left, cuts[-1]), max(right, cuts[-1])]
        pieces = [shown[left:right] for left, right in zip(cuts, [*cuts[1:], None], strict=True)]
        pieces[0] = "…" * bool(start) + pieces[0]
        pieces[-1] += "…" * (end < len(text))
        return pieces


def search_documents(database: Database, typed: str, cursor: int | None, limit: int) -> Page[DocumentLine]:
    """List the document whose id is the query, then, newest first, those with all its phrases or with it in their id.

    A page ends early once it has read MOST_READ documents, so it can be short or empty and still have a next.
    """
    query, before = _Query.parse(typed), cursor or LARGEST
    exact = database.value("SELECT key FROM documents WHERE id = ?", query.typed)
    indexed = (word_codes(chain.from_iterable(query.phrases)), id_codes(query.typed))
    merged = heapq.merge(*(documents_with(database, codes, before) for codes in indexed), reverse=True)
    lines = [line] if exact and not cursor and (line := _line(database, exact, query)) else []
    more = None
    for read, key in enumerate(key for key, _ in groupby(merged) if key != exact):
        line = _line(database, key, query)
        if read == MOST_READ or (line and len(lines) == limit):
            more = key + 1
            break
        lines += [line] if line else []
    return Page(items=lines, next=more, seq=last_seq(database))


def _line(database: Database, key: int, query: _Query) -> DocumentLine | None:
    """Describe a document that the index offers, if it matches. The index knows neither words' order nor spelling."""
    row = database.rows("SELECT id, time, batch, text FROM documents WHERE key = ?", key)[0]
    passage = query.passage(row["text"]) if query.is_in(row["text"]) else []
    if passage or query.typed.casefold() in row["id"].casefold():
        return DocumentLine(**row, opening=row["text"][:OPENING], passage=passage)
    return None


def _spans(phrase: tuple[str, ...], text: str) -> Iterator[tuple[int, int]]:
    shifted = (islice(words, skip, None) for skip, words in enumerate(tee(placed_words(text), len(phrase))))
    for run in zip(*shifted, strict=False):
        if run[0][0] == phrase[0] and tuple(word for word, _, _ in run) == phrase:
            yield run[0][1], run[-1][2]
