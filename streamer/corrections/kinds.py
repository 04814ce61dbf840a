"""The corrections that a person can make. Their fields are the bodies of `POST /api/corrections`."""

from itertools import chain, pairwise
from typing import Annotated, Any, Literal
from unicodedata import category

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from streamer.corrections.answers import answer
from streamer.corrections.candidates import alternatives, are_apart
from streamer.corrections.marks import in_the_way, mark, trimmed
from streamer.corrections.session import CorrectionSession
from streamer.corrections.undo import undo
from streamer.errors import InputError
from streamer.records import NEW_PREFIX, Text, is_new
from streamer.store.database import AMONG, as_list
from streamer.store.lessons import mentions_within

LARGEST = 2**63 - 1  # that SQLite holds
MAX_TITLE = 300
Number = Annotated[int, Field(ge=1, le=LARGEST)]
Count = Annotated[int, Field(ge=0, le=LARGEST)]
_MAX_MARKED = 300  # characters; a selection that slipped would replace a page of mentions
_MAX_PASSAGE = 2_000
_MAX_TYPE = 60
_MOST_AFTER_NO = 0.98  # low enough to keep a mention in the review queue
_SAMPLE = 50


def _tidy_type(name: str) -> str:
    if not (name := " ".join(name.split())) or len(name) > _MAX_TYPE or any(category(char) == "Cc" for char in name):
        raise ValueError(f"a type has 1 to {_MAX_TYPE} printable characters")
    return name


TypeName = Annotated[Text, AfterValidator(_tidy_type)]


class _Correction(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def apply(self, session: CorrectionSession) -> None:
        raise NotImplementedError


class _OfMentions(_Correction):
    mention_ids: list[Number] = []
    alike: bool = Field(False, description="Also every other mention of the same name in the same entity.")

    def chosen(self, session: CorrectionSession) -> dict[str | None, list[int]]:
        """Return the mentions that the correction concerns, grouped by their entities."""
        held = session.holders(self.mention_ids)
        if not self.alike:
            return held
        query = f"""SELECT id FROM mentions WHERE entity IS ?
                    AND (key, synonym) IN (SELECT key, synonym FROM mentions WHERE id {AMONG})"""
        return {entity_id: session.db.column(query, entity_id, as_list(own)) for entity_id, own in held.items()}

    def chosen_or_all(self, session: CorrectionSession, entity: str | None) -> dict[str | None, list[int]]:
        if (entity is None) == (not self.mention_ids):
            raise InputError(f"{session.kind} takes either an entity or some mentions")
        if entity is None:
            return self.chosen(session)
        entity_id = session.entity(entity)
        return {entity_id: session.ledger.mentions_of(entity_id)}


class Merge(_Correction):
    """Give every mention of a new entity to another entity. Into a background entity, it is logged as a fold."""

    kind: Literal["merge", "fold"] = "merge"
    source: Text
    target: Text

    def apply(self, session: CorrectionSession) -> None:
        source, target = session.entity(self.source), session.entity(self.target)
        if source == target:
            raise InputError(f"{source} cannot be merged into itself")
        if not is_new(source):
            advice = f"merge {target} into it" if is_new(target) else f"give {target} `replaces` in `streamer kb add`"
            raise InputError(f"{source} is a background entity, which keeps its id; {advice} instead")
        session.concerns(source, target, "merge" if is_new(target) else "fold")
        session.place(session.ledger.mentions_of(source), target)


class Split(_OfMentions):
    """Part some mentions from the rest of their entity. A background entity keeps its id; else the larger part does.

    A title that a person gave stays with the rest.
    """

    kind: Literal["split"] = "split"
    entity: Text
    spellings: list[Text] = Field([], description="Every mention that is written so.")

    def apply(self, session: CorrectionSession) -> None:
        source = session.entity(self.entity)
        part = self._part(session, source)
        if not is_new(source):
            target = session.issue()
            session.concerns(source, target)
            session.place(part, target, confidence=_outside_kb(session, target, part), vouched=False)
            return
        if not (rest := sorted(set(session.ledger.mentions_of(source)).difference(part))):
            raise InputError(f"those are all the mentions of {source}, so there is nothing to split them from")
        leaving, staying = sorted((part, rest), key=len)
        target = session.issue()
        session.concerns(source, target)
        session.place(leaving, target)
        session.place(staying, source, overruled=[target])
        session.row.set_count(len(leaving))
        if leaving is rest:
            session.hand_on_title(source, target)

    def _part(self, session: CorrectionSession, source: str) -> list[int]:
        held = self.chosen(session)
        part = set(held.pop(source, ()))
        for strangers in held.values():
            raise InputError(f"mention {strangers[0]} is not a mention of {source}")
        for number, text in enumerate(self.spellings, 1):
            if not (spelt := session.db.column("SELECT id FROM mentions WHERE entity = ? AND text = ?", source, text)):
                # The message is stored, so it must not repeat what may be a document's words.
                raise InputError(f"no mention of {source} is written as spelling number {number}")
            part.update(spelt)
        if not part:
            raise InputError("name the mentions or the spellings to split off")
        return sorted(part)


class Relink(_OfMentions):
    """Give mentions to an entity."""

    kind: Literal["relink"] = "relink"
    target: Text = Field(description=f"An entity's id, or `{NEW_PREFIX}` for an entity of their own.")

    def apply(self, session: CorrectionSession) -> None:
        if not (held := self.chosen(session)):
            raise InputError("name the mentions to relink")
        target = session.issue() if self.target == NEW_PREFIX else session.entity(self.target)
        session.concerns(next(iter(held)), target)
        session.place(list(chain.from_iterable(held.values())), target)


class Reject(_OfMentions):
    """Say that a new entity, or some mentions, name no entity."""

    kind: Literal["reject"] = "reject"
    entity: Text | None = None

    def apply(self, session: CorrectionSession) -> None:
        held = self.chosen_or_all(session, self.entity)
        if self.entity and not is_new(self.entity):
            raise InputError(f"{self.entity} is a background entity; reject its mentions, or use `streamer kb remove`")
        session.concerns(next(iter(held)), None)
        session.place(list(chain.from_iterable(held.values())), None)


class Confirm(_OfMentions):
    """Vouch for an entity with all its mentions, or for some mentions."""

    kind: Literal["confirm"] = "confirm"
    entity: Text | None = None

    def apply(self, session: CorrectionSession) -> None:
        for entity_id, mention_ids in self.chosen_or_all(session, self.entity).items():
            if not mention_ids:
                raise InputError(f"{entity_id} has no mentions to confirm")
            session.concerns(entity_id, entity_id)
            session.place(mention_ids, entity_id)
            if self.entity and entity_id:
                session.vouch(entity_id)


class Separate(_Correction):
    """Say that a new entity is not the same as another entity."""

    kind: Literal["separate"] = "separate"
    source: Text
    target: Text

    def apply(self, session: CorrectionSession) -> None:
        source, target = sorted(
            (session.entity(self.source), session.entity(self.target)), key=lambda entity_id: not is_new(entity_id)
        )
        if source == target or not is_new(source):
            raise InputError("separate takes two different entities, of which at least one is new")
        session.concerns(source, target)
        for one, other in ((source, target), (target, source)):
            if is_new(one):
                own = session.ledger.mentions_of(one)
                query = "SELECT min(iif(pinned, confidence, 0)), min(vouched) FROM mentions WHERE entity = ?"
                decided, vouched = session.db.rows(query, one)[0]
                session.place(own, one, [other], max(decided, _outside_kb(session, one, own)), vouched=bool(vouched))


class Rename(_Correction):
    """Give an entity the title under which it is shown and exported."""

    kind: Literal["rename"] = "rename"
    entity: Text
    title: Text = Field(max_length=MAX_TITLE)

    def apply(self, session: CorrectionSession) -> None:
        session.rename(session.entity(self.entity), self.title)


class Mark(_Correction):
    """Make a span of a document a mention: one that was missed, or one with other edges or another type.

    It replaces the mention that has this very span, or else all that it overlaps.
    """

    kind: Literal["mark"] = "mark"
    doc_id: Text
    start: Count = Field(description="In code points.")
    end: Count = Field(description="Exclusive.")
    type: TypeName | None = Field(
        None, description="Any name, also a new one. Without it, that of the longest mention that is replaced."
    )
    target: Text | None = Field(
        None, description=f"An entity's id, or `{NEW_PREFIX}` for one of its own. Without it, the linker decides."
    )

    def apply(self, session: CorrectionSession) -> None:
        document, text = session.document(self.doc_id)
        start, end = trimmed(text, self.start, self.end)
        old = in_the_way(session.db, document, start, end)
        _check_length(session, document, start, end)
        types = [self.type, *(row["type"] for row in old)]
        target = self.target if self.target is None or self.target == NEW_PREFIX else session.entity(self.target)
        mark(session, document, start, end, next(filter(None, types), None), target)


class Answer(_Correction):
    """Say that these spans, perhaps none, are all the mentions of a type in a passage.

    Each span is marked, and the passage's other mentions of the type go. `learn` can train on the answers.
    """

    kind: Literal["answer"] = "answer"
    doc_id: Text
    start: Count = Field(description="Of the passage, in code points.")
    end: Count = Field(description="Exclusive.")
    type: TypeName
    spans: list[tuple[Count, Count]] = Field(description="The start and end of each mention, in the document.")

    def apply(self, session: CorrectionSession) -> None:
        document, text = session.document(self.doc_id)
        start, end = trimmed(text, self.start, self.end)
        if end - start > _MAX_PASSAGE:
            raise InputError(f"a passage may have {_MAX_PASSAGE:,} characters, and {start}..{end} has {end - start:,}")
        spans = sorted({trimmed(text, *span) for span in self.spans})
        for left, right in spans:
            if left < start or right > end:
                raise InputError(
                    f"the span {left}..{right} is not within the passage {start}..{end}; "
                    "count both from the document's start"
                )
            _check_length(session, document, left, right)
        for one, other in pairwise(spans):
            if other[0] < one[1]:
                raise InputError(f"the spans {one[0]}..{one[1]} and {other[0]}..{other[1]} overlap; keep one")
        session.check_decisions(mentions_within(session.db, document, start, end))
        answer(session, document, (start, end), self.type, spans)


class Undo(_Correction):
    """Take back a correction, with what it has taught since."""

    kind: Literal["undo"] = "undo"
    correction: Number

    def apply(self, session: CorrectionSession) -> None:
        undo(session, self.correction)


Correction = Annotated[
    Merge | Split | Relink | Reject | Confirm | Separate | Rename | Mark | Answer | Undo, Field(discriminator="kind")
]
_READER: TypeAdapter[Correction] = TypeAdapter(Correction)


def read_correction(**fields: Any) -> Correction:
    """Validate the fields of a correction of any kind."""
    try:
        return _READER.validate_python(fields)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, fault['loc'][1:])) or 'kind'}: {fault['msg']}" for fault in error.errors())
        raise InputError("; ".join(problems)) from None


def _check_length(session: CorrectionSession, document: int, start: int, end: int) -> None:
    """Refuse a span that is too long to mark, unless it is a mention already."""
    old = in_the_way(session.db, document, start, end)
    if end - start > _MAX_MARKED and (start, end) not in [(row["start"], row["end"]) for row in old]:
        raise InputError(f"a mark may have {_MAX_MARKED} characters, and {start}..{end} has {end - start}")


def _outside_kb(session: CorrectionSession, entity_id: str, mention_ids: list[int]) -> float:
    """Return the confidence of mentions after a "no". That rules out one candidate, so the next one limits it."""
    probabilities = alternatives(session.db, mention_ids[:_SAMPLE]).items()
    rival = next(
        (p for other, p in probabilities if other != entity_id and not are_apart(session.db, entity_id, other)), 0
    )
    return round(min(1 - rival, _MOST_AFTER_NO), 4)
