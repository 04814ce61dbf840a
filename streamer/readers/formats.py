"""Telling a file's format from its content, and handing it to that format's parser."""

import re
from collections.abc import Iterator

from streamer.readers.columns import Schema
from streamer.readers.conll import conll_rows, looks_like_conll
from streamer.readers.delimited import delimited_rows, looks_like_table
from streamer.readers.files import InputFile
from streamer.readers.json_rows import json_lines, json_values, records_within
from streamer.readers.options import FileOptions, Format
from streamer.readers.pubtator import looks_like_pubtator, pubtator_rows
from streamer.readers.rows import Row, UnreadableError
from streamer.readers.text import TextFile, whole_text
from streamer.readers.unpacking import READ_ERRORS, read_failure, read_head

_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys(("jsonl", "ndjson", "json"), "jsonl"),
    **dict.fromkeys(("csv", "tsv", "tab"), "csv"),
    **dict.fromkeys(("conll", "iob", "iob2", "bio", "bioes"), "conll"),
    "pubtator": "pubtator",
    "parquet": "parquet",
    "xlsx": "excel",
}
_UNSUPPORTED = {
    b"%PDF-": "a PDF; extract its text first",
    b"{\\rtf": "rich text; save it as plain text",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file; save it as .xlsx, CSV or text",
    b"BZh91AY": "packed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard; unpack it, or use gzip",
}


def read_rows(file: InputFile, options: FileOptions, schema: Schema, *, labelled: bool = False) -> Iterator[Row]:
    """A file's rows. If it cannot be read to its end, the last row has the fault."""
    try:
        yield from _rows(file, options, schema, labelled)
    except UnreadableError as error:
        yield Row(error.line, {}, fault=str(error))


def _rows(file: InputFile, options: FileOptions, schema: Schema, labelled: bool) -> Iterator[Row]:
    try:
        head = read_head(file.path)
    except READ_ERRORS as error:
        raise UnreadableError(read_failure(error)) from error
    for magic, what in _UNSUPPORTED.items():
        if head.startswith(magic):
            raise UnreadableError(f"the file is {what}")
    source = TextFile(file, head, options.encoding, schema.prefix)
    # The libraries for binary formats are slow to import, and most runs need neither.
    match options.format or _binary_format(head) or _text_format(source, options, schema, labelled):
        case "parquet":
            from streamer.readers.parquet import parquet_rows

            return parquet_rows(file, schema)
        case "excel":
            from streamer.readers.excel import excel_rows

            return excel_rows(file, options.sheet, schema)
        case "jsonl":
            return records_within(json_lines(source), schema, file.name)
        case "json":
            return records_within(json_values(source), schema, file.name)
        case "csv" | "tsv":
            return delimited_rows(source, options, schema)
        case "pubtator":
            return pubtator_rows(source, labelled=labelled)
        case "conll":
            return conll_rows(source, options.columns)
        case "text":
            return whole_text(source)


def _binary_format(head: bytes) -> Format | None:
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    return "excel" if head.startswith(b"PK\x03\x04") else None


def _text_format(source: TextFile, options: FileOptions, schema: Schema, labelled: bool) -> Format:
    head = source.head
    suffix = source.file.path.name.lower().removesuffix(".gz").rpartition(".")[2]
    if json_format := _json_format(head, suffix):
        return json_format
    by_name = _SUFFIXES.get(suffix)
    if by_name in ("jsonl", "parquet", "excel") and not looks_like_table(head, options, schema):
        return by_name
    if len(re.findall(r"[\x00-\x08]", head[:1024])) > 2:
        raise UnreadableError("the file is not text, Parquet or Excel; convert it, or move it away")
    if schema.entities or options.delimiter:
        return "csv"
    if looks_like_pubtator(head):
        return "pubtator"
    if looks_like_table(head, options, schema):
        return "csv"
    if looks_like_conll(head) or "tag" in options.columns or (labelled and suffix not in ("csv", "pubtator")):
        return "conll"
    return by_name or "text"


def _json_format(head: str, suffix: str) -> Format | None:
    head = head.lstrip()
    if re.match(r'\[\s*+(\{\s*+["}]|\]\s*+$)', head) or (suffix == "json" and head.startswith("[")):
        return "json"
    lines = [line.rstrip() for line in re.split("[\r\n]+", head, maxsplit=50)[:50] if line.strip()]
    if re.match(r'\{\s*+"', head):
        # An object spread over lines goes on with a field, or with something indented.
        return "json" if len(lines) > 1 and lines[0][-1] in "{[," and lines[1][0] in '" \t' else "jsonl"
    # The first records may be the broken ones.
    return "jsonl" if sum(line.startswith('{"') for line in lines) > len(lines) / 2 else None
