"""Mention detection: a token classifier over sliding windows, decoded into whole words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Encoding

from streamer.models.network import Model
from streamer.vectors import Floats
from streamer.words import stands_alone

_WINDOW = 256
_MARGIN = 16  # tokens at a window's inner edge, which only give context to the others
_HEADING = 40  # a line this short ended on purpose, so no name runs on from it
_TAG = re.compile(r"(?:([BIESLU])[-_])?(.+)")


@dataclass(frozen=True, slots=True)
class Span:
    """A mention's place. `score` is the tagger's belief that it names something; 1 for a given one."""

    start: int
    end: int
    type: str | None
    score: float = 1.0


@dataclass(slots=True)
class _Word:
    start: int
    end: int
    token: int


class Tagger:
    def __init__(self, model: Model) -> None:
        self.model = model
        matches = [_TAG.fullmatch(label) for label in model.card.labels]
        self._tags = [(match[1], match[2]) if match and match[0] != "O" else None for match in matches]
        self._outside = np.array([tag is None for tag in self._tags])

    def tag(self, texts: Sequence[str]) -> list[list[Span]]:
        """The mentions of each text, in order. Any length will do."""
        encodings = [self.model.tokenizer.encode(text, add_special_tokens=False) for text in texts]
        ids = [encoding.ids for encoding in encodings]
        plans = [list(_windows(len(row), min(_WINDOW, self.model.room))) for row in ids]
        outputs = iter(self.model.run([row[seen] for row, plan in zip(ids, plans, strict=True) for seen, _ in plan]))
        spans = []
        for text, encoding, plan in zip(texts, encodings, plans, strict=True):
            logits = [next(outputs)[kept] for _, kept in plan]
            spans.append(self._decode(text, encoding, np.concatenate(logits)) if logits else [])
        return spans

    def _decode(self, text: str, encoding: Encoding, logits: Floats) -> list[Span]:
        """Each word takes the tag of its first token; an inside tag with no beginning opens a mention."""
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        named = 1 - odds[:, self._outside].sum(axis=1) / odds.sum(axis=1)
        best = logits.argmax(axis=1).tolist()
        runs: list[tuple[str, list[_Word]]] = []
        running = None
        for word in _words(text, encoding):
            if (tag := self._tags[best[word.token]]) is None:
                running = None
                continue
            place, kind = tag
            if running != kind or place in ("B", "S", "U") or _parted(text, runs[-1][1][-1].end, word.start):
                runs.append((kind, []))
            runs[-1][1].append(word)
            running = None if place in ("E", "L", "S", "U") else kind
        return [
            Span(words[0].start, words[-1].end, kind, float(np.mean([named[word.token] for word in words])))
            for kind, words in runs
            if any(letter.isalnum() for letter in text[words[0].start : words[-1].end])
        ]


def _windows(length: int, size: int) -> Iterator[tuple[slice, slice]]:
    """For each window, the tokens that it sees, and those among them whose tags it decides."""
    if length == 0:
        return
    margin = min(_MARGIN, size // 4)
    count = max(1, -(-(length - 2 * margin) // (size - 2 * margin)))
    inner = [margin + (length - 2 * margin) * step // count for step in range(1, count)]
    for start, end in zip([0, *inner], [*inner, length], strict=True):
        first = max(0, start - margin)
        yield slice(first, end + margin), slice(start - first, end - first)


def _words(text: str, encoding: Encoding) -> list[_Word]:
    """The tokenizer's words, less the spaces and apart from the punctuation that some leave attached."""
    words: list[_Word] = []
    previous = None
    for token, (number, (start, end)) in enumerate(zip(encoding.word_ids, encoding.offsets, strict=True)):
        start = end - len(text[start:end].lstrip())
        if start == end:
            continue
        while end < len(text) and unicodedata.combining(text[end]):
            end += 1
        if number == previous and not (stands_alone(text[start]) or stands_alone(text[start - 1])):
            words[-1].end = end
        elif not words or start >= words[-1].end:  # several byte tokens can share one character
            words.append(_Word(start, end, token))
        previous = number
    return words


def _parted(text: str, end: int, start: int) -> bool:
    """Whether a paragraph or a heading ends between two words."""
    breaks = text.count("\n", end, start)
    return breaks > 1 or (breaks == 1 and (end < _HEADING or "\n" in text[end - _HEADING : end]))
