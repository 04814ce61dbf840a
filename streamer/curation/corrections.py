"""The corrections that a person can make. Their fields are the bodies of `POST /api/corrections`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from streamer.curation.act import Act
from streamer.curation.candidates import alternatives, are_apart
from streamer.curation.undoing import undo
from streamer.errors import InputError
from streamer.records import NEW_PREFIX, Text, is_new
from streamer.store.database import AMONG, as_list
from streamer.store.ledger import VOUCHED

LARGEST = 2**63 - 1  # that SQLite holds
MAX_TITLE = 300
Number = Annotated[int, Field(ge=1, le=LARGEST)]
_UNVOUCHED = VOUCHED - 0.01
_SAMPLE = 50


class _Correction(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def carry_out(self, act: Act) -> None:
        raise NotImplementedError


class _OfMentions(_Correction):
    mention_ids: list[Number] = []
    alike: bool = Field(False, description="Also every other mention of the same name in the same entity.")

    def chosen(self, act: Act) -> dict[str | None, list[int]]:
        """The mentions by entity."""
        held = act.holders(self.mention_ids)
        if not self.alike:
            return held
        query = f"SELECT id FROM mentions WHERE entity IS ? AND key IN (SELECT key FROM mentions WHERE id {AMONG})"
        return {each: act.db.column(query, each, as_list(own)) for each, own in held.items()}

    def chosen_or_all(self, act: Act, entity: str | None) -> dict[str | None, list[int]]:
        if (entity is None) == (not self.mention_ids):
            raise InputError(f"{act.kind} takes either an entity or some mentions")
        if entity is None:
            return self.chosen(act)
        entity_id = act.entity(entity)
        return {entity_id: act.ledger.mentions_of(entity_id)}


class Merge(_Correction):
    """Give every mention of a new entity to another entity. Into a background entity, it is logged as a fold."""

    kind: Literal["merge", "fold"] = "merge"
    source: Text
    target: Text

    def carry_out(self, act: Act) -> None:
        source, target = act.entity(self.source), act.entity(self.target)
        if source == target:
            raise InputError(f"{source} cannot be merged into itself")
        if not is_new(source):
            advice = f"merge {target} into it" if is_new(target) else f"give {target} `replaces` in `streamer kb add`"
            raise InputError(f"{source} is a background entity, which keeps its id; {advice} instead")
        act.concerns(source, target, "merge" if is_new(target) else "fold")
        act.place(act.ledger.mentions_of(source), target)


class Split(_OfMentions):
    """Part some mentions from the rest of their entity. A background entity keeps its id; else the larger part does."""

    kind: Literal["split"] = "split"
    entity: Text
    spellings: list[Text] = Field([], description="Every mention that is written so.")

    def carry_out(self, act: Act) -> None:
        source = act.entity(self.entity)
        part = self._part(act, source)
        if not is_new(source):
            target = act.issue()
            act.concerns(source, target)
            act.place(part, target, confidence=_outside_kb(act, target, part))
            return
        if not (rest := sorted(set(act.ledger.mentions_of(source)).difference(part))):
            raise InputError(f"those are all the mentions of {source}, so there is nothing to split them from")
        leaving, staying = sorted((part, rest), key=len)
        target = act.issue()
        act.concerns(source, target)
        act.place(leaving, target)
        act.place(staying, source, overruled=[target])

    def _part(self, act: Act, source: str) -> list[int]:
        held = self.chosen(act)
        part = set(held.pop(source, ()))
        for strangers in held.values():
            raise InputError(f"mention {strangers[0]} is not a mention of {source}")
        for at, text in enumerate(self.spellings, 1):
            if not (spelt := act.db.column("SELECT id FROM mentions WHERE entity = ? AND text = ?", source, text)):
                # The message is stored, so it must not repeat what may be a document's words.
                raise InputError(f"no mention of {source} is written as spelling number {at}")
            part.update(spelt)
        if not part:
            raise InputError("name the mentions or the spellings to split off")
        return sorted(part)


class Relink(_OfMentions):
    """Give mentions to an entity."""

    kind: Literal["relink"] = "relink"
    target: Text = Field(description=f"An entity's id, or `{NEW_PREFIX}` for an entity of their own.")

    def carry_out(self, act: Act) -> None:
        if not (held := self.chosen(act)):
            raise InputError("name the mentions to relink")
        target = act.issue() if self.target == NEW_PREFIX else act.entity(self.target)
        act.concerns(next(iter(held)), target)
        act.place([each for own in held.values() for each in own], target)


class Reject(_OfMentions):
    """Say that a new entity, or some mentions, name no entity."""

    kind: Literal["reject"] = "reject"
    entity: Text | None = None

    def carry_out(self, act: Act) -> None:
        held = self.chosen_or_all(act, self.entity)
        if self.entity and not is_new(self.entity):
            raise InputError(f"{self.entity} is a background entity; reject its mentions, or use `streamer kb remove`")
        act.concerns(next(iter(held)), None)
        act.place([each for own in held.values() for each in own], None)


class Confirm(_OfMentions):
    """Vouch for an entity with all its mentions, or for some mentions."""

    kind: Literal["confirm"] = "confirm"
    entity: Text | None = None

    def carry_out(self, act: Act) -> None:
        for entity_id, mention_ids in self.chosen_or_all(act, self.entity).items():
            if not mention_ids:
                raise InputError(f"{entity_id} has no mentions to confirm")
            act.concerns(entity_id, entity_id)
            act.place(mention_ids, entity_id)
            if self.entity and entity_id:
                act.vouch(entity_id)


class Separate(_Correction):
    """Say that a new entity is not the same as another entity."""

    kind: Literal["separate"] = "separate"
    source: Text
    target: Text

    def carry_out(self, act: Act) -> None:
        source, target = sorted((act.entity(self.source), act.entity(self.target)), key=lambda each: not is_new(each))
        if source == target or not is_new(source):
            raise InputError("separate takes two different entities, of which at least one is new")
        act.concerns(source, target)
        for one, other in ((source, target), (target, source)):
            if is_new(one):
                own = act.ledger.mentions_of(one)
                vouched = act.db.value("SELECT min(iif(pinned, confidence, 0)) FROM mentions WHERE entity = ?", one)
                act.place(own, one, [other], max(vouched, _outside_kb(act, one, own)))


class Rename(_Correction):
    """Give an entity the title under which it is shown and exported."""

    kind: Literal["rename"] = "rename"
    entity: Text
    title: Text = Field(max_length=MAX_TITLE)

    def carry_out(self, act: Act) -> None:
        act.rename(act.entity(self.entity), self.title)


class Undo(_Correction):
    """Take back a correction, with what it has taught since."""

    kind: Literal["undo"] = "undo"
    correction: Number

    def carry_out(self, act: Act) -> None:
        undo(act, self.correction)


Correction = Annotated[
    Merge | Split | Relink | Reject | Confirm | Separate | Rename | Undo, Field(discriminator="kind")
]
_READER: TypeAdapter[Correction] = TypeAdapter(Correction)


def read_correction(**fields: Any) -> Correction:
    try:
        return _READER.validate_python(fields)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc'][1:])) or 'kind'}: {each['msg']}" for each in error.errors())
        raise InputError("; ".join(problems)) from None


def _outside_kb(act: Act, entity_id: str, mention_ids: list[int]) -> float:
    """A "no" rules out one candidate, so the mentions are only as sure as the next one is unlikely."""
    chances = alternatives(act.db, mention_ids[:_SAMPLE]).items()
    rival = next((p for each, p in chances if each != entity_id and not are_apart(act.db, entity_id, each)), 0)
    return round(min(1 - rival, _UNVOUCHED), 4)
