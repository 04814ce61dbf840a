"""The options with which a user says how to read a file."""

import codecs
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

from streamer.errors import InputError
from streamer.readers.rows import reason_of

RowFormat = Literal["jsonl", "json", "csv", "tsv", "parquet", "excel", "text", "pubtator", "conll", "bioc", "brat"]
DocumentFormat = Literal["pdf", "docx", "html", "markdown", "eml", "mbox"]
Vocabulary = Literal["obo", "turtle", "rdfxml", "umls", "geonames"]
Format = Literal[RowFormat, DocumentFormat, Vocabulary]
DateOrder = Literal["dmy", "mdy", "ymd"]

_CHARACTER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_DOCUMENT_FIELDS = ("id", "text", "headline", "time", "mentions", "token", "tag")
_ENTITY_FIELDS = ("id", "title", "description", "aliases", "type", "replaces")


class FileOptions(BaseModel):
    """The options for one kind of input. An option that is left out is worked out from the content.

    `columns` maps a field to a column's name, to its number (from 1) in a file without a header,
    or to "" for none. `delimiter` separates the cells of a row, `separator` the values in one cell.
    `language` is that of a vocabulary's titles, and `rows` says what each row of a KB's table holds.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Format | None = None
    encoding: str | None = None
    delimiter: str | None = None
    separator: str | None = None
    sheet: str | None = None
    dates: DateOrder | None = None
    language: str | None = None
    rows: Literal["entities", "names"] | None = None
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
            raise ValueError(f"{name!r} cannot separate values; give one character, or tab, comma or semicolon")
        return character


class ReadOptions(FileOptions):
    """The options for documents and labels, with those for the knowledge base under `kb`."""

    kb: FileOptions = FileOptions()

    @classmethod
    def of(cls, columns: Mapping[str, str] | None, read: Mapping[str, str] | None) -> Self:
        """Check the pairs of --column and --read. A key that starts with `kb.` is about the knowledge base."""
        keys = [name for name in FileOptions.model_fields if name != "columns"]
        documents: dict[str, Any] = {"columns": {}}
        kb: dict[str, Any] = {"columns": {}}
        for key, name in (columns or {}).items():
            (kb if key.startswith("kb.") else documents)["columns"][key.removeprefix("kb.")] = str(name)
        for key, value in (read or {}).items():
            if key.removeprefix("kb.") not in keys:
                raise InputError(f"--read has no key {key!r}; the keys are {', '.join(keys)}")
            (kb if key.startswith("kb.") else documents)[key.removeprefix("kb.")] = value
        try:
            return cls.model_validate({**documents, "kb": kb})
        except ValueError as error:
            raise InputError(f"bad --column or --read: {reason_of(error)}") from error

    @field_validator("columns")
    @classmethod
    def _check_document_fields(cls, columns: dict[str, str]) -> dict[str, str]:
        _check_fields(columns, _DOCUMENT_FIELDS, "")
        return columns

    @field_validator("language", "rows")
    @classmethod
    def _refuse_kb_options(cls, value: str | None, info: ValidationInfo) -> None:
        if value is not None:
            raise ValueError(f"{info.field_name} is about the knowledge base; write kb.{info.field_name}={value}")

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
