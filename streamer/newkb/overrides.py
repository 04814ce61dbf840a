"""Overrides the linker where people have decided: a mention that a person corrected is a precedent for its name.

A precedent overrules the linker outright, unless there is a sign of a namesake. It is read from the mention itself,
so it follows a document's new version, and goes with an undo or with the document.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamer.detection.spans import PERSON
from streamer.linking.chains import Chain, Decision
from streamer.linking.evidence import Evidence, Key
from streamer.linking.overlay import Overlay
from streamer.records import is_new
from streamer.store.database import Database, as_list
from streamer.text.names import name_of, types_clash
from streamer.vectors import Vectors, cosines

SIGNAL = "correction"  # in a decision's signals: the one that it follows
_SURE = 0.99
_CONTESTED = 0.8  # the confidence of a precedent that won against a namesake
_SAMPLE = 48  # mentions of a name in one entity
_SENSES = 16
_CLEARLY = 0.1  # a difference of cosines that is not noise
_UNRELATED = 0.4  # passages with a lower cosine are about different things
_OTHER_TYPE = 0.15  # what a clash of types takes off a cosine
# For each key, the synonym under which its name was decided: its own, else none, else any.
_DECIDED_KEYS = """
WITH asked (name, own) AS (SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?))
SELECT name, own, coalesce(
    (SELECT synonym FROM mentions WHERE pinned IS NOT NULL AND key = name AND synonym = own),
    (SELECT min(synonym) FROM mentions WHERE pinned IS NOT NULL AND key = name)
) FROM asked"""
_EXAMPLES = """SELECT pinned, overruled, chains.type, context
               FROM mentions {index} JOIN chains ON chains.id = chain JOIN passages ON passages.id = passage
               WHERE key = ? AND synonym = ? AND entity IS ? AND pinned IS {pinned}
               ORDER BY {order} mentions.id DESC LIMIT ?"""
_DECIDED = _EXAMPLES.format(index="INDEXED BY mentions_decided", pinned="NOT NULL", order="overruled DESC,")
_UNDECIDED = _EXAMPLES.format(index="", pinned="NULL", order="")


@dataclass(frozen=True)
class _Sense:
    """One entity's mentions of one name."""

    entity_id: str | None
    rows: Sequence[sqlite3.Row]
    contexts: Vectors

    @cached_property
    def overruled(self) -> set[str]:
        return {other for listed in {row["overruled"] for row in self.rows} for other in json.loads(listed or "[]")}

    def fits(self, chain: Evidence) -> list[float]:
        """Score how well the chain's passage and type match those of each mention."""
        clashes = [self.entity_id is not None and types_clash(row["type"], chain.type) for row in self.rows]
        return list((cosines(self.contexts, chain.context) - _OTHER_TYPE * np.array(clashes)).tolist())


class CorrectionOverrides:
    """Applies the precedents to one batch's decisions."""

    def __init__(self, database: Database, overlay: Overlay) -> None:
        self._db = database
        self._overlay = overlay

    def apply(self, chains: Sequence[Chain], decisions: Sequence[Decision]) -> Sequence[Decision]:
        if not self._db.value("SELECT 1 FROM corrections"):
            return decisions
        keys = [chain.evidence.key for chain in chains]
        decided = self._db.rows(_DECIDED_KEYS, as_list(set(keys)))
        senses = {
            Key(name, own): list(self._senses(Key(name, found))) for name, own, found in decided if found is not None
        }
        return [
            self._decide(chain, decision, senses[key]) if key in senses else decision
            for chain, key, decision in zip(chains, keys, decisions, strict=True)
        ]

    def _decide(self, chain: Chain, decision: Decision, senses: Sequence[_Sense]) -> Decision:
        """A span that a person marked names something, even if its name was rejected elsewhere."""
        followed = self._override(chain.evidence, decision, senses)
        is_marked = any(span.found_by == PERSON for span in chain.spans)
        return decision if is_marked and followed.outcome == "none" else followed

    def _override(self, chain: Evidence, decision: Decision, senses: Sequence[_Sense]) -> Decision:
        chosen, decided = decision.entity_id, {sense.entity_id for sense in senses} - {None}
        overruled = {other for sense in senses for other in sense.overruled}
        best = max(senses, key=lambda sense: self._fit(sense, chain))
        agreed = best.entity_id == chosen and decision.outcome != "nil"
        if not (agreed or overruled):  # the name was only ever confirmed, so there is no mistake to prevent
            return decision
        rivals = [
            sense
            for other in sorted({chosen} if chosen and not agreed else overruled)
            if other != best.entity_id and (sense := self._sense(_UNDECIDED, chain.key, other))
        ]
        contested = len(senses) > 1 or bool(rivals)
        if agreed:
            return _follow(decision, best, chain, decision.confidence if contested else _SURE)
        if rivals:  # a person left these mentions where they were, so the name has two meanings
            if max(self._fit(rival, chain) for rival in rivals) >= self._fit(best, chain):
                return decision
        elif chosen not in decided and self._is_namesake(chain, chosen, best, overruled):
            return decision
        return _follow(decision, best, chain, _CONTESTED if contested else _SURE)

    def _is_namesake(self, chain: Evidence, chosen: str | None, best: _Sense, overruled: set[str]) -> bool:
        if chosen is None:
            kinds = [self._db.value("SELECT type FROM entities WHERE id = ?", best.entity_id)]
            kinds += [row["type"] for row in best.rows]
            known = [kind for kind in kinds if kind]
            differs = (
                best.entity_id is not None and bool(known) and all(types_clash(kind, chain.type) for kind in known)
            )
            return differs and self._fit(best, chain) + _OTHER_TYPE < _UNRELATED
        entry = self._overlay.find(chosen)
        if entry is None or name_of(chain.name).key not in (entry.bare.key, *(name.key for name in entry.names)):
            return False
        if chosen not in overruled:
            return True
        # It bears the name, so it may be meant: if this passage is clearly more about it than the corrected ones were.
        bar = max(self._fit(best, chain), float(cosines(best.contexts, entry.vector).max()))
        return float(cosines(entry.vector, chain.context)) > bar + _CLEARLY

    def _fit(self, sense: _Sense, chain: Evidence) -> float:
        entry = self._overlay.find(sense.entity_id) if sense.entity_id else None
        described = [float(cosines(entry.vector, chain.context))] if entry else []
        return max(sense.fits(chain) + described)

    def _senses(self, key: Key) -> Iterator[_Sense]:
        query = "SELECT min(entity) FROM mentions WHERE key = ? AND synonym = ? AND pinned IS NOT NULL AND entity > ?"
        holders: list[str | None] = [None]
        while len(holders) <= _SENSES and (holder := self._db.value(query, *key, holders[-1] or "")):
            holders.append(holder)
        return filter(None, (self._sense(_DECIDED, key, holder) for holder in holders))

    def _sense(self, query: str, key: Key, entity_id: str | None) -> _Sense | None:
        if rows := self._db.rows(query, *key, entity_id, _SAMPLE):
            return _Sense(entity_id, rows, np.stack([np.frombuffer(row["context"], np.int8) for row in rows]))
        return None


def _follow(decision: Decision, sense: _Sense, chain: Evidence, confidence: float) -> Decision:
    _, correction = max(zip(sense.fits(chain), (row["pinned"] for row in sense.rows), strict=True))
    ranking = replace(decision.ranking, signals={**decision.ranking.signals, SIGNAL: correction})
    if sense.entity_id is None:
        return Decision("none", None, confidence, ranking)
    return Decision("new" if is_new(sense.entity_id) else "kb", sense.entity_id, confidence, ranking)
