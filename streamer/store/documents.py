"""Writes batches, and the documents, chains and mentions in them. Call these functions inside a transaction."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from streamer.batches import BatchReport
from streamer.records import Document
from streamer.store.database import AMONG, Database, as_list, now
from streamer.store.full_text import index_document
from streamer.store.tallies import count_mentions

_FREE = None, None, False  # the columns of a mention that has no pin


class Reasons(NamedTuple):
    """The columns of `chains` that record a decision."""

    best_kb: str | None
    best_kb_chance: float
    reasons: str


class ChainRow(NamedTuple):
    """A chain's evidence: its passage's vector, and then its columns in `chains`."""

    context: bytes
    document: int
    name: str
    short: str
    type: str | None
    vector: bytes
    clues: bytes = b""
    definition: bytes | None = None


class Pin(NamedTuple):
    """What a person decided about a mention in the earlier version of a document."""

    mention_id: int
    entity_id: str | None
    confidence: float
    correction: int
    overruled: str | None
    vouched: bool


class MentionRow(NamedTuple):
    """A mention as the linker decided it. schema.sql explains the columns."""

    document: int
    chain: int
    start: int
    end: int
    text: str
    key: str
    synonym: str
    type: str | None
    entity: str | None
    confidence: float
    gold: str | None
    batch: int
    tagger_version: int | None
    found_by: str | None
    marked: int | None = None


def add_batch(database: Database) -> int:
    """Begin the next batch, and return its number."""
    return database.insert("batches", time=now(), report="{}")


def save_report(database: Database, report: BatchReport) -> None:
    """Give a batch its report, and the size that the NEW-KB has now."""
    query = "UPDATE batches SET report = ?, entities = (SELECT entities FROM totals) WHERE number = ?"
    database.execute(query, (report.model_dump_json(), report.batch))


def add_document(database: Database, document: Document, digest: str, batch: int, tagger: int | None) -> int:
    """Store a document, and return its key. `tagger` is None if its mentions were given."""
    key = database.insert(
        "documents",
        id=document.id,
        digest=digest,
        batch=batch,
        seq=0,
        tagger_version=tagger,
        time=document.time,
        extra=json.dumps(document.extra, ensure_ascii=False),
        text=document.text,
    )
    index_document(database, key, document.id, document.text)
    return key


def stamp_documents(database: Database, doc_ids: Iterable[str], seq: int) -> None:
    """Record the change that stored these documents."""
    database.execute(f"UPDATE documents SET seq = ? WHERE id {AMONG}", (seq, as_list(doc_ids)))


def set_tagger_version(database: Database, document: int, version: int) -> None:
    database.execute("UPDATE documents SET tagger_version = ? WHERE key = ?", (version, document))


def add_chains(database: Database, chains: Sequence[tuple[ChainRow, Reasons]]) -> int:
    """Store chains under numbers that follow each other, and return the first."""
    distinct = dict.fromkeys((chain.document, chain.context) for chain, _ in chains)
    passages = {passage: number for number, passage in enumerate(distinct, database.next_id("passages"))}
    database.insert_many("passages", ("document", "context"), list(passages))
    first = database.next_id("chains")
    rows = [(passages[chain.document, chain.context], *chain[1:], *reasons) for chain, reasons in chains]
    database.insert_many("chains", ("passage", *ChainRow._fields[1:], *Reasons._fields), rows)
    return first


def replace_reasons(database: Database, chain: int, reasons: Reasons) -> None:
    query = "UPDATE chains SET best_kb = ?, best_kb_chance = ?, reasons = ? WHERE id = ?"
    database.execute(query, (*reasons, chain))


def set_signal(database: Database, mention_ids: Iterable[int], signal: str, value: int) -> None:
    """Change one signal in the reasons of these mentions' chains."""
    database.execute(
        f"""UPDATE chains SET reasons = json_set(reasons, ?, ?)
            WHERE id IN (SELECT chain FROM mentions WHERE id {AMONG})""",
        (f"$.signals.{signal}", value, as_list(mention_ids)),
    )


def add_mentions(
    database: Database, mentions: Sequence[tuple[MentionRow, Pin | None]], seqs: Mapping[str | None, int] | None = None
) -> int:
    """Store mentions under ids that follow each other, and return the first.

    One with a pin takes the place of the mention that a person decided. `seqs` has each entity's change that logs them.
    """
    first, seqs = database.next_id("mentions"), seqs or {}
    rows = [
        (*row, row.entity, seqs.get(row.entity, 0), *((pin.correction, pin.overruled, pin.vouched) if pin else _FREE))
        for row, pin in mentions
    ]
    database.insert_many(
        "mentions", (*MentionRow._fields, "first_entity", "seq", "pinned", "overruled", "vouched"), rows
    )
    heirs = [(mention_id, pin.mention_id) for mention_id, (_, pin) in enumerate(mentions, first) if pin]
    database.executemany("UPDATE mentions_before SET mention = ? WHERE mention = ?", heirs)
    count_mentions(database, first)
    return first


def set_first_entity(database: Database, mention_id: int, entity_id: str | None) -> None:
    """Give a restored mention the entity that it first had."""
    database.execute("UPDATE mentions SET first_entity = ? WHERE id = ?", (entity_id, mention_id))


def add_terms(database: Database, terms: Iterable[tuple[str, str, str]]) -> None:
    """Store search terms, each given as a spelling's key, its text, and the term that finds it."""
    database.executemany("INSERT OR IGNORE INTO terms (key, text, term) VALUES (?, ?, ?)", terms)
