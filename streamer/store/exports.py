"""The exported records, read from the database."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from streamer.errors import InputError
from streamer.store.database import Database

Row = dict[str, Any]
_LARGEST = 2**63 - 1


@dataclass(frozen=True)
class Table:
    """`columns` maps each field to its kind: int, float, text, or JSON (ints, texts or any object)."""

    columns: dict[str, str]
    select: str
    order: str
    changed: str  # the last change to a row


def _columns(listing: str) -> dict[str, str]:
    return {name: kind or "text" for name, _, kind in (each.partition(":") for each in listing.split())}


_MENTION_COLUMNS = """mention_id:int doc_id start:int end:int text type entity_id first_entity_id source
    confidence:float batch:int tagger_version:int"""
_MENTION_VALUES = """m.id, d.id, start, "end", m.text, m.type, entity, first_entity,
    CASE WHEN entity GLOB 'new:*' THEN 'new' WHEN entity IS NOT NULL THEN 'kb' END,
    confidence, m.batch, m.tagger_version"""
_MENTION_ROWS = "mentions m JOIN documents d ON d.key = m.document"

TABLES = {
    "mentions": Table(_columns(_MENTION_COLUMNS), f"{_MENTION_VALUES} FROM {_MENTION_ROWS}", "m.id", "m.seq"),
    "decisions": Table(
        _columns(f"{_MENTION_COLUMNS} name reasons:object"),
        f"{_MENTION_VALUES}, name, reasons FROM {_MENTION_ROWS} JOIN chains c ON c.id = m.chain",
        "m.id",
        "m.seq",
    ),
    "entities": Table(
        _columns("id title aliases:texts type status merged_into mentions:int documents:int source"),
        """id, coalesce(nullif(title, ''), (SELECT title FROM entities t WHERE t.id = e.merged_into), ''),
           (SELECT json_group_array(text) FROM (
                SELECT text FROM spellings WHERE entity = e.id AND text != e.title
                GROUP BY text ORDER BY sum(mentions) DESC, text LIMIT 50)),
           type, status, merged_into, mentions, documents, source FROM entities e""",
        "number",
        "max(seq, coalesce((SELECT seq FROM entities t WHERE t.id = e.merged_into), 0))",  # it shows that one's title
    ),
    "documents": Table(_columns("id text time extra:object"), "id, text, time, extra FROM documents", "key", "seq"),
    "changes": Table(
        _columns("seq:int batch:int kind by mention_ids:ints from to confidence:float time"),
        'seq, batch, kind, "by", mention_ids, "from", "to", confidence, time FROM changes',
        "seq",
        "seq",
    ),
    "bad-records": Table(
        _columns("file line:int reason raw doc_id"),
        "file, line, reason, raw, doc_id FROM bad_records",
        "id",
        "",
    ),
}


def table_of(kind: str) -> Table:
    if kind not in TABLES:
        raise InputError(f"there is no export {kind!r}; the exports are {', '.join(TABLES)}")
    return TABLES[kind]


def read_rows(database: Database, kind: str, since: int | None = None) -> Iterator[Row]:
    """The rows in a fixed order; with `since`, those that a later change touched."""
    table = table_of(kind)
    if since is None:
        return select_rows(database, kind, f"ORDER BY {table.order}")
    if not table.changed:
        raise InputError(f"{kind} are not in the change log, so they cannot be exported since a change")
    return select_rows(database, kind, f"WHERE {table.changed} > ? ORDER BY {table.order}", min(since, _LARGEST))


def select_rows(database: Database, kind: str, clauses: str, *parameters: object) -> Iterator[Row]:
    table = TABLES[kind]
    encoded = [name for name, held in table.columns.items() if held in ("ints", "texts", "object")]
    for values in database.execute(f"SELECT {table.select} {clauses}", parameters):
        row = dict(zip(table.columns, values, strict=True))
        yield row | {name: json.loads(row[name]) for name in encoded}
