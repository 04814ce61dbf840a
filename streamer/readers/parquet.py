"""Parquet, a few rows at a time. A row's number stands for its line."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from streamer.readers import limits
from streamer.readers.columns import Schema
from streamer.readers.files import InputFile
from streamer.readers.rows import Row, UnreadableError
from streamer.readers.tables import check_header
from streamer.readers.unpacking import READ_ERRORS, open_seekable, read_failure

_BATCH = 64


def parquet_rows(file: InputFile, schema: Schema) -> Iterator[Row]:
    number = 0
    try:
        with open_seekable(file.path) as stream:
            table = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            names = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
            check_header(schema, tuple(names), 1)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            limits.check_unpacked(sum(group.total_byte_size for group in groups), file.path.stat().st_size)
            for batch in table.iter_batches(_BATCH, columns=names, use_threads=False):
                for values in _in_microseconds(batch).to_pylist():
                    number += 1
                    if any(value is not None for value in values.values()):
                        yield Row(number, values)
    except (*READ_ERRORS, pa.ArrowException, ValueError, OverflowError) as error:
        raise UnreadableError(read_failure(error), number + 1) from error


def _in_microseconds(batch: pa.RecordBatch) -> pa.RecordBatch:
    """pandas writes nanoseconds, which Python's datetime cannot hold."""
    for index, field in enumerate(batch.schema):
        if pa.types.is_timestamp(field.type) and field.type.unit == "ns":
            column = batch.column(index).cast(pa.timestamp("us", field.type.tz), safe=False)
            batch = batch.set_column(index, field.name, column)
    return batch
