"""A knowledge base, from the rows of any format."""

import ast
import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from streamer.errors import InputError
from streamer.readers.columns import Schema, listing
from streamer.readers.files import one_file
from streamer.readers.formats import read_rows
from streamer.readers.json_rows import parse_json
from streamer.readers.options import DEFAULT_OPTIONS, ReadOptions
from streamer.readers.rows import reason_of
from streamer.readers.values import as_id, as_text, is_missing
from streamer.records import Entity

logger = logging.getLogger(__name__)

_LIST_LITERAL = re.compile(r"""\[\s*+(["'].*["']|[\d, ]*+)\s*+\]""", re.DOTALL)


def read_kb(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Entity]:
    """Stream a KB's entities, as `options.kb` says. Raises InputError at the first fault.

    A fault may lie on the last line, so read to the end before acting on any entity.
    """
    file = one_file(path)
    schema = Schema.of(options.kb.columns, entities=True)
    separator = options.kb.separator
    live: dict[str, int] = {}
    retired: dict[str, int] = {}
    found = set(options.kb.columns)
    unused: list[str] = []
    warned = separator is not None
    for row in read_rows(file, options.kb, schema):
        try:
            if row.fault:
                raise ValueError(row.fault)
            columns = schema.match(tuple(row.values))
            fields = {field: row.values[column] for field, column in columns.items()}
            entity = _entity(fields, separator)
            _claim_ids(entity, row.line, live, retired)
        except ValueError as error:
            raise InputError(f"{file.name}, line {row.line}: {reason_of(error)}") from error
        found.update(columns)
        if len(live) == 1:
            unused = [name for name in row.values if name not in columns.values()]
        if not warned and len(entity.aliases) == 1 and "," in entity.aliases[0]:
            warned = fields["aliases"] == entity.aliases[0]
            if warned:
                message = "%s, line %d: %r is read as one alias. To split at commas, pass --read kb.separator=,"
                logger.warning(message, file.name, row.line, entity.aliases[0][:80])
        yield entity
    if not live:
        raise InputError(f"{file.name} holds no entities; leave the KB out to start from nothing")
    missing = [field for field in ("description", "aliases") if field not in found]
    if unused and missing:
        message = "%s has no %s, and %s went unread. To use a column, pass --column kb.%s=NAME"
        logger.warning(message, file.name, " or ".join(missing), listing(unused), missing[-1])


def _entity(fields: Mapping[str, Any], separator: str | None) -> Entity:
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
    )


def _items(value: object, separator: str | None) -> list[Any]:
    """The values of a list, or of a cell that spells one."""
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
    """A list as pandas writes it. NumPy leaves the commas out, and Python would join the strings."""
    try:
        return list(ast.literal_eval(re.sub(r"""(['"])\s+(['"])""", r"\1, \2", cell)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError(f"{cell[:60]!r} is not a valid list; write it as JSON, or as a|b|c") from None


def _claim_ids(entity: Entity, line: int, live: dict[str, int], retired: dict[str, int]) -> None:
    if entity.id in live:
        raise ValueError(f"the id {entity.id!r} is also on line {live[entity.id]}; give each entity its own")
    live[entity.id] = line
    for old in entity.replaces:
        if old in retired:
            raise ValueError(f"the id {old!r} is also replaced on line {retired[old]}; let one entity take it")
        retired[old] = line
    for name in (entity.id, *entity.replaces):
        if name in live and name in retired:
            raise ValueError(
                f"the id {name!r} is in use on line {live[name]} and replaced on line {retired[name]}; "
                "remove that entity, or take its id out of `replaces`"
            )
