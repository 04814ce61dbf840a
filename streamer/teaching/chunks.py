"""Cuts a passage into the pieces that may be names, and describes each by its form and its neighbours."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import regex

from streamer.text.casing import opens_sentence
from streamer.text.english import is_ordinary, rank

Offsets = tuple[int, int]  # start and end

# A letter of a script that has spaces between words. In any other, each letter is taken for a word.
LETTER = r"[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_WORD = regex.compile(rf"['\u2019]{LETTER}{{1,2}}\b(*SKIP)(*FAIL)|{LETTER}+(?:[-./&]{LETTER}+)*|\w")  # no 's
_TOKEN = regex.compile(rf"{LETTER}+|\S")
_WITHIN_NAME = regex.compile(r" ?-? ?")
_FUNCTION_WORDS = 150  # the commonest words of English
_REACH = 30  # characters on each side, in which a neighbour is looked for


@dataclass(frozen=True)
class Passage:
    """A short text. `found` has the start, end and type of the mentions that the detectors found in it."""

    text: str
    found: tuple[tuple[int, int, str | None], ...] = ()


def cut_chunks(passage: Passage) -> list[Offsets]:
    """Return the passage's names, and each other word that is no function word. They are in order, and disjoint.

    A name is a run of capitalised words and numbers, together with the mentions that it overlaps.
    """
    pieces = [*_runs_and_words(passage.text), *((start, end) for start, end, _ in passage.found)]
    return merged(pieces)


def merged(spans: Iterable[Offsets], gap: int = -1) -> list[Offsets]:
    """Join the spans that overlap, or that have at most `gap` characters between them."""
    joined: list[Offsets] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1][1] <= gap:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def clues(passage: Passage, chunk: Offsets) -> list[str]:
    """Name what can be seen of a chunk without a model: its shape, its words, its neighbours and its found type."""
    (start, end), text = chunk, passage.text
    words = text[start:end].split() or [""]
    before = _TOKEN.findall(text[max(0, start - _REACH) : start].lower())[-2:]
    after = _TOKEN.findall(text[end : end + _REACH].lower())[:2]
    return [
        *(f"found {kind}" for left, right, kind in passage.found if left < end and start < right),
        *dict.fromkeys(f"shape {_shape(word)}" for word in words),
        *dict.fromkeys(f"word {word.lower()}" for word in words),
        f"length {min(len(words), 3)}",
        f"ending {words[-1][-3:].lower()}",
        f"before {before[-1:]}",
        f"before two {before}",
        f"after {after[:1]}",
        f"after two {after}",
    ]


def _runs_and_words(text: str) -> Iterator[Offsets]:
    run: Offsets | None = None
    for word in _WORD.finditer(text):
        has_capital = word[0] != word[0].lower()
        is_name = has_capital and not (
            word[0].istitle() and opens_sentence(text, word.start()) and is_ordinary(word[0])
        )
        if run and (is_name or word[0][0].isdigit()) and _WITHIN_NAME.fullmatch(text, run[1], word.start()):
            run = run[0], word.end()
            continue
        if run:
            yield run
        run = word.span() if is_name else None
        if not is_name and not word[0].isdigit() and (rank(word[0]) or _FUNCTION_WORDS + 1) > _FUNCTION_WORDS:
            yield word.span()
    if run:
        yield run


def _shape(word: str) -> str:
    if any(map(str.isdigit, word)):
        return "number" if word.isdigit() else "code"
    case = "capitals" if word.isupper() else "title" if word.istitle() else "small" if word.islower() else "mixed"
    return f"{case} {'ordinary' if is_ordinary(word) else 'rare'}"
