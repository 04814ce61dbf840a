"""Repair: when a new entity's evidence changes, look again at it and its neighbours alone.

An entity that a person vouched for, or that holds a mention which a person placed, is never moved.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from streamer.linking.cluster import partition
from streamer.linking.identity import affinities
from streamer.linking.linker import Rules
from streamer.linking.overlay import Overlay
from streamer.newkb.index import NewKbIndex
from streamer.store.database import Database, as_list
from streamer.store.ledger import REPAIR, VOUCHED, Ledger, resolve

# Undoing a decision takes clearly more than making it did, or entities would flicker.
_SPLIT_BELOW = 0.3  # times the threshold for joining
_FOLD_FROM = 0.5  # the mean chance over all chains of the name
_VOTERS = 40  # the latest mentions of a name, in each entity that has it


class Repair:
    def __init__(self, database: Database, ledger: Ledger, index: NewKbIndex, overlay: Overlay, rules: Rules) -> None:
        self._db = database
        self._ledger = ledger
        self._index = index
        self._overlay = overlay
        self._rules = rules

    def fold(self, keys: Iterable[str]) -> set[str]:
        """Fold each new entity known by one of these names into the KB, if the stream as a whole links it there.

        Returns those that were folded.
        """
        folded = set()
        for entity_id in sorted({each for key in keys for each in self._index.called(key)}):
            target, chance = self._poll(self._index.profile(entity_id).exemplars[0].key)
            entry = self._overlay.find(target) if chance >= _FOLD_FROM else None
            if entry and self._agrees(entity_id, target) and self.is_free(entity_id):
                self._ledger.enrol(entry.entity)
                self._ledger.merge(entity_id, entry.entity.id, "fold", REPAIR, round(chance, 4))
                folded.add(entity_id)
        return folded

    def merge(self, entity_ids: Sequence[str]) -> set[str]:
        """Merge these with their twins, surest first and each at most once. Returns all that took part."""
        profile = self._index.profile
        exemplars = [(each, exemplar) for each in entity_ids for exemplar in profile(each).exemplars]
        near = self._index.neighbours([exemplar for _, exemplar in exemplars])
        found = {(each, other) for (each, _), others in zip(exemplars, near, strict=True) for other in others}
        pairs = sorted({(min(pair), max(pair)) for pair in found if pair[0] != pair[1]})
        scores = affinities([(profile(one), profile(other)) for one, other in pairs], self._rules)
        involved: set[str] = set()
        for score, pair in sorted(zip(scores, pairs, strict=True), reverse=True):
            if score < self._rules.linker.same_threshold:
                break
            source, target = sorted(pair, key=self._standing)
            if involved.isdisjoint(pair) and self.is_free(source):
                self._ledger.merge(source, target, "merge", REPAIR)
                involved.update(pair)
        return involved

    def split(self, entity_ids: Sequence[str]) -> set[str]:
        """Split those whose names no longer hang together; the larger part keeps the id. Returns them."""
        groups = {each: own for each in entity_ids if len(own := self._index.profile(each).exemplars) > 1}
        cuts = partition(list(groups.values()), _SPLIT_BELOW * self._rules.linker.same_threshold, self._rules)
        query = "SELECT id FROM mentions WHERE entity = ? AND key IN (SELECT value FROM json_each(?))"
        split = set()
        for (entity_id, exemplars), parts in zip(groups.items(), cuts, strict=True):
            keys = [{exemplars[at].key for at in part} for part in parts]
            # Namesakes cannot be told apart by name, which is all that a split goes by.
            if len(parts) > 1 and sum(map(len, keys)) == len(set().union(*keys)) and self.is_free(entity_id):
                members = [self._db.column(query, entity_id, as_list(own)) for own in keys]
                for mention_ids in sorted(members, key=len, reverse=True)[1:]:
                    self._ledger.move(mention_ids, self._ledger.issue(), "split", REPAIR)
                split.add(entity_id)
        return split

    def is_free(self, entity_id: str) -> bool:
        return not self._db.value(
            """SELECT pinned IS NOT NULL OR EXISTS (SELECT 1 FROM mentions WHERE entity = ?1 AND pinned IS NOT NULL)
               FROM entities WHERE id = ?1""",
            entity_id,
        )

    def may_join(self, entity_id: str, target: str) -> bool:
        """Whether it is free, or people only told it apart from entities other than `target`."""
        if self.is_free(entity_id):
            return True
        query = "SELECT DISTINCT confidence >= ?, overruled FROM mentions WHERE entity = ? AND pinned IS NOT NULL"
        rulings = self._db.rows(query, VOUCHED, entity_id)
        others = {resolve(self._db, each) for _, listed in rulings for each in json.loads(listed or "[]")}
        renamed = self._db.value("SELECT given_title FROM entities WHERE id = ?", entity_id)
        return bool(rulings) and not (renamed or target in others or any(vouched for vouched, _ in rulings))

    def _standing(self, entity_id: str) -> tuple[bool, int, int]:
        """Of two twins, the one that stands higher keeps its id: a person's, the larger, the older."""
        size, number = self._db.rows("SELECT mentions, number FROM entities WHERE id = ?", entity_id)[0]
        return not self.is_free(entity_id), size, -number

    def _poll(self, key: str) -> tuple[str, float]:
        """The background entity that chains of this name favour, and its mean chance over all of them."""
        holders = self._db.column("SELECT DISTINCT entity FROM spellings WHERE key = ? ORDER BY entity LIMIT 8", key)
        if all(each in self._index for each in holders):
            return "", 0.0
        query = """SELECT best_kb, best_kb_chance FROM chains WHERE id IN (
                       SELECT chain FROM mentions WHERE entity = ? AND key = ? ORDER BY id DESC LIMIT ?)"""
        votes = [vote for each in holders for vote in self._db.rows(query, each, key, _VOTERS)]
        tally: defaultdict[str, float] = defaultdict(float)
        for entity_id, chance in votes:
            tally[entity_id or ""] += chance / len(votes)
        return max(tally.items(), key=lambda item: (item[1], item[0]))

    def _agrees(self, entity_id: str, target: str) -> bool:
        """Whether the entity's own chains had `target` as a near miss. A clear namesake stays what it is."""
        query = """SELECT avg(iif(best_kb = ?2, best_kb_chance, 0)) FROM chains WHERE id IN (
                       SELECT chain FROM mentions WHERE entity = ?1 LIMIT ?3)"""
        return bool(self._db.value(query, entity_id, target, _VOTERS) >= self._rules.linker.link_threshold / 4)
