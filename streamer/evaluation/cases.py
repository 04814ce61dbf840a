"""Sets the mentions of a gold file beside what a database holds for them."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from streamer.errors import InputError
from streamer.linking.chains import Scored
from streamer.linking.overlay import Overlay
from streamer.records import Document, Mention
from streamer.scoring.verdicts import EARLIEST, Referee, Verdict
from streamer.store.database import Database

_MENTIONS = """SELECT mentions.id, start, "end", entity, first_entity, confidence, reasons
               FROM mentions JOIN chains ON chains.id = chain WHERE mentions.document = ?"""


@dataclass(frozen=True, slots=True)
class Passage:
    """A gold mention's way through the stages of its batch."""

    batch: int
    gold: str
    verdict: Verdict
    rank: int | None = None  # of the right entity among the candidates from both KBs, from 1
    called_nil: bool | None = None  # None if the NIL stage is not judged on it
    right_on_top: bool = False  # whether the NIL stage had the right entity as its best candidate
    cluster: Hashable | None = None  # None if it was not clustered


@dataclass(frozen=True, slots=True)
class Case:
    """A gold mention. Ids that the KB has retired are given as their successors."""

    document: int  # its place in the gold file
    mention: Mention
    gold: str
    in_kb: bool
    entity_id: str | None = None
    first_entity_id: str | None = None
    confidence: float = 0
    passage: Passage | None = None  # None if the document was never ingested


@dataclass(frozen=True)
class Comparison:
    documents: Sequence[Document]
    cases: Sequence[Case]
    absent: int  # gold documents that were never ingested
    spurious: int  # linked mentions in the others that the gold file does not mark


def compare(database: Database, overlay: Overlay, documents: Sequence[Document]) -> Comparison:
    """A gold mention without an entity id is not scored."""
    stored = [_read_document(database, document) for document in documents]
    labels = _FileLabels()
    referee = Referee(database, overlay, labels)
    marked = [
        (at, mention, referee.current(mention.entity_id), batch, rows.get((mention.start, mention.end)))
        for at, (document, (batch, rows)) in enumerate(zip(documents, stored, strict=True))
        for mention in document.mentions or ()
        if mention.entity_id
    ]
    for _, _, gold, batch, row in marked:
        if batch is not None:
            labels.add(gold, batch, row)
    spurious = 0
    for document, (_, rows) in zip(documents, stored, strict=True):
        spans = {(mention.start, mention.end) for mention in document.mentions or ()}
        spurious += sum(span not in spans and row["entity"] is not None for span, row in rows.items())
    absent = sum(batch is None for batch, _ in stored)
    return Comparison(documents, [_case(referee, *each) for each in marked], absent, spurious)


def ranked_ids(kb: Iterable[Scored], new: Iterable[Scored]) -> list[str]:
    """The candidates of both KBs in one list, best first."""
    return [entity_id for entity_id, _ in sorted([*kb, *new], key=lambda each: -each[1])]


def rank_of(gold: str, candidates: Sequence[str], referee: Referee, batch: int) -> int | None:
    """A duplicate is never the right candidate for a background entity."""
    in_kb = referee.is_in_kb(gold)
    meanings = (referee.current(each) if in_kb else referee.stands_for(each, batch) for each in candidates)
    return next((rank for rank, meaning in enumerate(meanings, 1) if meaning == gold), None)


def _case(referee: Referee, at: int, mention: Mention, gold: str, batch: int | None, row: sqlite3.Row | None) -> Case:
    known = at, mention, gold, referee.is_in_kb(gold)
    if batch is None:
        return Case(*known)
    if row is None:
        return Case(*known, passage=Passage(batch, gold, referee.judge(gold, batch, None)))
    first, reasons = row["first_entity"] and referee.current(row["first_entity"]), json.loads(row["reasons"])
    verdict = referee.judge(gold, batch, first)
    rank = rank_of(gold, ranked_ids(reasons["kb"], reasons["new"]), referee, batch)
    nil = verdict.outcome == "nil"
    passage = Passage(batch, gold, verdict, rank, nil, rank == 1, first if nil else None)
    return Case(*known, row["entity"], first, row["confidence"], passage)


def _read_document(database: Database, document: Document) -> tuple[int | None, dict[tuple[int, int], sqlite3.Row]]:
    """Its batch, and its mentions by span."""
    for key, batch, text in database.rows("SELECT key, batch, text FROM documents WHERE id = ?", document.id):
        if text != document.text:
            raise InputError(
                f"the document {document.id!r} has another text in the gold file than in the workspace, "
                "so their offsets do not compare; ingest the gold file's version"
            )
        return batch, {(row["start"], row["end"]): row for row in database.rows(_MENTIONS, key)}
    return None, {}


class _FileLabels:
    def __init__(self) -> None:
        self._gold: dict[int, str] = {}
        self._mentions: defaultdict[str, list[tuple[int, int, str | None]]] = defaultdict(list)

    def add(self, gold: str, batch: int, row: sqlite3.Row | None) -> None:
        """`row` is None for a mention that the tagger missed."""
        self._mentions[gold].append((batch, row["id"], row["first_entity"]) if row else (batch, 0, None))
        if row:
            self._gold[row["id"]] = gold

    def of(self, mention_ids: Sequence[int]) -> list[str]:
        return [self._gold[each] for each in mention_ids if each in self._gold]

    def earlier(self, gold: str, batch: int) -> list[str | None]:
        mentions = self._mentions[gold]
        mentions[:] = sorted(mentions, key=lambda each: each[:2])[:EARLIEST]  # cut, so the next call is quick
        return [entity_id for its_batch, _, entity_id in mentions if its_batch < batch]
