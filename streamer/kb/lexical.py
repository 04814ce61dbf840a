"""An inverted index over the KB's names: character trigrams, words, whole keys, initials and ids.

Terms are hashed, so there is no vocabulary to load, and the postings are memory-mapped.
"""

from collections.abc import Sequence
from functools import partial, reduce
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, vstack

from streamer.records import Entity
from streamer.text.names import Name, name_of, split_qualifier
from streamer.vectors import Floats, Indices

_BUCKETS = 1 << 22
_SHARED_UP_TO = 1_000_000  # entities; the exact terms of more would crowd these buckets, and get their own
_BUCKETS_AN_ENTITY = 8
_POSTINGS_READ = 6_000  # a search reads its rarest terms up to this many, so its cost is flat
_PART = 4096  # names
_LETTER = (1 << 21) - 1  # the bits of a code point
_FILES = ("starts", "postings", "lengths")


def _bucket(term: str) -> int:
    return crc32(term.encode()) % _BUCKETS


def _exact_bucket(term: str, own_buckets: int) -> int:
    """Place a key, an id or initials: among `own_buckets` that follow the other terms', if there are any."""
    return _BUCKETS + crc32(term.encode()) % own_buckets if own_buckets else _bucket(term)


def _fuzzy_terms(name: Name) -> set[int]:
    return {*map(_bucket, name.grams), *(_bucket(f"word:{word}") for word in name.words)}


def _fuzzy_matrix(names: Sequence[Name], width: int) -> csr_array:
    """Give `_fuzzy_terms` for many names at once, a row for each. It hashes each trigram once."""
    padded = [f" {' '.join(name.words)} " for name in names]
    letters = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.int64)
    middles = np.flatnonzero(letters != ord(" "))
    codes = letters[middles - 1] << 42 | letters[middles] << 21 | letters[middles + 1]
    distinct, places = np.unique(codes, return_inverse=True)
    grams = [chr(code >> 42) + chr(code >> 21 & _LETTER) + chr(code & _LETTER) for code in distinct.tolist()]
    words = [_bucket(f"word:{word}") for name in names for word in name.words]
    numbers = np.arange(len(names))
    of_grams = np.repeat(numbers, list(map(len, padded)))[middles]
    of_words = np.repeat(numbers, [len(name.words) for name in names])
    buckets = np.array(list(map(_bucket, grams)), np.int64)[places]
    return _matrix(np.concatenate([of_grams, of_words]), np.concatenate([buckets, words]), (len(names), width))


def _matrix(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> csr_array:
    places = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
    return csr_array((np.ones(len(places[0]), bool), places), shape=shape)


class LexicalWriter:
    """Gathers the terms of a KB with this many `entities`. Names are numbered in the order in which they are added."""

    def __init__(self, entities: int) -> None:
        self._own_buckets = _BUCKETS_AN_ENTITY * entities if entities > _SHARED_UP_TO else 0
        self._parts: list[csr_array] = []  # a row for each name, and a column for each bucket
        self._lengths: list[Indices] = []
        self._names: list[Name] = []  # this and the next wait to become a part
        self._exact: list[tuple[int, str]] = []

    def add(self, entity: Entity, names: Sequence[Name]) -> None:
        first, exact = len(self._names), self._exact
        exact += [(first, f"id:{entity_id}") for entity_id in (entity.id, *entity.replaces)]
        if (bare := split_qualifier(entity.title)[0]) != entity.title:
            exact.append((first, f"key:{name_of(bare).key}"))
        for number, name in enumerate(names, first):
            exact.append((number, f"key:{name.key}"))
            if len(name.words) > 1:
                exact.append((number, f"initials:{name.initials}"))
        self._names += names
        if len(self._names) >= _PART:
            self._end_part()

    def write(self, folder: Path) -> None:
        self._end_part()
        by_name, self._parts = vstack(self._parts, format="csr"), []
        by_term, lengths = by_name.tocsc(), np.concatenate(self._lengths).astype(np.float32)
        arrays = by_term.indptr.astype(np.uint32), by_term.indices.astype(np.int32, copy=False), lengths
        for file, values in zip(_FILES, arrays, strict=True):
            np.save(folder / f"{file}.npy", values)

    def _end_part(self) -> None:
        fuzzy = _fuzzy_matrix(self._names, _BUCKETS + self._own_buckets)
        buckets = [_exact_bucket(term, self._own_buckets) for _, term in self._exact]
        self._lengths.append(np.diff(fuzzy.indptr))
        self._parts.append(fuzzy + _matrix([number for number, _ in self._exact], buckets, fuzzy.shape))
        self._names, self._exact = [], []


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
