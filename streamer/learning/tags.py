"""Defines the BIO tags of a trainable tagger, in the order of its head's rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamer.detection.decoding import Decoder
from streamer.text.words import Word
from streamer.vectors import Floats

OUTSIDE = 0
"""The index of the tag O."""

UNLABELLED = -1
"""Stands in place of the tag of a word that has no label."""


class CorpusSpan(NamedTuple):
    """A mention in a list of documents: the document's index, and code points with `end` exclusive."""

    document: int
    start: int
    end: int
    type: str


@dataclass(frozen=True, slots=True)
class TagSet:
    """A tagger's tags: O, then B- and I- for each type in the order of learning, so old tags keep their index."""

    types: tuple[str, ...] = ()
    strict: tuple[str, ...] = ()  # the types that were learnt from whole mentions, which always open with B-

    def __len__(self) -> int:
        return 1 + 2 * len(self.types)

    @property
    def names(self) -> list[str]:
        return ["O", *(f"{prefix}-{name}" for name in self.types for prefix in "BI")]

    def extended(self, types: Iterable[str], *, strict: bool = False) -> "TagSet":
        added = tuple(name for name in dict.fromkeys(types) if name not in self.types)
        return TagSet(self.types + added, self.strict + (added if strict else ()))

    def begin(self, name: str) -> int:
        """Return the index of the type's B- tag; its I- tag is the next."""
        return 1 + 2 * self.types.index(name)

    def indices(self, types: Iterable[str]) -> list[int]:
        return [self.begin(name) + inside for name in types for inside in (0, 1)]

    def decode(self, texts: Sequence[str], words: NDArray[np.int64], logits: Floats) -> list[CorpusSpan]:
        """Find the mentions as ingestion does, from `words` (document, start, end) and their `logits` (words, tags)."""
        decoder, spans = Decoder(self.names, self.strict), []
        for document, group in groupby(enumerate(words.tolist()), key=lambda row: row[1][0]):
            own = [Word(start, end, row) for row, (_, start, end) in group]
            found = decoder.decode(texts[document], own, logits[[word.token for word in own]])
            spans += [CorpusSpan(document, span.start, span.end, span.type or "") for span in found]
        return spans
