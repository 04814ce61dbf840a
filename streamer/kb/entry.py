"""A KB entity with its names and their vectors, as the linker compares it with a mention."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from streamer.records import Entity
from streamer.text.names import Name, name_of, split_qualifier, words_of
from streamer.vectors import Vectors

Embed = Callable[[Sequence[str]], Vectors]


def entity_names(entity: Entity) -> list[Name]:
    """Return the title and then the aliases, without any that has the key of an earlier name."""
    names: dict[str, Name] = {}
    for text in (entity.title, *entity.aliases):
        name = name_of(text)
        names.setdefault(name.key, name)
    return list(names.values())


def embed_entities(entities: Sequence[Entity], embed: Embed) -> tuple[Vectors, Vectors, list[int]]:
    """Return the vectors of all names, a vector of each entity's title and description, and its number of names."""
    names = [entity_names(entity) for entity in entities]
    texts = [name.text for group in names for name in group]
    wholes = [f"{e.title}: {e.description}" if e.description else e.title for e in entities]
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts + wholes))}
    vectors = embed(list(rows))
    return vectors[[rows[t] for t in texts]], vectors[[rows[t] for t in wholes]], list(map(len, names))


class Entry:
    """An entity with its vectors."""

    def __init__(self, entity: Entity, name_vectors: Vectors, vector: Vectors) -> None:
        self.entity = entity
        self.name_vectors = name_vectors  # (len(names), dimension)
        self.vector = vector  # (dimension,), of the title and description

    @staticmethod
    def encode(entities: Sequence[Entity], embed: Embed) -> list["Entry"]:
        names, wholes, counts = embed_entities(entities, embed)
        return [Entry(*parts) for parts in zip(entities, np.split(names, np.cumsum(counts)), wholes, strict=False)]

    @property
    def stored_vectors(self) -> bytes:
        """The entity's vector and then each name's, as a workspace stores them."""
        return self.vector.tobytes() + self.name_vectors.tobytes()

    @cached_property
    def names(self) -> list[Name]:
        return entity_names(self.entity)

    @cached_property
    def bare(self) -> Name:
        """The title without its qualifier."""
        return name_of(split_qualifier(self.entity.title)[0])

    @cached_property
    def name_words(self) -> frozenset[str]:
        return frozenset(word for name in self.names for word in name.words)

    @cached_property
    def description_words(self) -> frozenset[str]:
        return frozenset(words_of(self.entity.description[:400])) - self.name_words


class DeferredEntry(Entry):
    """An entry whose vectors are made when they are first read. `embed` must give a text one vector in any company."""

    def __init__(self, entity: Entity, embed: Embed) -> None:
        self.entity = entity
        self._embed = embed
        self._encoded: Entry | None = None

    @staticmethod
    def encode_all(entries: Sequence[Entry]) -> None:
        """Make the vectors that these entries of one KB still lack, in one call."""
        waiting = [own for own in dict.fromkeys(entries) if isinstance(own, DeferredEntry) and not own._encoded]
        if waiting:
            encoded = Entry.encode([entry.entity for entry in waiting], waiting[0]._embed)
            for entry, made in zip(waiting, encoded, strict=True):
                # Copies, or one entry would keep the vectors of the whole call in memory.
                entry._encoded = Entry(made.entity, made.name_vectors.copy(), made.vector.copy())

    @cached_property
    def name_vectors(self) -> Vectors:  # type: ignore[override]
        return self._vectors().name_vectors

    @cached_property
    def vector(self) -> Vectors:  # type: ignore[override]
        return self._vectors().vector

    def _vectors(self) -> Entry:
        self._encoded = self._encoded or Entry.encode([self.entity], self._embed)[0]
        return self._encoded
