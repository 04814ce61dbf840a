"""Excel workbooks (.xlsx). A row's number stands for its line."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import filterfalse, islice
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from streamer.readers import limits
from streamer.readers.columns import Schema, listing
from streamer.readers.files import InputFile
from streamer.readers.rows import Row, UnreadableError
from streamer.readers.tables import SEARCHED_ROWS, Cells, assume_header, find_header, is_blank, named_rows
from streamer.readers.unpacking import open_seekable, read_failure


def excel_rows(file: InputFile, sheet: str | None, schema: Schema) -> Iterator[Row]:
    line = 0
    try:
        with open_seekable(file.path) as stream:
            for row in _table(_sheets(stream, sheet), schema, file.name):
                line = row.line
                yield row
    except UnreadableError:
        raise
    except Exception as error:  # openpyxl has no error of its own: any may come from a damaged file
        raise UnreadableError(read_failure(error), line + 1) from error


def _sheets(stream: IO[bytes], wanted: str | None) -> list[Any]:
    with zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
    if not any(part.filename.startswith("xl/") for part in parts):
        raise UnreadableError("the file is a zip archive but no Excel workbook; unpack it, or save it as text")
    limits.check_unpacked(sum(part.file_size for part in parts), sum(part.compress_size for part in parts))
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    if wanted is None:
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if wanted not in book.sheetnames:
        raise UnreadableError(f"there is no sheet {wanted!r}; choose among {listing(book.sheetnames)}")
    return [book[wanted]]


def _table(sheets: list[Any], schema: Schema, name: str) -> Iterator[Row]:
    tops = {sheet: list(islice(filterfalse(is_blank, _cells(sheet)), SEARCHED_ROWS)) for sheet in sheets}
    headers = {sheet: find_header(top, schema) for sheet, top in tops.items() if top}
    fitting = [sheet for sheet, header in headers.items() if header] or list(headers)
    if len(fitting) > 1:
        titles = listing(sheet.title for sheet in fitting)
        raise UnreadableError(f"the data could be on any of {titles}; choose with --read {schema.prefix}sheet=NAME")
    for sheet in fitting:
        header = headers[sheet] or assume_header(tops[sheet], schema, name)
        width = len(header.names)
        # A sheet does not store empty cells, so none of its rows is short.
        rows = (row._replace(values=[*row.values, *[""] * (width - len(row.values))]) for row in _cells(sheet))
        yield from named_rows(rows, header, schema, name)


def _cells(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some writers state a wrong size, and rows beyond it would be lost
    for number, row in enumerate(sheet.iter_rows(), 1):
        errors = [cell for cell in row if cell.data_type == "e" and cell.value != "#N/A"]
        fault = f"cell {errors[0].coordinate} shows {errors[0].value}; mend its formula" if errors else None
        yield Cells(number, [_shown(cell) for cell in row], fault=fault)


def _shown(cell: Any) -> object:
    if cell.value is None or cell.data_type == "e":
        return ""
    if isinstance(cell.value, str):
        return unescape(cell.value)
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value
