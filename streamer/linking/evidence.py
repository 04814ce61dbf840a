"""What one chain says about its entity. The NEW-KB and the profiles are made of this."""

from dataclasses import dataclass, field
from typing import NamedTuple

from streamer.text.clues import Clues
from streamer.text.names import name_of
from streamer.text.parts import loose_keys
from streamer.vectors import Vectors

_NO_CLUES = Clues()


class Key(NamedTuple):
    """What tells one kind of evidence from another: the keys of a name, and of a synonym that a document states."""

    name: str
    synonym: str = ""


@dataclass(frozen=True, eq=False)  # with slots it would take the writer far longer to unpickle
class Evidence:
    """A chain's name, vectors and clues."""

    doc_id: str
    name: str
    short: str  # an acronym or a synonym that the document gave it, or empty
    type: str | None
    vector: Vectors  # (dimension,), of the name, with its window if the settings ask for one
    context: Vectors  # (dimension,), of the passage where it first appears
    clues: Clues = _NO_CLUES
    definition: Vectors | None = None  # of what the text says it is, as in 'Mercury, a bakery'
    place: int = 0  # where its first mention starts
    is_proper: bool = field(init=False)  # written as a proper name
    key: Key = field(init=False)  # chains with one key are the same evidence; a stated synonym makes another
    lookups: tuple[str, ...] = field(init=False)  # its name's key first; chains that share one are always compared

    def __post_init__(self) -> None:
        name, short = name_of(self.name), name_of(self.short)
        keys = name.key, short.key, name.initials if len(name.words) > 2 else "", *loose_keys(self.name)
        object.__setattr__(self, "is_proper", name.is_capitalised)
        object.__setattr__(self, "key", Key(name.key, "" if len(short.key) < 5 or short.is_acronym else short.key))
        object.__setattr__(self, "lookups", tuple(dict.fromkeys(filter(None, keys))))


Exemplars = tuple[Evidence, ...]  # a chain for each of a new entity's commonest names, the commonest first
