"""Reads what can be shown without loading the KB: totals, batches, documents and the change log."""

from typing import Any

from pydantic import BaseModel, Field

from streamer.batches import BatchReport
from streamer.corrections.kinds import LARGEST
from streamer.store.database import Database
from streamer.store.exports import select_rows
from streamer.store.folder import Folder
from streamer.store.ledger import last_seq
from streamer.store.posted import count_queued
from streamer.store.status import is_ingesting
from streamer.views.queries import paged
from streamer.views.schemas import DocumentLine, Page, Seen

OPENING = 160  # characters of a document that its line in a list shows
_LATEST_FAULTS = 10_000
_REASONS = 8


class Totals(Seen):
    """Counts of what the workspace holds."""

    ingesting: bool
    documents: int
    mentions: int
    new_entities: int
    batches: int
    corrections: int
    queued: int = Field(description="Posted documents that wait for an ingestion.")
    set_aside: int = Field(description="Records that could not be read as documents.")


class Fault(BaseModel):
    """A reason for which records were set aside, with the place of the latest one."""

    reason: str
    records: int
    file: str
    line: int


class BatchLine(BaseModel):
    """One batch's figures. Shares are of its mentions as first decided, and null where it has none."""

    batch: int
    time: str
    documents: int
    mentions: int
    seconds: float = Field(description="The time spent on the batch, summed over all stages.")
    accuracy: float | None = Field(description="Measured against the gold ids that came with the documents.")
    estimated_accuracy: float | None = Field(description="The mean confidence.")
    nil_rate: float | None
    new_entities: int = Field(description="The size of the NEW-KB after this batch.")
    repairs: int


def totals(folder: Folder, database: Database) -> Totals:
    row = database.rows(
        """SELECT documents, mentions, entities AS new_entities,
           (SELECT coalesce(max(number), 0) FROM batches) AS batches,
           (SELECT coalesce(max(id), 0) - (SELECT count(*) FROM corrections WHERE part_of IS NOT NULL)
            FROM corrections) AS corrections,
           (SELECT count(*) FROM bad_records) AS set_aside FROM totals"""
    )[0]
    return Totals(**row, ingesting=is_ingesting(folder), queued=count_queued(folder), seq=last_seq(database))


def faults(database: Database) -> list[Fault]:
    """Count the latest records that were set aside by their reasons, and list the commonest."""
    query = """SELECT reason, count(*) AS records, file, line, max(id)
               FROM (SELECT id, reason, file, line FROM bad_records ORDER BY id DESC LIMIT ?)
               GROUP BY reason ORDER BY records DESC, max(id) DESC LIMIT ?"""
    return [Fault(**row) for row in database.rows(query, _LATEST_FAULTS, _REASONS)]


def batches(database: Database, cursor: int | None, limit: int) -> Page[BatchLine]:
    """List the batches, newest first."""
    query = "SELECT number, time, entities, report FROM batches WHERE number < ? ORDER BY number DESC LIMIT ?"
    return paged(database, database.rows(query, cursor or LARGEST, limit + 1), limit, lambda row: _batch(*row))


def documents(database: Database, cursor: int | None, limit: int) -> Page[DocumentLine]:
    """List the documents, newest first."""
    query = """SELECT key, id, time, batch, substr(text, 1, ?) AS opening FROM documents
               WHERE key < ? ORDER BY key DESC LIMIT ?"""
    rows = database.rows(query, OPENING, cursor or LARGEST, limit + 1)
    return paged(database, rows, limit, lambda row: DocumentLine(**row))


def changes(database: Database, cursor: int | None, limit: int) -> Page[dict[str, Any]]:
    """List the change log in the form of its export, from the change after `cursor`."""
    rows = list(select_rows(database, "changes", "WHERE seq > ? ORDER BY seq LIMIT ?", cursor or 0, limit + 1))
    more = rows[limit - 1]["seq"] if len(rows) > limit else None
    return Page(items=rows[:limit], next=more, seq=last_seq(database))


def _batch(number: int, time: str, entities: int, stored: str) -> BatchLine:
    report = BatchReport.model_validate_json(stored)
    gold = report.gold_kb + report.gold_nil + report.gold_new
    return BatchLine(
        batch=number,
        time=time,
        documents=report.documents,
        mentions=report.mentions,
        seconds=round(sum(report.seconds.values()), 4),
        accuracy=_share(report.right_kb + report.right_nil + report.right_new, gold),
        estimated_accuracy=_share(report.confidence, report.mentions),
        nil_rate=_share(report.nil, report.mentions),
        new_entities=entities,
        repairs=report.repairs,
    )


def _share(part: float, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
