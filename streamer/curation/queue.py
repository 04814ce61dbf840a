"""The review queue: yes-or-no questions, ordered by how many mentions the answer is expected to put right.

The `doubts` table names the most doubtful groups, each being one entity's mentions of one name. Only those are looked
at, so finding the next question takes no longer as the stream grows.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from streamer.cache import digest
from streamer.curation import hopes, shapes
from streamer.curation.candidates import alternatives, are_apart
from streamer.curation.corrections import Confirm, Correction, Merge, Reject, Relink, Separate, Split
from streamer.curation.views import Views
from streamer.names import Name, name_of
from streamer.records import is_new

SHORTLIST = 100
_GROUPS = "SELECT entity, key, mentions, errors FROM doubts"
_SAMPLE = 16
_EXAMPLES = 3
_OPTIONS = 4
_RIVALS = 6


@dataclass(frozen=True)
class Doubt:
    """Are the mentions of `key` in `entity` right? With a `rival`: is all of `entity` that one?"""

    expected: float
    kind: Literal["link", "same", "entity"]
    entity: str
    key: str
    rival: str | None = None

    @property
    def id(self) -> str:
        return digest(self.entity, self.rival or self.key)[:12]


class Queue:
    def __init__(self, views: Views) -> None:
        self._views = views
        self._db = views.db

    def doubts(self, skip: Collection[str] = (), shortlist: int = SHORTLIST) -> list[Doubt]:
        """The most rewarding first."""
        return self._ranked(self._db.rows(f"{_GROUPS} ORDER BY errors DESC LIMIT ?", shortlist + len(skip)), skip)

    def is_open(self, doubt: Doubt) -> bool:
        group = self._db.rows(f"{_GROUPS} WHERE entity = ? AND key = ?", doubt.entity, doubt.key)
        return any(each.id == doubt.id for each in self._ranked(group, ()))

    def _ranked(self, groups: Iterable[sqlite3.Row], skip: Collection[str]) -> list[Doubt]:
        found: dict[str, Doubt] = {}
        for group in groups:
            for doubt in self._about(*group):
                if doubt.id not in skip:
                    found.setdefault(doubt.id, doubt)
        return sorted(found.values(), key=lambda doubt: -doubt.expected)

    def question(self, doubt: Doubt) -> shapes.Question:
        entity_id, rival = doubt.entity, doubt.rival
        sample = self._sample(entity_id, doubt.key)
        some = {"mention_ids": sample[:1], "alike": True}
        whole = rival is not None or doubt.kind == "entity"
        reject = Reject(entity=entity_id) if whole else Reject(**some)
        yes: Correction
        no: Correction
        if rival:
            # The larger of two new entities keeps its id.
            source, target = sorted((entity_id, rival), key=lambda each: (not is_new(each), self._size(each)))
            yes, no = Merge(source=source, target=target), Separate(source=entity_id, target=rival)
        elif whole:
            yes, no = Confirm(entity=entity_id), reject
        else:
            yes, no = Confirm(**some), Split(entity=entity_id, **some)
        chances = {each: chance for _, chance, each in self._rivals(entity_id, doubt.key) if each != rival}
        options = [
            shapes.Option(
                entity=card,
                chance=chances[each],
                correction=Merge(source=entity_id, target=each) if whole else Relink(target=each, **some),
            )
            for each, card in self._views.cards(list(chances)[:_OPTIONS]).items()
        ]
        return shapes.Question(
            id=doubt.id,
            kind=doubt.kind,
            subject=self._side(entity_id) if whole else self._group(entity_id, doubt.key, sample),
            other=self._side(rival) if rival else None if whole else self._side(entity_id, without=doubt.key),
            linked=not whole,
            expected=round(doubt.expected, 2),
            yes=yes,
            no=no,
            reject=reject,
            options=options,
        )

    def _about(self, entity_id: str, key: str, doubted: int, errors: float) -> Iterator[Doubt]:
        size = self._size(entity_id)
        if not is_new(entity_id) or 2 * self._count(entity_id, key) < size:
            hope = hopes.of_unlinking(errors / doubted, self._name(entity_id, key), self._views.overlay.find(entity_id))
            yield Doubt(hope * doubted, "same" if is_new(entity_id) else "link", entity_id, key)
        elif rivals := self._rivals(entity_id, key):
            expected, _, rival = rivals[0]
            yield Doubt(expected, "same" if is_new(rival) else "link", entity_id, key, rival)
        else:
            yield Doubt(hopes.NO_ENTITY * errors, "entity", entity_id, key)

    def _rivals(self, entity_id: str, key: str) -> list[tuple[float, float, str]]:
        """What else these mentions may name, best first: the worth of asking, the linker's chance, and the id."""
        size, documents = self._db.rows("SELECT mentions, documents FROM entities WHERE id = ?", entity_id)[0]
        name, rivals = self._name(entity_id, key), []
        chances = dict(islice(alternatives(self._db, self._sample(entity_id, key)).items(), _RIVALS))
        # The linker weighs no new entity for a mention that it links to the KB, nor one that came later.
        query = "SELECT DISTINCT entity FROM spellings WHERE key = ? AND +entity GLOB 'new:*' LIMIT ?"
        chances = dict.fromkeys(self._db.column(query, key, _RIVALS), hopes.SAME_NAME) | chances
        for each, chance in chances.items():
            if each == entity_id or are_apart(self._db, entity_id, each):
                continue
            if is_new(each):
                rivals.append((chance * min(size, self._size(each)), chance, each))
            elif self._views.overlay.is_current(each) and (entry := self._views.overlay.find(each)):
                rivals.append((hopes.of_folding(chance, name, entry, documents) * size, chance, each))
        return sorted(rivals, reverse=True)

    def _name(self, entity_id: str, key: str) -> Name:
        query = "SELECT name FROM chains WHERE id = (SELECT chain FROM mentions WHERE entity = ? AND key = ?)"
        return name_of(self._db.value(query, entity_id, key))

    def _sample(self, entity_id: str, key: str) -> list[int]:
        query = "SELECT id FROM mentions WHERE entity = ? AND key = ? ORDER BY id DESC LIMIT ?"
        return self._db.column(query, entity_id, key, _SAMPLE)

    def _size(self, entity_id: str) -> int:
        return self._db.value("SELECT mentions FROM entities WHERE id = ?", entity_id) or 0

    def _count(self, entity_id: str, key: str) -> int:
        return int(self._db.value("SELECT total(mentions) FROM spellings WHERE entity = ? AND key = ?", entity_id, key))

    def _group(self, entity_id: str, key: str, sample: list[int]) -> shapes.Side:
        name, card = self._name(entity_id, key).text, self._views.follow(entity_id)[0]
        return shapes.Side(name=name, entity=card, mentions=self._count(entity_id, key), examples=self._varied(sample))

    def _side(self, entity_id: str, without: str | None = None) -> shapes.Side:
        card = self._views.follow(entity_id)[0]
        query = "SELECT key FROM spellings WHERE entity = ? AND key IS NOT ? ORDER BY mentions DESC LIMIT 2"
        sample = [each for key in self._db.column(query, card.id, without) for each in self._sample(card.id, key)]
        count = card.mentions - (self._count(card.id, without) if without else 0)
        return shapes.Side(name=card.title, entity=card, mentions=count, examples=self._varied(sample))

    def _varied(self, sample: list[int]) -> list[shapes.Snippet]:
        """The first mention of each document, which tends to introduce the name, before any second one."""
        documents = {each: self._db.value("SELECT document FROM mentions WHERE id = ?", each) for each in sample}
        firsts = {document: each for each, document in documents.items()}
        return self._views.snippets(list(dict.fromkeys([*firsts.values(), *sample]))[:_EXAMPLES])
