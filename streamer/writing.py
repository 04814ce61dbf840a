"""Writes exported rows as JSON Lines, Parquet or CSV. A file appears whole or not at all."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TextIO

from streamer.drafts import drafted
from streamer.errors import InputError
from streamer.store.exports import Row, read_rows, table_of
from streamer.store.folder import Folder
from streamer.store.ledger import last_seq

_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_ROW_GROUP = 20_000


def export(folder: Folder, kind: str, output: Path, since: int | None) -> tuple[int, int]:
    """Write one moment of the workspace; `-` is standard output. Returns the number of rows, and its `seq`."""
    columns = table_of(kind).columns
    with folder.connect() as database, database.transaction("DEFERRED"):
        seq, rows = last_seq(database), read_rows(database, kind, since)
        return write_lines(rows, sys.stdout) if str(output) == "-" else write_rows(rows, columns, output), seq


def write_rows(rows: Iterable[Row], columns: Mapping[str, str], path: Path) -> int:
    """The file's ending chooses the format. Returns the number of rows."""
    suffix = path.suffix.lower()
    if suffix not in (".jsonl", ".parquet", ".csv"):
        raise InputError(f"{path} has to end in .jsonl, .parquet or .csv")
    with drafted(path) as draft:
        if suffix == ".parquet":
            return _write_parquet(iter(rows), columns, draft)
        with draft.open("w", encoding="utf-8", newline="") as file:
            return write_lines(rows, file) if suffix == ".jsonl" else _write_csv(rows, columns, file)


def flatten(row: Row) -> Row:
    """A document's other fields go back beside its own."""
    if "extra" not in row:
        return row
    own = {name: value for name, value in row.items() if name != "extra"}
    return own | {name: value for name, value in row["extra"].items() if own.get(name) is None}


def write_lines(rows: Iterable[Row], file: TextIO) -> int:
    count = 0
    for row in rows:
        line = json.dumps(flatten(row), ensure_ascii=False)
        # Many line readers also break at these three.
        file.write(line.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029") + "\n")
        count += 1
    return count


def _write_csv(rows: Iterable[Row], columns: Mapping[str, str], file: TextIO) -> int:
    writer = csv.writer(file)
    writer.writerow(columns)
    count = 0
    for row in rows:
        writer.writerow(map(_cell, row.values()))
        count += 1
    return count


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value


def _write_parquet(rows: Iterator[Row], columns: Mapping[str, str], path: Path) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {
        "int": pa.int64(),
        "float": pa.float64(),
        "ints": pa.list_(pa.int64()),
        "texts": pa.list_(pa.string()),
    }
    schema = pa.schema({name: types.get(kind, pa.string()) for name, kind in columns.items()})
    objects = [name for name, kind in columns.items() if kind == "object"]
    count = 0
    with pq.ParquetWriter(path, schema) as file:
        while part := [row | {name: _cell(row[name]) for name in objects} for row in islice(rows, _ROW_GROUP)]:
            file.write_table(pa.Table.from_pylist(part, schema))
            count += len(part)
    return count
