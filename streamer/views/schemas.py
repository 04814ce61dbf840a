"""The records that the views return. Their names and fields are the schemas of the HTTP API, so they are public."""

from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field, computed_field

from streamer.corrections.kinds import Correction
from streamer.files.cache import digest

Item = TypeVar("Item")


class Seen(BaseModel):
    """A response that says how recent it is."""

    seq: int = Field(description="The last change that this answer includes. Send it with a correction, as `seen`.")


class Page(Seen, Generic[Item]):
    """One page of a list."""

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
    renamed: bool = Field(False, description="A person gave it its title.")
    first_seen: str | None = Field(None, description="The day of the earliest document that mentions it.")
    last_seen: str | None = None
    extra: dict[str, Any] = Field({}, description="The other columns that its KB has for it.")


class Candidate(BaseModel):
    """An entity that some mentions may name instead of their own."""

    entity: Card
    chance: float | None = Field(description="The linker's probability; null if it never compared the two.")


class Spelling(BaseModel):
    """One way in which an entity's mentions are written."""

    text: str
    mentions: int


class EntityView(Seen, Card):
    """An entity with its spellings and the entities that it may be confused with."""

    redirects: list[str] = Field(description="The ids that led here, beginning with the one asked for.")
    spellings: list[Spelling]
    neighbours: list[Candidate]


class Span(BaseModel):
    """A mention with its entity. Offsets count code points."""

    mention_id: int | None = None
    start: int
    end: int
    text: str
    type: str | None
    entity_id: str | None
    confidence: float
    correction: int | None = Field(None, description="The correction by which a person decided it, if any.")
    page: int | None = Field(None, description="Its page, in a document that has pages.")


class Snippet(Span):
    """A mention with the text around it."""

    doc_id: str
    time: str | None = None
    before: str
    after: str


class Explanation(BaseModel):
    """In sentences, what spoke for and against the entity `about`: the chosen one, or else the nearest miss."""

    about: str | None
    agreed: list[str]
    conflicts: list[str]
    runner_up: str = Field(description="Why not the next best; empty if there was none to speak of.")


class Explained(Span):
    """A mention with the reasons for its entity.

    `outcome`, `candidates`, `signals` and `explanation` are of the linker's decision, whatever has happened since.
    """

    name: str = Field(description="The fullest name that the text gives it.")
    first_entity_id: str | None
    outcome: Literal["kb", "new", "nil", "none"]
    candidates: list[tuple[str, float]]
    signals: dict[str, float]
    found_by: str | None = Field(
        None, description="The detector that found it, or `person`; null if it came with its document."
    )
    alike: int = Field(1, description="How many mentions a correction with `alike` would change, this one included.")
    explanation: Explanation


class Linked(Seen):
    """A text with its linked mentions."""

    text: str
    mentions: list[Explained]
    entities: dict[str, Card] = Field(description="The entities that the mentions and their candidates name, by id.")


class DocumentView(Linked):
    """A stored document with one page of its mentions."""

    id: str
    time: str | None
    batch: int
    extra: dict[str, Any] = Field({}, description="The other fields that came with it.")
    next: int | None = Field(description="The `cursor` for more of its mentions.")


class DocumentLine(BaseModel):
    """A document as a list shows it."""

    id: str
    time: str | None
    batch: int
    opening: str
    passage: list[str] = Field([], description="The text that a search matched. Every second piece is a match.")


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
    """The response to a correction."""

    left: int = Field(description="How many mentions with the same names stayed in the entity that these left.")
    mention_id: int | None = Field(None, description="Of a mark: the mention that it made.")


class MarkedSpan(BaseModel):
    """A span that a person marked. Offsets count code points, in the document as it is now."""

    doc_id: str
    start: int
    end: int
    text: str
    type: str | None
    replaced: list[tuple[str, str | None]] = Field(description="The text and type of each mention that it replaced.")


class Passage(BaseModel):
    """A passage with all its mentions of a type, as guessed or as answered. All offsets count in the document."""

    doc_id: str
    start: int
    end: int
    text: str
    type: str
    spans: list[tuple[int, int]] = Field(description="The start and end of each mention.")

    @computed_field(description="The same for passages with the same text. `skip` takes it.")  # type: ignore[prop-decorator]
    @property
    def id(self) -> str:
        return passage_id(self.text)


def passage_id(text: str) -> str:
    return digest(text)[:12]


class Logged(Done):
    """A correction as the log shows it."""

    title: str | None
    undone_by: int | None
    entities: dict[str, Card]
    spellings: list[str] = Field([], description="How its mentions are written, the commonest first.")
    several_sources: bool = Field(False, description="Its mentions came from other entities than `source` too.")
    former_title: str | None = Field(None, description="Of a rename: the title until then, if that is known.")
    marked: MarkedSpan | None = Field(None, description="Of a mark: its span, while the document has it.")
    answered: Passage | None = Field(None, description="Of an answer: its passage, while the document has it.")
    undoes: "Logged | None" = Field(None, description="Of an undo: the correction that it took back.")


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
    spellings: list[str] = Field([], description="How the mentions that it moved are written, the commonest first.")
    logged: Logged | None = Field(None, description="The correction that made it, if one did.")


class Side(BaseModel):
    """One of the two things that a question compares: an entity, or its mentions of one name."""

    name: str
    entity: Card
    mentions: int
    examples: list[Snippet]


class Option(Candidate):
    """A further answer to a question, with the correction that gives it."""

    correction: Correction


class Question(BaseModel):
    """A question of the review queue. To answer it, post one of its corrections."""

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
