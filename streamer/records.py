"""The records that users hand in: documents, their given mentions, and KB entities."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, Any, Self, TypeGuard
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, ConfigDict, field_validator, model_validator

NEW_PREFIX = "new:"
MAX_NESTING = 64
MAX_RAW = 20_000
PAGE_STARTS = "page_starts"  # the field of a paged document that lists the offset at which each page begins
PARTLY_LABELLED = {"_view_id": "spans"}  # the other fields of a document for which `is_partly_labelled` holds

_SURROGATE = re.compile("[\ud800-\udfff]")
_YEAR_OR_MONTH = re.compile(r"[0-9]{4}(-(0[1-9]|1[0-2]))?")


def repair_surrogates(text: str) -> str:
    """Replace what UTF-8 cannot hold by U+FFFD, one for one, so that offsets still fit."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def json_value(value: object, depth: int = 0) -> Any:
    """Return `value` as JSON holds it. NaN and the infinities become null."""
    if depth > MAX_NESTING:
        raise ValueError(f"values are nested more than {MAX_NESTING} deep; flatten the record")
    match value:
        case str():
            return repair_surrogates(value)
        case None | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Mapping():
            return {repair_surrogates(str(key)): json_value(item, depth + 1) for key, item in value.items()}
        case list() | tuple():
            return [json_value(item, depth + 1) for item in value]
        case date() | time():
            return value.isoformat()
        case Decimal() | UUID() | timedelta():
            return str(value)
        case bytes():
            return value.decode(errors="backslashreplace")
    raise ValueError(f"JSON cannot hold a value of type {type(value).__name__}; convert it or leave it out")


def _repair(value: object) -> object:
    return repair_surrogates(value) if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_repair)]


class Mention(BaseModel):
    """A span of a text that names something, in code points with `end` exclusive. `entity_id` is a gold label."""

    model_config = ConfigDict(frozen=True)

    start: int
    end: int
    type: Text | None = None
    entity_id: Text | None = None

    @model_validator(mode="after")
    def _check_span(self) -> Self:
        if not 0 <= self.start < self.end:
            raise ValueError(f"the mention {self.start}..{self.end} is not a span; give 0 <= start < end")
        return self


class Document(BaseModel):
    """A text with an id. With `mentions` it keeps those spans; with None the detectors find them.

    Mentions are sorted by span and may nest or overlap. `time` is ISO 8601, perhaps a year or month alone.
    """

    model_config = ConfigDict(frozen=True)

    id: Text
    text: Text
    time: str | None = None
    mentions: tuple[Mention, ...] | None = None
    extra: dict[str, Any] = {}

    @field_validator("time")
    @classmethod
    def _check_time(cls, value: str | None) -> str | None:
        if value is not None and not _YEAR_OR_MONTH.fullmatch(value):
            moment = datetime.fromisoformat(value)
            if not value.startswith(moment.date().isoformat()):  # such as 20260105, whose day SQL cannot read
                return moment.isoformat()
        return value

    @field_validator("mentions")
    @classmethod
    def _sort_and_collapse(cls, mentions: tuple[Mention, ...] | None) -> tuple[Mention, ...] | None:
        if mentions is None:
            return None
        # Gold ids are no part of the key: with or without them, the same spans must come out.
        kept: dict[tuple[int, int, str], Mention] = {}
        for mention in mentions:
            key = (mention.start, mention.end, mention.type or "")
            if key not in kept or kept[key].entity_id is None:
                kept[key] = mention
        return tuple(kept[key] for key in sorted(kept))

    @field_validator("extra", mode="before")
    @classmethod
    def _as_json(cls, value: object) -> Any:
        return json_value(value)

    @model_validator(mode="after")
    def _check_id_and_spans(self) -> Self:
        if not self.id.strip():
            raise ValueError("the id is empty; give one")
        for mention in self.mentions or ():
            if mention.end > len(self.text):
                raise ValueError(
                    f"the mention {mention.start}..{mention.end} ends after the text, which has "
                    f"{len(self.text)} characters; count offsets in code points, end exclusive"
                )
            if self.text[mention.start : mention.end].isspace():
                raise ValueError(f"the mention {mention.start}..{mention.end} holds only spaces; check its offsets")
        return self


class Entity(BaseModel):
    """An entry of the background KB. `replaces` lists the retired ids that it takes over.

    `extra` holds the KB's other columns.
    """

    model_config = ConfigDict(frozen=True)

    id: Text
    title: Text
    description: Text = ""
    aliases: tuple[Text, ...] = ()
    type: Text | None = None
    replaces: tuple[Text, ...] = ()
    extra: dict[str, Any] = {}

    @field_validator("extra", mode="before")
    @classmethod
    def _as_json(cls, value: object) -> Any:
        return json_value(value)

    @model_validator(mode="after")
    def _check_id_and_title(self) -> Self:
        if not self.id.strip():
            raise ValueError("the entity has no id; give it one")
        if is_new(self.id):
            raise ValueError(
                f"the id {self.id!r} starts with {NEW_PREFIX!r}, which marks new entities; give it another"
            )
        if not self.title.strip():
            raise ValueError(f"the entity {self.id!r} has no title; give it one")
        return self


@dataclass(frozen=True, slots=True)
class BadRecord:
    """A record that was set aside, with its place and the reason. `raw` holds its first characters."""

    file: str
    line: int
    reason: str
    raw: str
    doc_id: str | None = None

    def __post_init__(self) -> None:
        for name in ("file", "reason", "raw", "doc_id"):
            if (text := getattr(self, name)) is not None:
                object.__setattr__(self, name, repair_surrogates(text[:MAX_RAW]))


def page_of(extra: Mapping[str, Any], offset: int) -> int | None:
    """Return the page, counted from 1, of an offset in a document with these other fields. None if it has no pages."""
    starts = extra.get(PAGE_STARTS)
    if not isinstance(starts, list) or not all(isinstance(start, int) for start in starts):
        return None
    return bisect_right(starts, offset) or None


def is_partly_labelled(document: Document) -> bool:
    """Whether a document is one of Prodigy's questions about a single span, which say nothing of the other words."""
    return document.extra.get("_view_id") in ("ner", "spans", "choice", "classification")


def is_new(entity_id: str | None) -> TypeGuard[str]:
    """Whether the id is one of the NEW-KB's."""
    return entity_id is not None and entity_id.startswith(NEW_PREFIX)
