"""The names that a KB which is encoded on demand still searches by vector: short ones made of its commonest words.

Those are the names that texts put in other words, as "breast cancer" for "Breast Neoplasms", and that search by
spelling does worst on, since it reads only rare terms. A name with a rare word is found by that word.
"""

import heapq
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import regex

from streamer.kb.dense import DenseIndex
from streamer.kb.lexicon import Lexicon
from streamer.kb.table import KbTable
from streamer.text.names import words_of
from streamer.vectors import Indices, Vectors, cosines

VECTORS, ROWS = "common.npy", "common_rows.npy"
_MOST = 30_000
_LONGEST = 32  # characters
_PLAIN = regex.compile(r"\p{L}[\p{Ll}\p{Lo}\p{M}']+(?:[ ,-]+\p{L}[\p{Ll}\p{Lo}\p{M}']+)*")  # no number or acronym
# What a word adds to a name's rank, and what an alias does, against the rarity of its rarest word.
_WORD, _ALIAS = 0.05, 0.1
_NEAR = 0.6  # the least cosine of a result: each costs the encoding of its entity


def choose_common_names(kb: KbTable, lexicon: Lexicon) -> list[tuple[int, str]]:
    """Return the names with their entities' rows, in the order of the rows."""

    def ranked() -> Iterator[tuple[float, int, str]]:
        for row, texts in enumerate(kb.spellings()):
            seen = set()
            for position, text in enumerate(texts):
                words = frozenset(words_of(text)) if len(text) <= _LONGEST and _PLAIN.fullmatch(text) else None
                if words and words not in seen:
                    seen.add(words)
                    yield max(map(lexicon.rarity, words)) + _WORD * len(words) + _ALIAS * (position > 0), row, text

    return sorted((row, text) for _, row, text in heapq.nsmallest(_MOST, ranked()))


class CommonNames:
    """Finds entities by the vectors of their common names."""

    def __init__(self, vectors: Vectors, rows: Indices) -> None:
        self._vectors = vectors
        self._rows = rows
        self._index = DenseIndex.exact(vectors)

    @classmethod
    def open(cls, folder: Path) -> "CommonNames":
        return cls(*(np.asarray(np.load(folder / file, mmap_mode="r")) for file in (VECTORS, ROWS)))

    def search(self, queries: Vectors, count: int) -> list[list[int]]:
        """Return the rows of the entities with each query's `count` nearest names, nearest first, if they are near."""
        found = zip(queries, self._index.search(queries, count), strict=True)
        near = (names[cosines(self._vectors[names], query) >= _NEAR] for query, names in found)
        return [list(dict.fromkeys(self._rows[names].tolist())) for names in near]
