"""What the views return. These are the schemas of the HTTP API."""

from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from streamer.curation.corrections import Correction

Item = TypeVar("Item")


class Seen(BaseModel):
    seq: int = Field(description="The last change that this answer includes. Send it with a correction, as `seen`.")


class Page(Seen, Generic[Item]):
    items: list[Item]
    next: int | None = Field(description="The `cursor` of the next page; null on the last.")


class Card(BaseModel):
    """An entity of either KB."""

    id: str
    title: str
    source: Literal["kb", "new"]
    status: str
    description: str = ""
    aliases: list[str] = []
    type: str | None = None
    mentions: int = 0
    documents: int = 0
    vouched: bool = Field(False, description="A person has decided about it, so repair leaves it alone.")


class Candidate(BaseModel):
    entity: Card
    chance: float | None


class Spelling(BaseModel):
    text: str
    mentions: int


class EntityView(Seen, Card):
    redirects: list[str] = Field(description="The ids that led here, beginning with the one asked for.")
    spellings: list[Spelling]
    neighbours: list[Candidate]


class Span(BaseModel):
    """Offsets count code points."""

    mention_id: int | None = None
    start: int
    end: int
    text: str
    type: str | None
    entity_id: str | None
    confidence: float
    correction: int | None = Field(None, description="The one by which a person decided it.")


class Snippet(Span):
    doc_id: str
    before: str
    after: str


class Explained(Span):
    """`outcome`, `candidates` and `signals` are those of the linker's decision, whatever has happened since."""

    name: str = Field(description="The fullest name that the text gives it.")
    first_entity_id: str | None
    outcome: Literal["kb", "new", "nil", "none"]
    candidates: list[tuple[str, float]]
    signals: dict[str, float]


class Linked(Seen):
    text: str
    mentions: list[Explained]
    entities: dict[str, Card] = Field(description="Those that the mentions and their candidates name, by id.")


class DocumentView(Linked):
    id: str
    time: str | None
    batch: int
    next: int | None = Field(description="The `cursor` for more of its mentions.")


class DocumentLine(BaseModel):
    id: str
    time: str | None
    batch: int
    opening: str


class Event(BaseModel):
    """A step in an entity's history."""

    seq: int
    batch: int
    kind: str
    by: str
    time: str | None
    source: Card | None
    target: Card | None
    mentions: int
    correction: int | None
    undone_by: int | None


class Done(BaseModel):
    """A correction that was made."""

    id: int
    kind: str
    by: str
    time: str
    source: str | None
    target: str | None
    mentions: int


class Receipt(Seen, Done):
    left: int = Field(description="Mentions of the same names that stayed where these came from.")


class Logged(Done):
    title: str | None
    undone_by: int | None
    entities: dict[str, Card]


class Side(BaseModel):
    name: str
    entity: Card
    mentions: int
    examples: list[Snippet]


class Option(Candidate):
    correction: Correction


class Question(BaseModel):
    """To answer, post one of its corrections."""

    id: str
    kind: Literal["link", "same", "entity"] = Field(
        description="Is `subject` this background entity? Is it the same as this new one? Is it an entity at all?"
    )
    subject: Side
    other: Side | None
    linked: bool = Field(description="Whether the two are one now.")
    expected: float = Field(description="How many mentions the answer is expected to put right.")
    yes: Correction
    no: Correction
    reject: Correction
    options: list[Option] = Field(description="What else the subject might be.")
