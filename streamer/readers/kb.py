"""Makes a knowledge base's entities from the rows of any format."""

import ast
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from streamer.errors import InputError
from streamer.readers.columns import Schema, listing, plain
from streamer.readers.json_rows import parse_json
from streamer.readers.kb_rows import kb_file, kb_rows
from streamer.readers.options import DEFAULT_OPTIONS, FileOptions, ReadOptions
from streamer.readers.rows import Row, reason_of
from streamer.readers.values import as_id, as_text, is_missing
from streamer.readers.vocabularies.gathering import gathered, replacement
from streamer.records import Entity
from streamer.store.kb_scratch import Fact, SeenIds

logger = logging.getLogger(__name__)

_LIST_LITERAL = re.compile(r"""\[\s*+(["'].*["']|[\d, ]*+)\s*+\]""", re.DOTALL)


def read_kb(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Entity]:
    """Stream a KB's entities, as `options.kb` says. Raises InputError at the first fault.

    A fault may lie on the last line, so read to the end before acting on any entity.
    """
    file = kb_file(path)
    return _entities(kb_rows(file, options.kb), file.name, options)


def parse_entities(
    records: Iterable[Mapping[str, Any]], name: str, options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[Entity]:
    """Stream the entities in records that a program hands over, checked as a file's are. `name` is for messages."""
    rows = (Row(line, {str(key): value for key, value in record.items()}) for line, record in enumerate(records, 1))
    return _entities(rows, name, options)


def _entities(rows: Iterable[Row], name: str, options: ReadOptions) -> Iterator[Entity]:
    entities = _row_entities(rows, name, options.kb)
    if options.kb.rows == "names":
        facts = (fact for line, entity in entities for fact in _name_facts(entity, line, options.kb.separator))
        entities = _row_entities(gathered(facts), name, FileOptions())
    line = 0
    with closing(SeenIds()) as seen:
        for line, entity in entities:
            if clash := _claim_ids(entity, line, seen):
                raise InputError(f"{name}, line {line}: {clash}")
            yield entity
    if not line:
        raise InputError(f"{name} holds no entities; leave the KB out to start from nothing")


def _row_entities(rows: Iterable[Row], name: str, options: FileOptions) -> Iterator[tuple[int, Entity]]:
    """Yield the entity of each row with its line, and warn of columns that may have been misunderstood."""
    named = Schema.of(options.columns, entities=True)
    found = set(options.columns)
    unused: list[str] | None = None
    worded = False  # whether an unused column may have held several words, as a description does
    warned = options.separator is not None
    for row in rows:
        try:
            if row.fault:
                raise ValueError(row.fault)
            columns = (
                {key: key for key in named.usual if key in row.values} if row.fixed else named.match(tuple(row.values))
            )
            fields = {field: row.values[column] for field, column in columns.items()}
            entity = _entity(fields, named.others(row.values, columns), options.separator)
        except ValueError as error:
            raise InputError(f"{name}, line {row.line}: {reason_of(error)}") from error
        found.update(columns)
        if unused is None and not row.fixed:
            unused = [column for column in row.values if column not in columns.values()]
        worded = worded or any(" " in text or not text.isascii() for text in map(str, entity.extra.values()))
        if not warned and len(entity.aliases) == 1 and "," in entity.aliases[0]:
            warned = fields["aliases"] == entity.aliases[0]
            if warned:
                message = "%s, line %d: %r is read as one alias. To split at commas, pass --read kb.separator=,"
                logger.warning(message, name, row.line, entity.aliases[0][:80])
        yield row.line, entity
    missing = [field for field in (("description", "aliases") if worded else ("aliases",)) if field not in found]
    if unused and missing and options.rows != "names":
        message = "%s has no %s, and %s will not be used as such. To use a column, pass --column kb.%s=NAME"
        logger.warning(message, name, " or ".join(missing), listing(unused), missing[-1])


def _name_facts(entity: Entity, line: int, separator: str | None) -> Iterator[Fact]:
    """Take apart one row of a table that has a row for each name. MedCAT's also has several names in a cell."""
    is_preferred = any(plain(key) == "namestatus" and str(value).strip() == "P" for key, value in entity.extra.items())
    for name in entity.title.split(separator or "|"):
        yield Fact(entity.id, "title", name, int(not is_preferred), line)
    values = [("alias", alias) for alias in entity.aliases]
    values += [("description", entity.description), ("type", entity.type or "")]
    values += [(column, str(value)) for column, value in entity.extra.items()]
    yield from (Fact(entity.id, field, value, line=line) for field, value in values)
    for old in entity.replaces:
        yield from replacement(old, entity.id)


def _entity(fields: Mapping[str, Any], others: Mapping[str, Any], separator: str | None) -> Entity:
    if isinstance(nested := others.get("extra"), Mapping):  # as an Entity is dumped
        others = {**nested, **{column: value for column, value in others.items() if column != "extra"}}
    kind = fields.get("type")
    if isinstance(kind, list):
        kind = kind[0] if kind else None
    aliases = (as_text(alias, "alias").strip() for alias in _items(fields.get("aliases"), separator))
    replaces = (as_id(old, "retired id") for old in _items(fields.get("replaces"), separator))
    return Entity(
        id=as_id(fields["id"]),
        title=as_text(fields["title"], "title").strip(),
        description=as_text(fields.get("description"), "description").strip(),
        aliases=tuple(dict.fromkeys(filter(None, aliases))),
        type=as_text(kind, "type").strip() or None,
        replaces=tuple(dict.fromkeys(filter(None, replaces))),
        extra={column: value for column, value in others.items() if not is_missing(value) and value != []},
    )


def _items(value: object, separator: str | None) -> list[Any]:
    """Return the items of a list, or of a cell that holds several."""
    if isinstance(value, list):
        return value
    if is_missing(value):
        return []
    if not isinstance(value, str):
        return [value]
    if _LIST_LITERAL.fullmatch(value := value.strip()):
        try:
            return list(parse_json(value))
        except ValueError:
            return _python_list(value)
    return re.split(rf"[\r\n{re.escape(separator or ('|' if '|' in value else ';'))}]", value)


def _python_list(cell: str) -> list[Any]:
    """Parse a list as pandas writes it. NumPy leaves the commas out, and Python would join the strings."""
    try:
        return list(ast.literal_eval(re.sub(r"""(['"])\s+(['"])""", r"\1, \2", cell)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError(f"{cell[:60]!r} is not a valid list; write it as JSON, or as a|b|c") from None


def _claim_ids(entity: Entity, line: int, seen: SeenIds) -> str | None:
    """Note an entity's id and those that it replaces. Returns the fault, if one of them was used before."""
    for claimed, retired in [(entity.id, False), *((old, True) for old in entity.replaces)]:
        match seen.add(claimed, line, retired=retired):
            case (before, False) if not retired:
                remedy = "give each entity its own, or pass --read kb.rows=names if each row holds one of its names"
                return f"the id {claimed!r} is also on line {before}; {remedy}"
            case (before, True) if retired:
                return f"the id {claimed!r} is also replaced on line {before}; let one entity take it"
            case (before, _):
                used, replaced = (before, line) if retired else (line, before)
                return (
                    f"the id {claimed!r} is in use on line {used} and replaced on line {replaced}; "
                    "remove that entity, or take its id out of `replaces`"
                )
    return None
