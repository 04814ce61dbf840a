"""Makes documents, with or without labels, from the rows of any format."""

import hashlib
import json
import logging
import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from streamer.errors import InputError
from streamer.readers import limits
from streamer.readers.annotation_tools import Annotated, one_for_each_task, split_annotations, split_task
from streamer.readers.columns import Schema
from streamer.readers.containers import row_files
from streamer.readers.files import InputFile, find_files
from streamer.readers.formats import read_rows
from streamer.readers.headlines import warning_of_headlines, with_headline
from streamer.readers.json_rows import json_row
from streamer.readers.markup_signs import warning_of_markup
from streamer.readers.options import DEFAULT_OPTIONS, DateOrder, ReadOptions
from streamer.readers.rows import Row, reason_of
from streamer.readers.spans import as_mentions
from streamer.readers.text import Line
from streamer.readers.times import FileTimes, possible_orders, says_no_time
from streamer.readers.values import as_id, as_text, is_missing
from streamer.records import MAX_RAW, BadRecord, Document, json_value

logger = logging.getLogger(__name__)

_OWN_NAMES = Schema(entities=False)

_Rows = Callable[[], Iterator[Row]]
_live_times = lru_cache(maxsize=256)(FileTimes)  # one for each feed, so that it is warned of once


def row_documents(file: InputFile, options: ReadOptions) -> Iterator[Document | BadRecord]:
    """Stream the documents in a file of rows or of plain text. Whatever cannot be read comes as a BadRecord."""
    rows = partial(read_rows, file, options, Schema.of(options.columns, entities=False))
    records = parse_documents(rows, file.name, options)
    if options.format == "text":
        return records
    return warning_of_headlines(warning_of_markup(records, file), file.name, options.columns.get("headline"))


def parse_documents(rows: _Rows, name: str, options: ReadOptions) -> Iterator[Document | BadRecord]:
    """Make a document of each row. `rows` is called a second time if a date's order has to be worked out."""
    schema = Schema.of(options.columns, entities=False)
    times = FileTimes(name, options.dates, cache(partial(_date_order, rows, name, schema)))
    for row in one_for_each_task(rows()):
        yield _document_or_bad(row, name, _OWN_NAMES if row.fixed else schema, times)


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
    return _document_or_bad(row, file, Schema.of(options.columns, entities=False), _live_times(file, options.dates))


def read_labelled(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> list[Document]:
    """Read a file or folder of documents that all have `mentions`. Raises InputError for any bad one."""
    named = Schema.of(options.columns, entities=False)
    documents = []
    withheld = 0
    for file in row_files(find_files([path]), options, "labels"):
        usual_order = cache(partial(_date_order, partial(read_rows, file, options, named), file.name, named))
        times = FileTimes(file.name, options.dates, usual_order)
        for row in one_for_each_task(read_rows(file, options, named, labelled=True)):
            schema = _OWN_NAMES if row.fixed else named
            try:
                record = _split(row, schema, labelled=True)
                if record.withheld:
                    withheld += 1
                    continue
                document = _document(record, schema, times)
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
    """Read documents whose mentions carry gold ids."""
    return with_gold_ids(read_labelled(path, options), str(path))


def with_gold_ids(labelled: list[Document], name: str) -> list[Document]:
    """Refuse documents of which no mention has a gold id. Where several share an id, the last is kept."""
    documents = list({document.id: document for document in labelled}.values())
    if not any(mention.entity_id for document in documents for mention in document.mentions or ()):
        raise InputError(f"no mention in {name} has an entity_id, so it holds no labels for linking")
    return documents


def _date_order(rows: _Rows, name: str, schema: Schema) -> DateOrder | None:
    """Find the order of day and month, if some of the file's dates show it and none shows another."""
    shown: dict[DateOrder, int] = {}
    for row in rows():
        for column in schema.candidates("time", row.values):
            if len(orders := possible_orders(row.values[column])) == 1:
                shown.setdefault(orders[0], row.line)
    if len(shown) != 1:
        return None
    order, line = shown.popitem()
    logger.warning("%s: dates are read as %s, the order of line %d.", name, order, line)
    return order


def _document_or_bad(row: Row, file: str, schema: Schema, times: FileTimes) -> Document | BadRecord:
    try:
        return _document(_split(row, schema, labelled=False), schema, times)
    except ValueError as error:
        return BadRecord(file, row.line, reason_of(error), row.raw or _shown(row.values), _id_of(row, schema))


def _split(row: Row, schema: Schema, *, labelled: bool) -> Annotated:
    if row.fault:
        raise ValueError(row.fault)
    # An exported mention's `doc_id` and `text` would replace the document that it came from.
    if "mention_id" in row.values and "first_entity_id" in row.values:
        raise ValueError("this is an exported mention, not a document; keep exports apart from the input")
    if "mentions" in row.values or "mentions" in dict(schema.named):
        return Annotated(row.values)
    if _is_task(row, schema):
        return split_task(row.values)
    return split_annotations(row.values, labelled=labelled)


def _is_task(row: Row, schema: Schema) -> bool:
    return isinstance(row.values.get("data"), Mapping) and not schema.candidates("text", row.values)


def _document(record: Annotated, schema: Schema, times: FileTimes) -> Document:
    columns = schema.match(tuple(map(str, record.values)))
    fields = {field: record.values[column] for field, column in columns.items()}
    if not isinstance(fields["text"], str) and is_missing(fields["text"]):
        raise ValueError('the text is null; give one, or "" for an empty document')
    body = as_text(fields["text"], "text")
    spans = fields.get("mentions", record.spans)
    mentions = as_mentions(spans, body, trim="mentions" not in fields, in_utf16=record.in_utf16)
    # The offsets of given mentions count from the start of the body.
    text = with_headline(body, record.values, schema.headline) if schema.headline and mentions is None else body
    if len(text) > limits.MAX_TEXT:
        raise ValueError(f"the text has more than {limits.MAX_TEXT:,} characters; split it")
    others = schema.others(record.values, columns)
    if (time := times.read(fields.get("time"))) is None and not says_no_time(fields.get("time")):
        others["original_time"] = fields["time"]
    extra = json_value(others)
    return Document(
        id=as_id(fields.get("id")) or _derived_id(body, time, extra),
        text=text,
        time=time,
        mentions=mentions,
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
