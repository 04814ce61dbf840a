"""BIO tags: their order in the head, and the way from tags to entities."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

OUTSIDE = 0
"""The index of the tag O."""

UNLABELLED = -1
"""In place of a tag: nobody said what this word is."""


class Span(NamedTuple):
    """An entity in the code points of one document, `end` exclusive."""

    document: int
    start: int
    end: int
    type: str


@dataclass(frozen=True, slots=True)
class TagSet:
    """O, then B- and I- for each type in the order of learning, so that old tags keep their index."""

    types: tuple[str, ...] = ()

    def __len__(self) -> int:
        return 1 + 2 * len(self.types)

    @property
    def names(self) -> list[str]:
        return ["O", *(f"{prefix}-{name}" for name in self.types for prefix in "BI")]

    def extended(self, types: Iterable[str]) -> "TagSet":
        return TagSet(tuple(dict.fromkeys([*self.types, *types])))

    def begin(self, name: str) -> int:
        """The index of the type's B- tag; its I- tag is the next."""
        return 1 + 2 * self.types.index(name)

    def indices(self, types: Iterable[str]) -> list[int]:
        return [self.begin(name) + inside for name in types for inside in (0, 1)]

    def decode(self, tags: Sequence[int], words: Sequence[Sequence[int]]) -> list[Span]:
        """Read entities off `words` (document, start, end). An I- that continues nothing opens an entity."""
        spans: list[Span] = []
        previous = None
        for tag, (document, start, end) in zip(tags, words, strict=True):
            if tag <= OUTSIDE:
                previous = None
                continue
            kind, inside = divmod(tag - 1, 2)
            if inside and previous == (document, kind):
                spans[-1] = spans[-1]._replace(end=end)
            else:
                spans.append(Span(document, start, end, self.types[kind]))
            previous = (document, kind)
        return spans
