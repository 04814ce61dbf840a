"""Judges a mention's first decision as Pozzi et al. (2022) do, and names the cause if it was wrong."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, Protocol

from streamer.linking.overlay import Overlay
from streamer.records import is_new
from streamer.store.database import Database

# Link to the background KB, call it NIL, link to the NEW-KB: the paper's (a), (b) and (c).
Expected = Literal["kb", "nil", "new"]
Outcome = Literal["kb", "nil", "new", "none"]

INHERITED = ("inherited_duplicate", "inherited_loss")
# These bound the work for one mention, however long the stream is.
EARLIEST = 100  # mentions of a gold entity, or founders of a new one
_ARRIVALS = 8  # changes in which to look for a new entity's founders


class Labels(Protocol):
    """The gold labels of stored mentions."""

    def of(self, mention_ids: Sequence[int]) -> list[str]:
        """The gold ids of those that have one, in order."""

    def earlier(self, gold: str, batch: int) -> Sequence[str | None]:
        """The first entities of its EARLIEST mentions in the batches before this one."""


@dataclass(frozen=True, slots=True)
class Verdict:
    expected: Expected
    outcome: Outcome
    cause: str | None  # None if the decision was right


class Referee:
    """It remembers what it has looked up, so make another once the KB or the labels have changed."""

    def __init__(self, database: Database, overlay: Overlay, labels: Labels) -> None:
        self._db = database
        self._labels = labels
        self._earlier = cache(labels.earlier)
        self._origin = cache(self._read_origin)
        self._in_kb = cache(lambda entity_id: entry.entity.id if (entry := overlay.find(entity_id)) else None)

    def is_in_kb(self, entity_id: str) -> bool:
        return self._in_kb(entity_id) is not None

    def current(self, entity_id: str) -> str:
        """The successor of a retired id; any other id as it is."""
        return self._in_kb(entity_id) or entity_id

    def expect(self, gold: str, batch: int) -> Expected:
        return "kb" if self.is_in_kb(gold) else "new" if self._earlier(gold, batch) else "nil"

    def stands_for(self, entity_id: str, batch: int) -> str | None:
        """The commonest gold id among a new entity's founding mentions, if those came before `batch`."""
        _, labelled_in, gold = self._origin(entity_id)
        return gold if labelled_in < batch else None

    def judge(self, gold: str, batch: int, entity_id: str | None) -> Verdict:
        """`entity_id` is what a mention of `gold` was given in `batch`."""
        gold = self.current(gold)
        expected, outcome = self.expect(gold, batch), self._outcome(entity_id, batch)
        cause = self._cause(gold, batch, entity_id, expected, outcome) if entity_id else "unanswered"
        return Verdict(expected, outcome, cause)

    def _outcome(self, entity_id: str | None, batch: int) -> Outcome:
        # Not from the stored reasons, which a later relink replaces.
        if entity_id is None:
            return "none"
        if not is_new(entity_id):
            return "kb"
        return "new" if self._origin(entity_id)[0] < batch else "nil"

    def _cause(self, gold: str, batch: int, entity_id: str, expected: Expected, outcome: Outcome) -> str | None:
        if outcome == "kb":
            return None if self.current(entity_id) == gold else "wrong_kb" if expected == "kb" else "new_as_kb"
        label = self.stands_for(entity_id, batch)
        if expected == outcome and (outcome == "nil" or label == gold):
            return None
        if label and self.is_in_kb(label):
            return "inherited_duplicate"
        if expected == "kb":
            return "kb_as_nil" if outcome == "nil" else "wrong_new"
        went_to = {each for each in self._earlier(gold, batch) if is_new(each)}
        lost = expected == "new" and all(self.stands_for(each, batch) != gold for each in went_to)
        if lost and (outcome == "nil" or entity_id in went_to):
            return "inherited_loss"
        return "nil_again" if outcome == "nil" else "wrong_new"

    def _read_origin(self, entity_id: str) -> tuple[float, float, str | None]:
        """The batch that made it, the first that gave it labelled mentions, and their commonest gold id."""
        query = 'SELECT batch, mention_ids FROM changes WHERE "to" = ? ORDER BY seq LIMIT ?'
        arrivals = self._db.rows(query, entity_id, _ARRIVALS)
        never = float("inf")
        made = arrivals[0]["batch"] if arrivals else never
        for batch, mention_ids in arrivals:
            if gold := self._labels.of(json.loads(mention_ids)[:EARLIEST]):
                return made, batch, Counter(map(self.current, gold)).most_common(1)[0][0]
        return made, never, None
