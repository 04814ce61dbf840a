"""A KB entity as the linker sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamer.names import Name, name_of, split_qualifier, words_of
from streamer.records import Entity
from streamer.vectors import Vectors

Embed = Callable[[Sequence[str]], Vectors]


def entity_names(entity: Entity) -> list[Name]:
    """The title, then each alias that is more than another spelling of an earlier name."""
    names: dict[str, Name] = {}
    for text in (entity.title, *entity.aliases):
        name = name_of(text)
        names.setdefault(name.key, name)
    return list(names.values())


def embed_entities(entities: Sequence[Entity], embed: Embed) -> tuple[Vectors, Vectors, list[int]]:
    """The vectors of all their names, one vector for each as a whole, and how many names each has."""
    names = [entity_names(entity) for entity in entities]
    texts = [name.text for group in names for name in group]
    wholes = [f"{e.title}: {e.description}" if e.description else e.title for e in entities]
    places = {text: at for at, text in enumerate(dict.fromkeys(texts + wholes))}
    vectors = embed(list(places))
    return vectors[[places[t] for t in texts]], vectors[[places[t] for t in wholes]], list(map(len, names))


@dataclass(frozen=True)
class Entry:
    entity: Entity
    name_vectors: Vectors  # (len(names), dimension)
    vector: Vectors  # (dimension,), of the title and description

    @classmethod
    def encode(cls, entities: Sequence[Entity], embed: Embed) -> list["Entry"]:
        names, wholes, counts = embed_entities(entities, embed)
        return [cls(*parts) for parts in zip(entities, np.split(names, np.cumsum(counts)), wholes, strict=False)]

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
