"""What a user can say about a file where its content does not tell."""

import codecs
from typing import Literal

from pydantic import BaseModel, ConfigDict, field_validator

Format = Literal["jsonl", "json", "csv", "tsv", "parquet", "excel", "text", "pubtator", "conll"]
DateOrder = Literal["dmy", "mdy", "ymd"]

_CHARACTER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_DOCUMENT_FIELDS = ("id", "text", "time", "mentions", "token", "tag")
_ENTITY_FIELDS = ("id", "title", "description", "aliases", "type", "replaces")


class FileOptions(BaseModel):
    """How to read one kind of input. What is left out is worked out from the content.

    `columns` maps a field to a column's name, to its number (from 1) in a file without a header,
    or to "" for none. `delimiter` parts the cells of a row, `separator` the values in one cell.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Format | None = None
    encoding: str | None = None
    delimiter: str | None = None
    separator: str | None = None
    sheet: str | None = None
    dates: DateOrder | None = None
    columns: dict[str, str] = {}

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding; try utf-8, cp1250 or shift_jis") from None
        return codecs.lookup(name).name

    @field_validator("delimiter", "separator")
    @classmethod
    def _check_character(cls, name: str | None) -> str | None:
        if name is None:
            return None
        character = _CHARACTER_NAMES.get(name, name)
        if len(character) != 1 or character in '"\r\n':
            raise ValueError(f"{name!r} cannot part values; give one character, or tab, comma or semicolon")
        return character


class ReadOptions(FileOptions):
    """How to read documents and labels, and under `kb` how to read the knowledge base."""

    kb: FileOptions = FileOptions()

    @field_validator("columns")
    @classmethod
    def _check_document_fields(cls, columns: dict[str, str]) -> dict[str, str]:
        _check_fields(columns, _DOCUMENT_FIELDS, "")
        return columns

    @field_validator("kb")
    @classmethod
    def _check_entity_fields(cls, kb: FileOptions) -> FileOptions:
        _check_fields(kb.columns, _ENTITY_FIELDS, "kb.")
        return kb


def _check_fields(columns: dict[str, str], known: tuple[str, ...], prefix: str) -> None:
    for field in columns:
        if field not in known:
            fields = ", ".join([*_DOCUMENT_FIELDS, *(f"kb.{name}" for name in _ENTITY_FIELDS)])
            raise ValueError(f"there is no field {prefix + field!r}; the fields are {fields}")


DEFAULT_OPTIONS = ReadOptions()
