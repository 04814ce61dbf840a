"""What a change of the background KB does to the stored mentions and the NEW-KB."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from streamer.kb.entry import Embed, Entry, entity_names
from streamer.linking.evidence import Evidence
from streamer.newkb.core import NewKb
from streamer.newkb.index import MOST_SPELLINGS, commonest_chains
from streamer.newkb.relinker import Relinked, Relinker
from streamer.records import Entity
from streamer.store.database import AMONG, Database, as_list
from streamer.store.ledger import HISTORY, Author, Ledger
from streamer.text.names import name_of

Mentions = dict[int, int]  # from a mention's id to its document's key

_NEAREST = 3  # entities by spelling, and by vector, among which a twin's must be
_NAMESAKE_MENTIONS = 200  # the latest that are decided again, of a name which a KB change makes ambiguous


class KbEffects:
    """Finds and moves the mentions that a KB change concerns. Use it inside a transaction."""

    def __init__(self, database: Database, ledger: Ledger, newkb: NewKb, relinker: Relinker, author: Author) -> None:
        self._db = database
        self._ledger = ledger
        self._newkb = newkb
        self._relinker = relinker
        self._author = author

    def linked_by_dropped_names(self, entities: Sequence[Entity]) -> Mentions:
        """Find the mentions that are linked to an entity by a name which it is about to lose."""
        query = f"SELECT id, document FROM mentions WHERE entity = ? AND key {AMONG}"
        found: Mentions = {}
        for entity in entities:
            if before := self._newkb.overlay.find(entity.id):
                dropped = {name.key for name in before.names} - {name.key for name in entity_names(entity)}
                found.update(map(tuple, self._db.rows(query, entity.id, as_list(dropped))))
        return found

    def namesakes(self, added: Sequence[str]) -> Mentions:
        """Find the mentions that spell an added entity's name, and went elsewhere or nowhere while it was missing."""
        query = """SELECT id, document FROM mentions WHERE (entity, key, synonym) IN (
                       SELECT entity, key, synonym FROM spellings WHERE key = ?1 AND synonym = '' AND entity != ?2)
                   UNION ALL SELECT id, document FROM mentions WHERE entity IS NULL AND key = ?1 AND synonym = ''
                   ORDER BY id DESC LIMIT ?3"""
        return {
            mention_id: document
            for entry in self._entries(added)
            for name in (*entry.names, entry.bare)
            for mention_id, document in self._db.rows(query, name.key, entry.entity.id, _NAMESAKE_MENTIONS)
        }

    def relink(self, mentions: Mentions) -> None:
        self._relinker.relink(sorted(set(mentions.values())), self._author, only=mentions)

    def update_rows(self, entities: Iterable[Entity]) -> None:
        """Update the rows of these entities. One that had been removed gets back the mentions that people gave it."""
        detached = f"""SELECT id FROM entities WHERE mentions AND pinned IS NULL
                       AND id IN (SELECT "to" FROM changes WHERE "from" = ? AND {HISTORY} AND kind = 'detach')"""
        for entity in entities:
            if self._db.value("SELECT 1 FROM entities WHERE id = ?", entity.id):
                self._ledger.enrol(entity)
                self._ledger.log("update", self._author, entity.id, entity.id)
                for stand_in in self._db.column(detached, entity.id):
                    self._ledger.merge(stand_in, entity.id, "fold", self._author)

    def retire(self, retired: Mapping[str, str | None]) -> list[str]:
        """Move a replaced entity's mentions to its successor. Returns the entities that have a row and no successor."""
        database, ledger, author = self._db, self._ledger, self._author
        removed = []
        for old in retired:
            status = database.value("SELECT status FROM entities WHERE id = ?", old)
            if status and (successor := self._newkb.overlay.find(old)):
                ledger.enrol(successor.entity)
                if database.value("SELECT merged_into FROM entities WHERE id = ?", old) != successor.entity.id:
                    ledger.merge(old, successor.entity.id, "replace", author)
            elif status:
                self._detach_pinned(old)
                removed.append(old)
        self._newkb.update()
        return removed

    def orphans(self, removed: Sequence[str]) -> Mentions:
        """Find the mentions of removed entities, which have to be decided again."""
        query = f"SELECT id, document FROM mentions WHERE entity {AMONG}"
        return dict(map(tuple, self._db.rows(query, as_list(removed))))

    def mark_removed(self, removed: Sequence[str]) -> None:
        """Give these entities their status once their mentions have left, unless the KB has them again by now."""
        for old in removed:
            if self._newkb.overlay.find(old) is None:
                self._detach_pinned(old)
                self._ledger.set_status(old, "removed", "remove", self._author)
        self._newkb.update()

    def twins(self, added: Sequence[str]) -> list[str]:
        """Find the new entities that are near an added one.

        If those are in the snapshot, they are many and may have no vectors yet. Then it is all, for `near_indexed`.
        """
        if self._are_indexed(added):
            return sorted(self._db.column("SELECT id FROM entities WHERE source = 'new' AND mentions"))
        names = [
            Evidence("", name.text, "", None, vector, vector)
            for entry in self._entries(added)
            for name, vector in zip([*entry.names, entry.bare], [*entry.name_vectors, entry.vector], strict=True)
        ]
        return sorted({twin for near in self._newkb.index.neighbours(names) for twin in near})

    def near_indexed(self, twins: Sequence[str], added: Sequence[str], embed: Embed) -> Sequence[str]:
        """Leave out the twins whose names do not lead to an added entity, if those are in the snapshot."""
        if not self._are_indexed(added):
            return twins
        snapshot, wanted = self._newkb.overlay.snapshot, set(added)
        query = f"SELECT name FROM chains WHERE id {AMONG} ORDER BY id"
        names = [
            (twin, name)
            for twin in twins
            for name in self._db.column(query, as_list(commonest_chains(self._db, twin, MOST_SPELLINGS)))
        ]
        by_vector = snapshot.by_name_vector(embed([name for _, name in names]), _NEAREST)
        near = {
            twin
            for (twin, name), rows in zip(names, by_vector, strict=True)
            if not wanted.isdisjoint(snapshot.table.ids_at(rows + snapshot.by_spelling(name_of(name), _NEAREST)))
        }
        return [twin for twin in twins if twin in near]

    def fold(self, twins: Sequence[str], added: Sequence[str]) -> None:
        """Fold each of these twins into an added one, if most of its exemplars' mentions would now link there."""
        chains = [chain for twin in twins for chain in commonest_chains(self._db, twin, MOST_SPELLINGS)]
        documents = self._db.column(
            f"SELECT DISTINCT document FROM chains WHERE id {AMONG} ORDER BY 1", as_list(chains)
        )
        by_entity: defaultdict[str | None, list[Relinked]] = defaultdict(list)
        for batch in self._relinker.decide_again(documents):
            for mention in batch:
                by_entity[mention.entity_id].append(mention)
        chosen = {mention.decision.entity_id for mentions in by_entity.values() for mention in mentions}
        targets = {entry.entity.id: entry.entity for entry in self._entries([own for own in added if own in chosen])}
        for twin in twins:
            self._fold(twin, by_entity[twin], targets)
        self._newkb.update()

    def _are_indexed(self, added: Sequence[str]) -> bool:
        overlay = self._newkb.overlay
        return any(entity_id not in overlay.added and entity_id not in overlay.retired for entity_id in added)

    def _entries(self, added: Sequence[str]) -> list[Entry]:
        """A later change may have removed some again, or moved them into the snapshot."""
        entries = zip(added, map(self._newkb.overlay.find, added), strict=True)
        return [entry for entity_id, entry in entries if entry and entry.entity.id == entity_id]

    def _detach_pinned(self, entity_id: str) -> None:
        """Keep the mentions that people gave to a removed entity together, as a new one."""
        if pinned := self._db.column("SELECT id FROM mentions WHERE entity = ? AND pinned IS NOT NULL", entity_id):
            self._ledger.move(pinned, self._ledger.issue(), "detach", self._author)

    def _fold(self, twin: str, mentions: Sequence[Relinked], added: Mapping[str, Entity]) -> None:
        votes = Counter(mention.decision.entity_id for mention in mentions if mention.decision.entity_id in added)
        target, count = votes.most_common(1)[0] if votes else (None, 0)
        if not target or 2 * count < len(mentions):
            return
        if not self._newkb.repair().may_join(twin, target):
            self._relinker.held.add((twin, target))
            return
        agreed = [mention for mention in mentions if mention.decision.entity_id == target]
        for mention in agreed:
            self._relinker.record(mention)
        confidence = sum(mention.decision.confidence for mention in agreed) / len(mentions)
        self._ledger.enrol(added[target])
        self._ledger.merge(twin, target, "fold", self._author, round(confidence, 4))
