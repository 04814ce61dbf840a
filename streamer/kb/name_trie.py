"""The KB's names in a trie, for finding them in a text. It is memory-mapped, so a node's processes share it."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from marisa_trie import BytesTrie, Trie
from pydantic_core import to_json

from streamer.files.cache import cache_root, cached, digest, is_whole
from streamer.kb.patterns import TermPatterns
from streamer.kb.profile import TypeProfile
from streamer.kb.table import KbTable, reported
from streamer.progress import Progress, silent
from streamer.records import Entity
from streamer.text.english import GENERATION, LEGAL_FORM, is_ordinary
from streamer.text.folding import folded
from streamer.text.names import MAX_LENGTH, kind_of, split_qualifier

_UMLAUTS = str.maketrans({"\u00e4": "ae", "\u00f6": "oe", "\u00fc": "ue", "\u00f8": "oe", "\u00e5": "aa"})
_LEGAL_FORM = re.compile(rf",? {LEGAL_FORM}\.?$", re.IGNORECASE)
_GENERATION = re.compile(rf",? ({GENERATION}\.?)(?=,|$)", re.IGNORECASE)
_KEYS, _NAMES = "keys.marisa", "names.marisa"
_PROFILED = 500_000  # entities at most, since every encoder holds the patterns in its own memory
_LAYOUT = 4  # raise it when the files, `listed_names`, `fold` or the profile change


class ListedName(NamedTuple):
    """A spelling under which the detector finds an entity.

    It is `given` in the KB, `derived` from one that is, or `learnt` from labels or from a correction.
    """

    text: str
    entity_id: str
    type: str | None
    origin: Literal["given", "derived", "learnt"] = "given"


def listed_names(entity: Entity) -> Iterator[ListedName]:
    """Yield the title, the aliases, and the other forms in which texts write them."""
    kind = kind_of(entity.type)
    given = dict.fromkeys(
        " ".join(name.split()).removeprefix("the ")
        for name in (entity.title, *entity.aliases)
        if len(name) <= MAX_LENGTH
    )
    # Beside "San Jose", the alias "San Jose, California" would only hide the mention of California.
    given = {
        name: None
        for name in given
        if ", " not in name
        or name.partition(", ")[0] not in given
        or _LEGAL_FORM.search(name)
        or _generation(name, kind)
    }
    derived = dict.fromkeys(form for name in given for form in _other_forms(name, kind) if form not in given)
    yield from (ListedName(text, entity.id, entity.type or None) for text in given)
    yield from (ListedName(text, entity.id, entity.type or None, "derived") for text in derived)


def _other_forms(name: str, kind: str) -> Iterator[str]:
    yield _LEGAL_FORM.sub("", name)
    if not name.isascii():
        yield name.translate(_UMLAUTS)
    if name.startswith("The ") and (name.count(" ") > 1 or not is_ordinary(name[4:])):
        yield name[4:]
    if name.endswith(")") or kind == "place":
        yield split_qualifier(name)[0]
    elif generation := _generation(name, kind):  # it stays last: "King, Martin Luther, Jr."
        bare = name[: generation.start()] + name[generation.end() :]
        yield from (f"{form} {generation[1]}" for form in (bare, *_other_order(bare, kind)))
    else:
        yield from _other_order(name, kind)


def _generation(name: str, kind: str) -> re.Match[str] | None:
    """Find a "Jr." or a "III". A numeral is a generation only in a person's name."""
    found = _GENERATION.search(name)
    return found if found and (kind == "person" or found[1][0] in "JS") else None


def _other_order(name: str, kind: str) -> Iterator[str]:
    head, comma, rest = name.partition(", ")
    if comma and kind != "organization":  # "Solvang, Ingrid" and "Kidney Failure, Acute"
        yield " ".join([*reversed(rest.split(", ")), head])
    elif kind == "person" and " " in name:
        first, _, last = name.rpartition(" ")
        yield f"{last}, {first}"


class NameTrie:
    """Finds the keys that begin a string, and the names that have a key. A key is a name's folded form."""

    def __init__(self, keys: Trie, names: BytesTrie) -> None:
        self.keys = keys
        self._names = names
        self.names = lru_cache(maxsize=20_000)(self._read)

    @classmethod
    def of(cls, names: Iterable[ListedName]) -> "NameTrie":
        """Build one in memory."""
        records = BytesTrie((key, to_json(name)) for name in names if (key := folded(name.text)))
        return cls(Trie(records.iterkeys()), records)

    @classmethod
    def open(cls, folder: Path) -> "NameTrie":
        return cls(Trie().mmap(str(folder / _KEYS)), BytesTrie().mmap(str(folder / _NAMES)))

    def write(self, folder: Path) -> None:
        self.keys.save(str(folder / _KEYS))
        self._names.save(str(folder / _NAMES))

    def _read(self, key: str) -> list[ListedName]:
        return sorted((ListedName(*json.loads(record)) for record in self._names.get(key, ())), key=json.dumps)


def index_names(table: Path, kb_digest: str, progress: Progress = silent) -> Path:
    """Return the cache's folder with the trie and the profile of a KB's names."""

    def build(draft: Path) -> None:
        kb = KbTable.open(table)
        entities = reported(kb, "Indexing the KB's names", progress)
        NameTrie.of(name for entity in entities for name in listed_names(entity)).write(draft)
        sample = kb.sample(_PROFILED)
        profile = TypeProfile.learn(sample)
        profile.write(draft)
        TermPatterns.learn(sample, profile).write(draft)

    return cached(_key(kb_digest), build)


def has_names(kb_digest: str) -> bool:
    """Tell whether the cache holds what `index_names` makes for a KB."""
    return is_whole(cache_root() / _key(kb_digest))


def _key(kb_digest: str) -> str:
    return f"names/{digest(kb_digest, _LAYOUT)}"
