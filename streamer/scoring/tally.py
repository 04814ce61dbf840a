"""Counts right and wrong decisions during ingestion, for a stream whose mentions carry gold ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from operator import itemgetter
from typing import Self

from streamer.linking.overlay import Overlay
from streamer.scoring.verdicts import EARLIEST, INHERITED, MentionScorer, Verdict
from streamer.store.database import AMONG, Database, as_list


@dataclass(frozen=True, slots=True)
class Tally:
    """The number of labelled mentions by what should have been decided, and how many were decided so.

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
    """Tally a stored batch, committed or not, as `evaluate` does: a gold mention that was not found is wrong.

    The cost depends on the batch's size, and not on the stream's length.
    """
    scorer = MentionScorer(database, overlay, StoredLabels(database))
    rows = database.rows(
        """SELECT gold, first_entity FROM mentions WHERE batch = ?1 AND gold IS NOT NULL
           UNION ALL SELECT gold, first_entity FROM unmatched_gold WHERE batch = ?1""",
        batch,
    )
    verdict = cache(scorer.verdict)
    return Tally.of(verdict(gold, batch, entity_id) for gold, entity_id in rows)


class StoredLabels:
    """The gold ids that came in with the documents."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, mention_ids: Sequence[int]) -> list[str]:
        query = f"SELECT gold FROM mentions WHERE id {AMONG} ORDER BY id"
        return list(filter(None, self._db.column(query, as_list(mention_ids))))

    def earlier(self, gold: str, batch: int) -> list[str | None]:
        query = "SELECT batch, first_entity FROM {} WHERE gold = ? AND batch < ? ORDER BY batch, id LIMIT ?"
        missed, found = (
            self._db.rows(query.format(table), gold, batch, EARLIEST) for table in ("unmatched_gold", "mentions")
        )
        return [entity_id for _, entity_id in sorted([*missed, *found], key=itemgetter(0))[:EARLIEST]]

    def first_given(self, entity_id: str) -> list[tuple[int, str]]:
        query = (
            "SELECT batch, gold FROM mentions WHERE first_entity = ? AND gold IS NOT NULL ORDER BY batch, id LIMIT ?"
        )
        return [(batch, gold) for batch, gold in self._db.rows(query, entity_id, EARLIEST)]
