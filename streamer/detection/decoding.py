"""Turns a tagger's logits into mentions. Ingestion and the scoring of a trained tagger both use it."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from streamer.detection.spans import TAGGER, MentionSpan
from streamer.text.words import Word
from streamer.vectors import Floats

_HEADING = 40  # a line this short ended on purpose, so no name runs on from it
_TAG = re.compile(r"(?:([BIESLU])[-_])?(.+)")


class Decoder:
    """Reads the tags of one token classifier, whose `labels` are in the order of its logits.

    `strict_types` are those whose every mention is known to open with B-. Many taggers open one with I- too.
    """

    def __init__(self, labels: Sequence[str], strict_types: Collection[str] = ()) -> None:
        matches = [_TAG.fullmatch(label) for label in labels]
        self._tags = [(match[1], match[2]) if match and match[0] != "O" else None for match in matches]
        self._outside = np.array([tag is None for tag in self._tags])
        self._steps = np.array(
            [
                [0 if _may_follow(last, tag, strict_types) else -np.inf for tag in self._tags]
                for last in [*self._tags, None]
            ]
        )  # from a tag, or in the last row from the start of the text, to a tag

    def decode(self, text: str, words: Sequence[Word], logits: Floats) -> list[MentionSpan]:
        """Return the mentions of `text`, from `logits` (words, labels), which were read at each word's first token.

        An inside tag that continues nothing opens a mention, unless its type is strict.
        """
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        named = 1 - odds[:, self._outside].sum(axis=1) / odds.sum(axis=1)
        runs: list[tuple[str, list[int]]] = []
        running = None
        for index, best in enumerate(self._best_tags(logits)):
            if (tag := self._tags[best]) is None:
                running = None
                continue
            place, kind = tag
            if running != kind or place in ("B", "S", "U") or _parted(text, words[index - 1].end, words[index].start):
                runs.append((kind, []))
            runs[-1][1].append(index)
            running = None if place in ("E", "L", "S", "U") else kind
        spans = [
            MentionSpan(words[run[0]].start, words[run[-1]].end, kind, float(np.mean(named[run])), TAGGER)
            for kind, run in runs
        ]
        return [span for span in spans if any(letter.isalnum() for letter in text[span.start : span.end])]

    def _best_tags(self, logits: Floats) -> list[int]:
        """Return the likeliest row of tags in which each may follow the one before it (Viterbi)."""
        path: list[int] = logits.argmax(axis=1).tolist()
        if np.isfinite(self._steps[[-1, *path][:-1], path]).all():
            return path
        totals, sources = self._steps[-1] + logits[0], []
        for row in logits[1:]:
            reached = totals[:, None] + self._steps[:-1]
            sources.append(reached.argmax(axis=0))
            totals = reached.max(axis=0) + row
        path = [int(totals.argmax())]
        for source in reversed(sources):
            path.append(int(source[path[-1]]))
        return path[::-1]


def types_of(labels: Sequence[str]) -> set[str]:
    """Return the types that a token classifier's labels name."""
    return {match[2] for label in labels if label != "O" and (match := _TAG.fullmatch(label))}


def _may_follow(last: tuple[str, str] | None, tag: tuple[str, str] | None, strict_types: Collection[str]) -> bool:
    """Tell whether `tag` may follow `last`. An I- does not open a mention of a strict type, nor one right after it."""
    if tag is None or tag[0] != "I" or (last and last[1] == tag[1]):
        return True
    return tag[1] not in strict_types and not (last and last[1] in strict_types)


def _parted(text: str, end: int, start: int) -> bool:
    """Tell whether a paragraph or a heading ends between two words."""
    breaks = text.count("\n", end, start)
    return breaks > 1 or (breaks == 1 and (end < _HEADING or "\n" in text[end - _HEADING : end]))
