"""The records of a contrast and of a made-up stream, and the made-up words and occupations that all kinds draw on."""

from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import NamedTuple

from streamer.records import Document, Entity

_ONSETS = "b br c d dr f g gr h k kr l m n p pr r s st t tr v w z"
_CODAS = "ld l n nd r rk rn st m x nt ck"
_ENDINGS = "a o en er ett ley ford wick son ini ane ell ow ic ia ton berg mann ez"


@dataclass
class Scene:
    """An entity, and sentences that mention it or something that is easily taken for it.

    A mention is written as [text|identity], where identity 0 is the scene's own entity.
    """

    title: str
    description: str
    type: str
    lines: list[str]
    aliases: list[str] = field(default_factory=list)
    extra: dict[str, str] = field(default_factory=dict)
    rivals: dict[int, tuple[str, str]] = field(default_factory=dict)  # titles and descriptions that a KB may have too
    rival_extra: dict[str, str] = field(default_factory=dict)  # their other fields
    needs_rivals: bool = False  # it only makes sense if the KB has them, and the entity
    types: dict[int, str] = field(default_factory=dict)  # of the identities whose type is not the scene's
    opening: str = ""  # the sentence that introduces the entity where the KB lacks it


@dataclass
class World:
    """A KB, and a labelled stream."""

    entities: list[Entity] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)


class Field(NamedTuple):
    """Ways to describe someone or something in one line of work, and what is said of them."""

    roles: list[str]
    deeds: list[str]


def _fields(table: str) -> list[Field]:
    return [Field(*(side.split("; ") for side in line.split(" | "))) for line in table.strip().splitlines()]


PEOPLE, FIRMS = map(_fields, Path(__file__).with_name("occupations.txt").read_text().split("\n\n"))
NEUTRAL = [
    "was mentioned in the report",
    "declined to comment",
    "was in the news again on Tuesday",
    "did not reply to our letter",
    "is named in the file",
    "came up at the meeting",
    "was not available",
    "appears on the second page",
    "made a statement",
    "was contacted last week",
    "is expected in the spring",
    "agreed",
]
# They fit anybody, or are about something else, and so must not count against a name.
ASIDES = [
    "a keen walker",
    "a long-time client",
    "a familiar name in the region",
    "a defendant in the case",
    "a party to the deal",
    "a spokesman said",
    "a source told us",
    "an early favourite",
    "a frequent target of criticism",
    "a newcomer to the list",
]


def made_up(draw: Random) -> str:
    """Make a word that could be a surname, a place or a brand."""
    onset, coda, ending = (draw.choice(part.split()) for part in (_ONSETS, _CODAS, _ENDINGS))
    middle = draw.choice(["", "", draw.choice("aeio") + draw.choice("lrnmv")])
    return f"{onset}{draw.choice('aeiou')}{coda}{middle}{ending}".title()


def a(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def said(draw: Random, mention: str, deeds: list[str]) -> str:
    """Make a sentence on the mention: of its line of work, or one that fits anything."""
    opening = draw.choice(["", "", "", "On Monday ", "Last year ", "We hear that ", "According to a local paper, "])
    return f"{opening}{mention} {draw.choice(deeds if draw.random() < 0.55 else NEUTRAL)}."
