"""The counts behind the paper's accuracies, for watching a stream whose mentions carry gold ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from streamer.linking.overlay import Overlay
from streamer.scoring.verdicts import EARLIEST, INHERITED, Referee, Verdict
from streamer.store.database import Database, as_list


@dataclass(frozen=True, slots=True)
class Tally:
    """Labelled mentions by what should have been decided, and how many were decided so.

    (a) is right_kb / gold_kb, (b) right_nil / gold_nil, (c) right_new / gold_new, and (d) the same over all three.
    """

    gold_kb: int = 0
    right_kb: int = 0
    gold_nil: int = 0
    right_nil: int = 0
    gold_new: int = 0
    right_new: int = 0
    inherited: int = 0  # of the errors, those that follow from one in an earlier batch

    @classmethod
    def of(cls, verdicts: Iterable[Verdict]) -> Self:
        counts: Counter[str] = Counter()
        for verdict in verdicts:
            counts[f"gold_{verdict.expected}"] += 1
            counts[f"right_{verdict.expected}"] += verdict.cause is None
            counts["inherited"] += verdict.cause in INHERITED
        return cls(**counts)


def tally_batch(database: Database, overlay: Overlay, batch: int) -> Tally:
    """Of a stored batch, committed or not. The cost depends on its size, and not on the length of the stream."""
    referee = Referee(database, overlay, StoredLabels(database))
    rows = database.rows("SELECT gold, first_entity FROM mentions WHERE batch = ? AND gold IS NOT NULL", batch)
    return Tally.of(referee.judge(gold, batch, entity_id) for gold, entity_id in rows)


class StoredLabels:
    """The gold ids that came in with the documents."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, mention_ids: Sequence[int]) -> list[str]:
        query = "SELECT gold FROM mentions WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
        return list(filter(None, self._db.column(query, as_list(mention_ids))))

    def earlier(self, gold: str, batch: int) -> list[str | None]:
        query = "SELECT first_entity FROM mentions WHERE gold = ? AND batch < ? ORDER BY batch, id LIMIT ?"
        return self._db.column(query, gold, batch, EARLIEST)
