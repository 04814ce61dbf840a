"""Changes the background KB, and the stored mentions that this concerns."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from streamer.commands.base import Command, Desk
from streamer.errors import InputError
from streamer.kb.entry import Entry
from streamer.linking.chains import Evidence
from streamer.newkb.index import MOST_SPELLINGS, commonest_chains
from streamer.newkb.redecide import Redecider, SecondLook
from streamer.records import Entity, is_new
from streamer.store.database import as_list
from streamer.store.ledger import HISTORY, Author, last_seq, resolve

_NAMESAKE_MENTIONS = 200  # the latest that are decided again, of a name which a KB change makes ambiguous


class ChangeKb(Command):
    """Adds or updates `entities` and removes `removed`. `release` is the digest of the KB that this makes it."""

    kind: ClassVar[str] = "change-kb"
    entities: list[Entity]
    removed: list[str]
    release: str | None = None

    def apply(self, desk: Desk, author: Author) -> dict[str, Any]:
        known = desk.newkb.overlay.is_current
        if strangers := [each for each in self.removed if not known(each)]:
            raise InputError(f"not in the background KB, so nothing was removed: {', '.join(strangers[:10])}")
        for old in (old for entity in self.entities for old in entity.replaces if is_new(old)):
            if resolve(desk.db, old) is None:
                raise InputError(f"an entity replaces {old}, which this workspace has never issued")
        start = last_seq(desk.db)
        entries = Entry.encode(self.entities, desk.resources.embedder.embed)
        retired: dict[str, str | None] = dict.fromkeys(self.removed)
        retired |= {old: entity.id for entity in self.entities for old in entity.replaces}
        disowned = _by_dropped_names(desk, entries)
        self._store(desk, entries, retired)
        for entity in self.entities:
            if desk.db.value("SELECT 1 FROM entities WHERE id = ?", entity.id):
                desk.newkb.ledger.enrol(entity)
                desk.newkb.ledger.log("update", author, entity.id, entity.id)
                _take_back(desk, entity.id, author)
        redecider = Redecider(desk.newkb, desk.resources.embedder)
        _retire(desk, redecider, retired, author)
        if desk.newkb.rules.settings.repair:
            _fold_twins(desk, redecider, entries, author)
            _relink_namesakes(desk, redecider, entries, author)
            redecider.relink(sorted(set(disowned.values())), author, only=disowned)
        moved = desk.db.value(
            "SELECT coalesce(sum(json_array_length(mention_ids)), 0) FROM changes WHERE seq > ?", start
        )
        return {"moved": moved, "held": sorted(redecider.held)}

    def _store(self, desk: Desk, entries: Sequence[Entry], retired: dict[str, str | None]) -> None:
        rows: list[tuple[object, ...]] = [(old, None, successor, None) for old, successor in retired.items()]
        for entry in entries:
            vectors = np.vstack([entry.vector, entry.name_vectors]).tobytes()
            rows.append((entry.entity.id, entry.entity.model_dump_json(), None, vectors))
        desk.db.executemany("INSERT OR REPLACE INTO kb_changes VALUES (?, ?, ?, ?)", rows)
        if self.release:
            desk.db.put("kb", self.release)
        desk.reload_overlay()


def _by_dropped_names(desk: Desk, entries: Sequence[Entry]) -> dict[int, int]:
    """The mentions, with their documents, that are linked to an entity by a name which it is about to lose."""
    query = """SELECT id, document FROM mentions WHERE entity = ?
               AND substr(key, 1, instr(key || '=', '=') - 1) IN (SELECT value FROM json_each(?))"""
    held: dict[int, int] = {}
    for entry in entries:
        if before := desk.newkb.overlay.find(entry.entity.id):
            dropped = {name.key for name in before.names} - {name.key for name in entry.names}
            held.update(map(tuple, desk.db.rows(query, entry.entity.id, as_list(dropped))))
    return held


def _take_back(desk: Desk, entity_id: str, author: Author) -> None:
    """The mentions that people gave it before it was removed, unless they have decided otherwise since."""
    query = f"""SELECT id FROM entities WHERE mentions AND pinned IS NULL
                AND id IN (SELECT "to" FROM changes WHERE "from" = ? AND {HISTORY} AND kind = 'detach')"""
    for stand_in in desk.db.column(query, entity_id):
        desk.newkb.ledger.merge(stand_in, entity_id, "fold", author)


def _retire(desk: Desk, redecider: Redecider, retired: dict[str, str | None], author: Author) -> None:
    """A replaced entity's mentions follow it. A removed one's are decided again, or stay together if pinned."""
    ledger = desk.newkb.ledger
    orphans = []
    for old in retired:
        status = desk.db.value("SELECT status FROM entities WHERE id = ?", old)
        if status and (successor := desk.newkb.overlay.find(old)):
            ledger.enrol(successor.entity)
            if desk.db.value("SELECT merged_into FROM entities WHERE id = ?", old) != successor.entity.id:
                ledger.merge(old, successor.entity.id, "replace", author)
        elif status:
            if pinned := desk.db.column("SELECT id FROM mentions WHERE entity = ? AND pinned IS NOT NULL", old):
                ledger.move(pinned, ledger.issue(), "detach", author)
            orphans.append(old)
    desk.newkb.settle()
    query = "SELECT id, document FROM mentions WHERE entity IN (SELECT value FROM json_each(?))"
    held = dict(map(tuple, desk.db.rows(query, as_list(orphans))))
    redecider.relink(sorted(set(held.values())), author, only=held)
    for old in orphans:
        ledger.set_status(old, "removed", "remove", author)
    desk.newkb.settle()


def _fold_twins(desk: Desk, redecider: Redecider, entries: Sequence[Entry], author: Author) -> None:
    """Fold each new entity near an added one, if most of its exemplars' mentions would now link there."""
    newkb, added = desk.newkb, {entry.entity.id: entry.entity for entry in entries}
    names = [
        Evidence("", name.text, "", None, vector, vector)
        for entry in entries
        for name, vector in zip([*entry.names, entry.bare], [*entry.name_vectors, entry.vector], strict=True)
    ]
    twins = sorted({each for near in newkb.index.neighbours(names) for each in near})
    chains = [chain for twin in twins for chain in commonest_chains(desk.db, twin, MOST_SPELLINGS)]
    query = "SELECT DISTINCT document FROM chains WHERE id IN (SELECT value FROM json_each(?)) ORDER BY 1"
    looks: defaultdict[str | None, list[SecondLook]] = defaultdict(list)
    for look in (look for part in redecider.look(desk.db.column(query, as_list(chains))) for look in part):
        looks[look.entity_id].append(look)
    for twin in twins:
        votes = Counter(look.decision.entity_id for look in looks[twin] if look.decision.entity_id in added)
        target, count = votes.most_common(1)[0] if votes else (None, 0)
        if not target or 2 * count < len(looks[twin]):
            continue
        if not newkb.repair().may_join(twin, target):
            redecider.held.add((twin, target))
        else:
            agreed = [look for look in looks[twin] if look.decision.entity_id == target]
            for look in agreed:
                redecider.record(look)
            confidence = sum(look.decision.confidence for look in agreed) / len(looks[twin])
            newkb.ledger.enrol(added[target])
            newkb.ledger.merge(twin, target, "fold", author, round(confidence, 4))
    newkb.settle()


def _relink_namesakes(desk: Desk, redecider: Redecider, entries: Sequence[Entry], author: Author) -> None:
    """Mentions that spell an added entity's name, and went elsewhere or nowhere while it was missing."""
    query = """SELECT id, document FROM mentions WHERE (entity, key) IN (
                   SELECT entity, key FROM spellings WHERE key = ?1 AND entity != ?2)
               UNION ALL SELECT id, document FROM mentions WHERE entity IS NULL AND key = ?1
               ORDER BY id DESC LIMIT ?3"""
    held = {
        mention_id: document
        for entry in entries
        for name in (*entry.names, entry.bare)
        for mention_id, document in desk.db.rows(query, name.key, entry.entity.id, _NAMESAKE_MENTIONS)
    }
    redecider.relink(sorted(set(held.values())), author, only=held)
