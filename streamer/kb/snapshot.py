"""An immutable, memory-mapped view of an indexed KB."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from streamer.kb.common_names import CommonNames
from streamer.kb.dense import DenseIndex
from streamer.kb.entry import DeferredEntry, Entry
from streamer.kb.lexical import LexicalIndex
from streamer.kb.lexicon import Lexicon
from streamer.kb.table import TABLE, KbTable
from streamer.kb.vector_file import VectorFile
from streamer.text.names import Name
from streamer.vectors import Vectors

_NAMES_AN_ENTITY = 3  # names to ask for, for each entity wanted: the best names often share one
_NAMESAKES = 12
_ACRONYMS = 5


class KbEncoder(Protocol):
    """Makes the vectors that a snapshot lacks. A text's vector must not depend on the other texts of the call."""

    dimension: int

    def embed(self, texts: Sequence[str]) -> Vectors: ...


class Snapshot:
    """Finds the entities of an indexed KB. Searches return rows of `table`. The dense indexes load on first use.

    A KB that is encoded on demand needs an `encoder`, which makes an entity's vectors when they are first read.
    Search by vector then covers only its common names, so no result depends on which entities have been encoded.
    """

    def __init__(self, folder: Path, *, gpu: bool = False, encoder: KbEncoder | None = None) -> None:
        self._folder = folder
        self._gpu = gpu
        self.table = KbTable.open(folder / TABLE)
        self.lexical = LexicalIndex.open(folder)
        self._firsts = np.asarray(np.load(folder / "firsts.npy", mmap_mode="r"))
        self._encoder = None if (folder / "names.npy").exists() else encoder
        self.dimension: int = (self._encoder or self._entities).dimension
        self.entry = lru_cache(maxsize=20_000)(self._entry)
        self.lexicon = Lexicon.read(folder)

    def __len__(self) -> int:
        return len(self.table)

    def find(self, entity_id: str) -> Entry | None:
        """Return the entity that has this id, or that replaces it."""
        heir = None
        for entry in map(self.entry, self._owners(self.lexical.lookup("id", entity_id))):
            if entity_id == entry.entity.id:
                return entry
            if entity_id in entry.entity.replaces:
                heir = entry
        return heir

    def entries(self, rows: Iterable[int]) -> list[Entry]:
        """Return these rows with their vectors ready. Encoding many at once uses all the encoder's threads."""
        entries = list(map(self.entry, rows))
        DeferredEntry.encode_all(entries)
        return entries

    def knows(self, name: Name) -> bool:
        """Whether an entity has this name."""
        rows = self.by_key(name)
        return any(other.key == name.key for row in rows for other in self.entry(row).names)

    def by_key(self, name: Name, most: int | None = _NAMESAKES) -> list[int]:
        """Return the entities with exactly this name, up to `most`. A hash collision may add others."""
        return self._owners(self.lexical.lookup("key", name.key)[:most])

    def by_spelling(self, name: Name, count: int) -> list[int]:
        """Return the entities with exactly this name, then those with a similar one, then those with these initials."""
        exact = self.by_key(name)
        similar = self._owners(self.lexical.search(name, count * _NAMES_AN_ENTITY))[:count]
        spelt_out = self.lexical.lookup("initials", name.key)[:_ACRONYMS] if name.is_acronym else ()
        return list(dict.fromkeys(exact + similar + self._owners(spelt_out)))

    def by_word_starts(self, name: Name) -> list[int]:
        """Return all the entities with a name in which each word of `name` begins a word, and some others."""
        return self._owners(self.lexical.with_word_starts(name))

    def by_name_vector(self, vectors: Vectors, count: int) -> list[list[int]]:
        if self._encoder:
            return self._common_names.search(vectors, count)
        found = self._name_index.search(vectors, count * _NAMES_AN_ENTITY)
        return [self._owners(names)[:count] for names in found]

    def by_entity_vector(self, vectors: Vectors, count: int, *, descriptions: bool) -> list[list[int]]:
        index = self._entity_index if descriptions else self._title_index
        return [rows.tolist() for rows in index.search(vectors, count)]

    @cached_property
    def _names(self) -> VectorFile:
        return VectorFile(self._folder / "names.npy")

    @cached_property
    def _entities(self) -> VectorFile:
        return VectorFile(self._folder / "entities.npy")

    @cached_property
    def _common_names(self) -> CommonNames:
        return CommonNames.open(self._folder)

    @cached_property
    def _title_index(self) -> DenseIndex:
        return DenseIndex.exact(self._names.mapped, self._firsts[:-1])

    @cached_property
    def _name_index(self) -> DenseIndex:
        return DenseIndex.open(self._names.mapped, self._folder / "names.faiss", gpu=self._gpu)

    @cached_property
    def _entity_index(self) -> DenseIndex:
        return DenseIndex.open(self._entities.mapped, self._folder / "entities.faiss", gpu=self._gpu)

    def _entry(self, row: int) -> Entry:
        if self._encoder:
            return DeferredEntry(self.table[row], self._encoder.embed)
        names = self._names.read(*self._firsts[row : row + 2].tolist())
        return Entry(self.table[row], names, self._entities.read(row, row + 1)[0])

    def _owners(self, names: ArrayLike) -> list[int]:
        return list(dict.fromkeys((np.searchsorted(self._firsts, names, side="right") - 1).tolist()))
