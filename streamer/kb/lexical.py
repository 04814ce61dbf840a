"""An inverted index over the KB's names: character trigrams, words, whole keys, initials and ids.

Terms are hashed, so there is no vocabulary to load, and the postings are memory-mapped.
"""

from array import array
from collections.abc import Sequence
from functools import lru_cache, partial, reduce
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from streamer.records import Entity
from streamer.text.names import Name, name_of, split_qualifier
from streamer.vectors import Floats, Indices

_BUCKETS = 1 << 22
_SHARED_UP_TO = 1_000_000  # entities; the exact terms of more would crowd these buckets, and get their own
_BUCKETS_AN_ENTITY = 8
_POSTINGS_READ = 6_000  # a search reads its rarest terms up to this many, so its cost is flat
_FILES = ("starts", "postings", "lengths")


def _bucket(term: str) -> int:
    return crc32(term.encode()) % _BUCKETS


def _exact_bucket(term: str, own_buckets: int) -> int:
    """Place a key, an id or initials: among `own_buckets` that follow the other terms', if there are any."""
    return _BUCKETS + crc32(term.encode()) % own_buckets if own_buckets else _bucket(term)


@lru_cache(maxsize=20_000)
def _word_terms(word: str) -> tuple[int, ...]:
    """Return the buckets of a word and of its trigrams, which are those of `Name.grams`."""
    padded = f" {word} "
    return _bucket(f"word:{word}"), *[_bucket(padded[start : start + 3]) for start in range(len(word))]


def _fuzzy_terms(name: Name) -> set[int]:
    return set().union(*map(_word_terms, name.words))


class LexicalWriter:
    """Gathers the terms of a KB with this many `entities`. Names are numbered in the order in which they are added."""

    def __init__(self, entities: int) -> None:
        self._own_buckets = _BUCKETS_AN_ENTITY * entities if entities > _SHARED_UP_TO else 0
        self._terms, self._ends, self._lengths = array("i"), array("q", [0]), array("f")

    def add(self, entity: Entity, names: Sequence[Name]) -> None:
        for position, name in enumerate(names):
            terms, exact = _fuzzy_terms(name), [f"key:{name.key}"]
            self._lengths.append(len(terms))
            if position == 0:
                exact += [f"id:{entity_id}" for entity_id in (entity.id, *entity.replaces)]
                exact += [f"key:{name_of(split_qualifier(entity.title)[0]).key}"]
            if len(name.words) > 1:
                exact.append(f"initials:{name.initials}")
            terms.update([_exact_bucket(term, self._own_buckets) for term in exact])
            self._terms.extend(terms)
            self._ends.append(len(self._terms))

    def write(self, folder: Path) -> None:
        terms, lengths = np.frombuffer(self._terms, np.int32), np.frombuffer(self._lengths, np.float32)
        ends = np.array(self._ends, np.int32 if len(terms) < 2**31 else np.int64)  # or SciPy widens the terms too
        shape = len(lengths), _BUCKETS + self._own_buckets
        by_term = csr_array((np.ones(len(terms), np.int8), terms, ends), shape=shape).tocsc()
        arrays = by_term.indptr.astype(np.uint32), by_term.indices.astype(np.int32, copy=False), lengths
        for file, values in zip(_FILES, arrays, strict=True):
            np.save(folder / f"{file}.npy", values)


class LexicalIndex:
    """Finds the KB's names by their terms. Results are the names' numbers."""

    def __init__(self, starts: NDArray[np.uint32], postings: NDArray[np.int32], lengths: Floats) -> None:
        self._starts = starts
        self._postings = postings
        self._lengths = lengths

    @classmethod
    def open(cls, folder: Path) -> "LexicalIndex":
        return cls(*(np.asarray(np.load(folder / f"{file}.npy", mmap_mode="r")) for file in _FILES))

    def lookup(self, kind: str, value: str) -> NDArray[np.int32]:
        """Return the names with this `key`, `initials` or `id`. A hash collision may add others."""
        return self._read(_exact_bucket(f"{kind}:{value}", len(self._starts) - 1 - _BUCKETS))

    def search(self, name: Name, count: int) -> Indices:
        """Return the names that share the most rare terms with `name`, best first."""
        lists = sorted(filter(len, map(self._read, sorted(terms := _fuzzy_terms(name)))), key=len)
        sizes = np.array([len(postings) for postings in lists], dtype=np.int64)
        used = int(np.searchsorted(np.cumsum(sizes), _POSTINGS_READ, side="right"))
        if not used:
            return np.zeros(0, dtype=np.int64)
        names, places = np.unique(np.concatenate(lists[:used]), return_inverse=True)
        weights = np.repeat(np.log1p(len(self._lengths) / sizes[:used]), sizes[:used])
        scores = np.bincount(places, weights) / np.sqrt(self._lengths[names] + len(terms))
        last = max(0, len(scores) - count)
        contenders = np.flatnonzero(scores >= np.partition(scores, last)[last])
        return names[contenders[np.argsort(-scores[contenders], kind="stable")[:count]]].astype(np.int64)

    def with_word_starts(self, name: Name) -> NDArray[np.int32]:
        """Return the names in which each word of `name` may begin a word, shortest first. Some will not match."""
        grams = {gram for gram in name.grams if not gram.endswith(" ")} or name.grams or {name.key}
        lists = sorted((self._read(_bucket(gram)) for gram in grams), key=len)
        names = reduce(partial(np.intersect1d, assume_unique=True), lists)
        return names[np.argsort(self._lengths[names], kind="stable")]

    def _read(self, bucket: int) -> NDArray[np.int32]:
        return self._postings[self._starts[bucket] : self._starts[bucket + 1]]
