"""The records that users hand in: documents, their given mentions, and KB entities."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

NEW_PREFIX = "new:"


class Mention(BaseModel):
    """A given span, in code points with `end` exclusive. `entity_id` is a gold label."""

    model_config = ConfigDict(frozen=True)

    start: int
    end: int
    type: str | None = None
    entity_id: str | None = None


class Document(BaseModel):
    """One text. With `mentions` it keeps those spans; with None it goes through the tagger."""

    model_config = ConfigDict(frozen=True)

    id: str
    text: str
    time: str | None = None
    mentions: tuple[Mention, ...] | None = None
    extra: dict[str, Any] = {}


class Entity(BaseModel):
    """An entry of the background KB. `replaces` lists the retired ids that it takes over."""

    model_config = ConfigDict(frozen=True)

    id: str
    title: str
    description: str = ""
    aliases: tuple[str, ...] = ()
    type: str | None = None
    replaces: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class BadRecord:
    """A record that was set aside, with what is needed to find and mend it."""

    file: str
    line: int
    reason: str
    raw: str
    doc_id: str | None = None
