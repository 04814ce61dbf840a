"""Documents, with or without labels, from the rows of any format."""

import hashlib
import json
import logging
import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from streamer.errors import InputError
from streamer.readers import limits
from streamer.readers.annotation_tools import Annotated, split_annotations, split_task
from streamer.readers.columns import Schema
from streamer.readers.files import InputFile, find_files
from streamer.readers.formats import read_rows
from streamer.readers.json_rows import json_row
from streamer.readers.options import DEFAULT_OPTIONS, DateOrder, ReadOptions
from streamer.readers.rows import Row, reason_of
from streamer.readers.spans import as_mentions
from streamer.readers.text import Line
from streamer.readers.times import AmbiguousDateError, as_time, order_shown
from streamer.readers.values import as_id, as_text, is_missing
from streamer.records import MAX_RAW, BadRecord, Document, json_value

logger = logging.getLogger(__name__)

_OWN_NAMES = Schema(entities=False)

_Order = Callable[[], DateOrder | None]


def read_documents(file: InputFile, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Document | BadRecord]:
    """Stream a file's documents in order. Whatever cannot be read comes as a BadRecord."""
    schema = Schema.of(options.columns, entities=False)
    usual_order = cache(partial(_date_order, file, options, schema))
    for row in read_rows(file, options, schema):
        yield _document_or_bad(row, file.name, _OWN_NAMES if row.fixed else schema, options, usual_order)


def parse_document(
    raw: bytes | str | Mapping[str, Any], file: str, line: int, options: ReadOptions = DEFAULT_OPTIONS
) -> Document | BadRecord:
    """Read one JSON record. `file` and `line` say where it came from, should it be bad."""
    if isinstance(raw, bytes):
        encoding = options.encoding or json.detect_encoding(raw)
        try:
            row = json_row(Line(line, raw.decode(encoding, "surrogatepass")))
        except UnicodeError:
            fault = f"the record is not valid {encoding}; send it as UTF-8"
            row = json_row(Line(line, raw.decode(encoding, "replace"), fault))
    elif isinstance(raw, str):
        row = json_row(Line(line, raw))
    elif isinstance(raw, Mapping):
        row = Row(line, {str(key): value for key, value in raw.items()})
    else:
        row = Row(line, {}, reprlib.repr(raw), 'the record is not an object; write it as {"text": "..."}')
    return _document_or_bad(row, file, Schema.of(options.columns, entities=False), options)


def read_labelled(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> list[Document]:
    """Read a file or folder of documents that all have `mentions`. Raises InputError for any bad one."""
    named = Schema.of(options.columns, entities=False)
    documents = []
    withheld = 0
    for file in find_files([path]):
        usual_order = cache(partial(_date_order, file, options, named))
        for row in read_rows(file, options, named, labelled=True):
            schema = _OWN_NAMES if row.fixed else named
            try:
                record = _split(row, schema, labelled=True)
                if record.withheld:
                    withheld += 1
                    continue
                document = _document(record, schema, options, usual_order)
                if document.mentions is None:
                    raise ValueError(
                        'the document has no labels; give "mentions" ([] for none), '
                        "or name their field with --column mentions=NAME"
                    )
            except ValueError as error:
                raise InputError(f"{file.name}, line {row.line}: {reason_of(error)}") from error
            documents.append(document)
    if withheld:
        logger.warning("%s: left out %d tasks that were rejected, skipped or not labelled.", path, withheld)
    if not documents:
        raise InputError(f"{path} holds no labelled documents")
    return documents


def read_linked(path: Path, options: ReadOptions) -> list[Document]:
    """Documents whose mentions carry gold ids. Of those with one id, the last."""
    documents = list({document.id: document for document in read_labelled(path, options)}.values())
    if not any(mention.entity_id for document in documents for mention in document.mentions or ()):
        raise InputError(f"no mention in {path} has an entity_id, so it holds no labels for linking")
    return documents


def _date_order(file: InputFile, options: ReadOptions, schema: Schema) -> DateOrder | None:
    """The order of day and month, if some of the file's dates show it and none shows another."""
    shown: dict[DateOrder, int] = {}
    for row in read_rows(file, options, schema):
        for column in schema.candidates("time", row.values):
            if order := order_shown(row.values[column]):
                shown.setdefault(order, row.line)
    if len(shown) != 1:
        return None
    order, line = shown.popitem()
    logger.warning("%s: dates are read as %s, the order of line %d.", file.name, order, line)
    return order


def _document_or_bad(
    row: Row, file: str, schema: Schema, options: ReadOptions, usual_order: _Order = lambda: None
) -> Document | BadRecord:
    try:
        return _document(_split(row, schema, labelled=False), schema, options, usual_order)
    except ValueError as error:
        return BadRecord(file, row.line, reason_of(error), row.raw or _shown(row.values), _id_of(row, schema))


def _split(row: Row, schema: Schema, *, labelled: bool) -> Annotated:
    if row.fault:
        raise ValueError(row.fault)
    if (
        "mention_id" in row.values and "first_entity_id" in row.values
    ):  # its `doc_id` and `text` would replace a document
        raise ValueError("this is an exported mention, not a document; keep exports apart from the input")
    if "mentions" in row.values or "mentions" in dict(schema.named):
        return Annotated(row.values)
    if _is_task(row, schema):
        return split_task(row.values)
    return split_annotations(row.values, labelled=labelled)


def _is_task(row: Row, schema: Schema) -> bool:
    return isinstance(row.values.get("data"), Mapping) and not schema.candidates("text", row.values)


def _document(record: Annotated, schema: Schema, options: ReadOptions, usual_order: _Order) -> Document:
    columns = schema.match(tuple(map(str, record.values)))
    fields = {field: record.values[column] for field, column in columns.items()}
    if not isinstance(fields["text"], str) and is_missing(fields["text"]):
        raise ValueError('the text is null; give one, or "" for an empty document')
    text = as_text(fields["text"], "text")
    if len(text) > limits.MAX_TEXT:
        raise ValueError(f"the text has more than {limits.MAX_TEXT:,} characters; split it")
    try:
        time = as_time(fields.get("time"), options.dates)
    except AmbiguousDateError:
        time = as_time(fields.get("time"), usual_order())
    used = set(columns.values())
    # A column that was passed over must not pose as the field when the document is written out.
    extra = json_value(
        {
            f"original_{key}" if key in schema.usual else key: value
            for key, value in record.values.items()
            if key not in used
        }
    )
    spans = fields.get("mentions", record.spans)
    return Document(
        id=as_id(fields.get("id")) or _derived_id(text, time, extra),
        text=text,
        time=time,
        mentions=as_mentions(spans, text, trim="mentions" not in fields),
        extra=extra,
    )


def _derived_id(text: str, time: str | None, extra: dict[str, Any]) -> str:
    # Mentions are left out, so that a labelled copy of a document has the id of the raw one.
    filled = {key: value for key, value in extra.items() if value not in (None, "", [])}
    content = json.dumps([json_value(text), time, filled], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:24]


def _id_of(row: Row, schema: Schema) -> str | None:
    for values in (row.values["data"] if _is_task(row, schema) else {}, row.values):
        for column in schema.candidates("id", values):
            with suppress(ValueError):
                return as_id(values[column]) or None
    return None


def _shown(values: Mapping[str, Any]) -> str:
    if not values:
        return ""
    try:
        return json.dumps(json_value(values), ensure_ascii=False)
    except ValueError:
        shortener = reprlib.Repr()
        shortener.maxdict, shortener.maxstring, shortener.maxlevel = 50, MAX_RAW, 3
        return shortener.repr(dict(values))
