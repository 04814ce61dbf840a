"""Makes each kind of export, filtered, into columns and rows that any format can write."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from numbers import Integral, Real
from typing import Any

from streamer.answers import graph
from streamer.answers.filters import ENTITY_TYPE, MENTIONS, Condition, Filter, on_documents, on_entities, on_mentions
from streamer.answers.hits import Hit, document_fields, entity_fields, hits
from streamer.answers.kb_lookup import KbLookup
from streamer.answers.trending import trending
from streamer.errors import InputError, NotFound
from streamer.store.database import Database
from streamer.store.exports import LARGEST, TABLES, Row, columns_of, read_rows
from streamer.store.folder import Folder
from streamer.store.ledger import resolve

logger = logging.getLogger(__name__)

_TITLES = "SELECT id, title FROM entities WHERE mentions"
_SPELLINGS = "SELECT entity, text FROM spellings"

KINDS = ("hits", "trending", "graph", *TABLES)

_HIT = columns_of("doc_id time entity_id title type source mentions:int confidence:float quote")
_TREND = columns_of(
    "entity_id title type source documents:int mentions:int expected:float score:float is_new:bool first_seen from to"
)
_EDGE = columns_of("source target weight:int source_title target_title")
_SCALARS = {str: "text", bool: "bool", int: "int", float: "float"}
_EXACT = 2**53  # a float holds every integer up to this


@dataclass(frozen=True)
class Request:
    """What to export. With `since`, only what a later change touched; with `limit`, only the first rows."""

    kind: str
    since: int | None = None
    filter: Filter = field(default_factory=Filter)
    limit: int | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"there is no export {self.kind!r}; the exports are {', '.join(KINDS)}")
        if not isinstance(self.since, Real | None):
            raise InputError(f"since is the seq of a change, not {self.since!r}")
        if self.since is not None and self.kind in ("trending", "graph"):
            raise InputError(f"{self.kind} cannot be exported since a change; give it a period by dates")
        if self.since is not None and self.kind in TABLES and not TABLES[self.kind].changed:
            raise InputError(f"{self.kind} are not in the change log, so they cannot be exported since a change")
        if self.filter.document is not None and self.kind == "trending":
            raise InputError("trending compares periods, so it cannot be filtered by one document")
        if self.filter != Filter() and self.kind in ("changes", "bad-records"):
            raise InputError(f"{self.kind} cannot be filtered")
        if self.limit is not None and not (isinstance(self.limit, Integral) and 1 <= int(self.limit) <= LARGEST):
            raise InputError(f"the limit is a number of rows from 1, not {self.limit!r}")


@dataclass(frozen=True)
class Exported:
    """An export's rows, which are read as they are asked for. `columns` maps each field to its kind."""

    columns: Mapping[str, str]
    rows: Iterator[Row]


def read_export(folder: Folder, database: Database, request: Request) -> Exported:
    """Start an export. Read its rows inside the same transaction."""
    kb = KbLookup(folder, database)
    wanted = checked(request.filter, database, kb)
    match request.kind:
        case "hits":
            exported = _hits(database, wanted, kb, request.since)
        case "trending":
            if not (wanted.from_date or wanted.to_date):
                _note_undated(database)
            found = trending(database, wanted, request.limit)
            period = {"from": str(found.from_date), "to": str(found.to_date)}
            exported = Exported(_TREND, (vars(trend) | period for trend in found.entities))
        case "graph":
            exported = Exported(_EDGE, (edge._asdict() for edge in graph.edges(database, wanted, request.limit)))
        case kind:
            where = _stored_rows(database, kind, wanted)
            exported = Exported(TABLES[kind].columns, read_rows(database, kind, request.since, where.sql, where.values))
    return replace(exported, rows=islice(exported.rows, request.limit))


def checked(wanted: Filter, database: Database, kb: KbLookup) -> Filter:
    """Return the `identified` filter, and warn where it leaves out more than its user may think."""
    name, wanted = wanted.entity, identified(wanted, database, kb)
    if name and name != wanted.entity:
        _note_other_bearers(database, name, wanted.entity)
    if wanted.types:
        _note_unknown_types(database, wanted.types)
    if wanted.from_date or wanted.to_date:
        _note_undated(database)
    return wanted


def identified(wanted: Filter, database: Database, kb: KbLookup) -> Filter:
    """Refuse a filter that names an unknown document or entity, and turn an entity's name into its id."""
    if wanted.document is not None and not database.value("SELECT 1 FROM documents WHERE id = ?", wanted.document):
        raise NotFound(f"the workspace has no document {wanted.document!r}")
    if wanted.entity is None or resolve(database, wanted.entity) or kb.find(wanted.entity):
        return wanted
    if not (named := _bearers(database, _TITLES, wanted.entity) or _bearers(database, _SPELLINGS, wanted.entity)):
        raise NotFound(f"no entity has the id {wanted.entity!r}, and none that is mentioned has that name")
    if len(named) > 1:
        raise InputError(f"{len(named)} entities are named {wanted.entity!r}; give an id: {', '.join(named[:10])}")
    return replace(wanted, entity=named[0])


def _bearers(database: Database, query: str, name: str) -> list[str]:
    """Return the ids that a query of ids and names gives with this name, in any case."""
    wanted = name.strip().casefold()
    return list({entity_id: None for entity_id, own in database.execute(query) if own.casefold() == wanted})


def _note_other_bearers(database: Database, name: str, chosen: str | None) -> None:
    if others := [entity_id for entity_id in _bearers(database, _SPELLINGS, name) if entity_id != chosen]:
        logger.warning("%r is the title of %s. It is also a spelling of: %s", name, chosen, ", ".join(others[:10]))


def _note_unknown_types(database: Database, types: Iterable[str]) -> None:
    known = database.column(f"SELECT DISTINCT {ENTITY_TYPE} AS kind FROM entities e WHERE mentions AND kind NOT NULL")
    if unknown := [kind for kind in types if kind.casefold() not in map(str.casefold, known)]:
        message = "No mentioned entity has the type %s. The types are: %s."
        logger.warning(message, " or ".join(unknown), ", ".join(sorted(known)[:20]) or "none")


def _note_undated(database: Database) -> None:
    if undated := database.value("SELECT documents - (SELECT coalesce(sum(documents), 0) FROM days) FROM totals"):
        logger.warning("Documents that have no date, and so are in no period: %s.", f"{undated:,}")


def _stored_rows(database: Database, kind: str, wanted: Filter) -> Condition:
    """Give the condition under which a row is exported. An entity or a document needs a mention that passes."""
    if wanted == Filter():
        return Condition()
    if kind == "entities" and on_documents(wanted).values == () and wanted.min_confidence is None:
        return on_entities(database, wanted)
    if kind == "documents" and on_entities(database, wanted).values == () and wanted.min_confidence is None:
        return on_documents(wanted)
    where = on_mentions(database, wanted)
    key = {"entities": "e.id", "documents": "d.key"}.get(kind, "m.id")
    return Condition(f"{key} IN (SELECT {key} FROM {MENTIONS} WHERE {where.sql})", where.values)


def _hits(database: Database, wanted: Filter, kb: KbLookup, since: int | None) -> Exported:
    """Give each other field a column. One whose name is taken gets `entity_` or `document_` in front."""
    columns, taken = dict(_HIT), {name.casefold() for name in _HIT} | {"extra"}
    names: dict[str, dict[str, str]] = {"entity": {}, "document": {}}
    others = entity_fields(database, kb.find), document_fields(database, wanted, since)
    for owner, records in zip(names, others, strict=True):
        for name, kind in _kinds(records).items():
            column = name
            while not column.strip() or column.casefold() in taken:
                column = f"{owner}_{column}"
            taken.add(column.casefold())
            names[owner][name], columns[column] = column, kind

    def row(hit: Hit) -> Row:
        return (
            {name: getattr(hit, name) for name in _HIT}
            | {column: hit.entity_fields.get(name) for name, column in names["entity"].items()}
            | {column: hit.document_fields.get(name) for name, column in names["document"].items()}
        )

    return Exported(columns, map(row, hits(database, wanted, kb.find, since=since)))


def _kinds(records: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """Find the kind of column that holds all values of each field."""
    seen: dict[str, set[str]] = {}
    for record in records:
        for name, value in record.items():
            kinds = seen.setdefault(name, set())
            if value is not None:
                too_large = isinstance(value, int) and abs(value) > _EXACT
                kinds.add("object" if too_large else _SCALARS.get(type(value), "object"))
    return {
        name: kinds.pop() if len(kinds) == 1 else "float" if kinds == {"int", "float"} else "object"
        for name, kinds in seen.items()
    }
