"""Reads entities' profiles, and the frequencies of clues, from the chains that are stored now.

Nothing of them is stored apart from the chains. So `forget`, a replaced document and an undo withdraw their evidence,
and a restarted writer sees what the killed one saw.
"""

from collections import Counter
from collections.abc import Container, Sequence

from cachetools import LRUCache

from streamer.kb.entry import Entry
from streamer.linking.profiles import Frequencies, Profile, company_of, terms_of
from streamer.newkb.chains import StoredChains
from streamer.store.database import Database
from streamer.text.names import kind_of
from streamer.text.parts import parts_of

LONG_HISTORY = 64  # chains in a person's profile
_SHORT_HISTORY = 8  # in that of anything else, which seldom has many namesakes
_COUNTED = 2_000  # the latest chains, over which clues are counted
_PROFILES_KEPT = 1_000
_HISTORY = "SELECT DISTINCT chain FROM mentions WHERE entity = ? ORDER BY document DESC, chain LIMIT ?"


def is_person(database: Database, entity_id: str) -> bool:
    """Tell whether an entity has the type of people, or a title like a person's name."""
    rows = database.rows("SELECT title, type FROM entities WHERE id = ?", entity_id)
    return any(kind_of(kind) == "person" or parts_of(title).is_personal for title, kind in rows)


class Profiles:
    """The profiles of the entities of both KBs, behind caches of a fixed size."""

    def __init__(self, database: Database, chains: StoredChains) -> None:
        self._db = database
        self.evidence = chains.__getitem__
        self._profiles: LRUCache[str, tuple[object, Profile]] = LRUCache(_PROFILES_KEPT)
        self._counted: dict[int, tuple[str, Sequence[str], Sequence[str]]] = {}  # each chain's key, terms and company
        self._companies: dict[str, Counter[str]] = {}
        self._counts: Counter[str] = Counter()

    def history(self, entity_id: str) -> list[int]:
        """Return the chains that an entity's profile is made of, the latest first."""
        return self._db.column(_HISTORY, entity_id, LONG_HISTORY if is_person(self._db, entity_id) else _SHORT_HISTORY)

    def of(self, entity_id: str, entry: Entry | None = None, without: Container[str] = ()) -> Profile:
        """Return an entity's profile. `entry` is a background entity's.

        The documents `without` are left out, since they are being decided, unless the entity would have nothing left.
        """
        rows = self._db.rows("SELECT seq, documents, title, type FROM entities WHERE id = ?", entity_id)
        state, documents = (*map(tuple, rows), entry and entry.entity), rows[0]["documents"] if rows else 0
        cached = self._profiles.get(entity_id)
        if cached is None or cached[0] != state:
            cached = self._profiles[entity_id] = state, self.made_of(self.history(entity_id), entry, documents)
        if left_out := {doc_id for doc_id, _ in cached[1].chains if doc_id in without}:
            rest = [chain for chain in self.history(entity_id) if self.evidence(chain).doc_id not in left_out]
            if rest or entry:
                return self.made_of(rest, entry, documents - len(left_out))
        return cached[1]

    def made_of(self, chains: Sequence[int], entry: Entry | None = None, documents: int = 0) -> Profile:
        return Profile.of([self.evidence(chain) for chain in chains], entry, documents)

    def frequencies(self) -> Frequencies:
        """Count the clues of the latest chains. The result is only valid until the next call."""
        latest = set(self._db.column("SELECT id FROM chains ORDER BY id DESC LIMIT ?", _COUNTED))
        for chain in self._counted.keys() - latest:
            key, terms, company = self._counted.pop(chain)
            _discount(self._counts, terms)
            _discount(self._companies[key], company)
            if not self._companies[key]:
                del self._companies[key]
        for chain in latest - self._counted.keys():
            own = self.evidence(chain)
            key, terms, company = own.key.name, (*terms_of(own.clues),), company_of(own.name, own.clues)
            self._counted[chain] = key, terms, company
            self._counts.update(terms)
            self._companies.setdefault(key, Counter()).update(company)
        return Frequencies(self._counts, self._companies, len(latest))


def _discount(counts: Counter[str], terms: Sequence[str]) -> None:
    for term in terms:
        counts[term] -= 1
        if not counts[term]:
            del counts[term]
