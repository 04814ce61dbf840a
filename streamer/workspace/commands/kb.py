"""The commands that change the background KB, and move the stored mentions that this concerns."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict

from streamer.errors import InputError, StaleRevision
from streamer.files.cache import digest
from streamer.kb.entry import Entry
from streamer.kb.table import KbTable
from streamer.newkb.core import NewKb
from streamer.records import Entity, is_new
from streamer.store.database import Database
from streamer.store.kb_changes import mark_indexed, read_all_kb_changes, save_kb_changes
from streamer.store.ledger import Author, last_seq, resolve
from streamer.workspace.commands.base import STEP_BATCHES, Command, Rest, WriterContext
from streamer.workspace.commands.kb_effects import KbEffects, Mentions

Stage = Literal["orphans", "twins", "namesakes", "disowned"]

_TASKS: dict[Stage, str] = {
    "orphans": "Relinking the documents of removed entities",
    "twins": "Checking similar new entities",
    "namesakes": "Relinking the documents with added names",
    "disowned": "Relinking the documents with dropped names",
}
_NAMED = 3  # ids in a summary


class Encoded(BaseModel):
    """Vectors that a sender made, so that the writer need not: for each entity its own, and then each name's."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    encoder: str  # its key in the cache
    vectors: list[bytes]


class Indexed(BaseModel):
    """Names a snapshot that a sender built in the cache, of the KB as its command will leave it."""

    changes: str  # the digest of all the differences from the first KB
    after: int | None  # the last KB command that it includes


class ChangeKb(Command):
    """Adds or updates `entities` and removes `removed`. `release` is the digest of the KB that this makes it.

    The change goes into the overlay, or with `indexed` that snapshot takes the place of the old one and its overlay.
    """

    kind: ClassVar[str] = "change-kb"
    entities: list[Entity]
    removed: list[str]
    release: str | None = None
    encoded: Encoded | None = None
    indexed: Indexed | None = None

    def summary(self) -> str:
        if self.release:
            return "kb sync"
        ids = [entity.id for entity in self.entities] or self.removed
        more = f" and {len(ids) - _NAMED:,} more" * (len(ids) > _NAMED)
        return f"kb {'add' if self.entities else 'remove'} {' '.join(ids[:_NAMED])}{more}"

    def request(self) -> str:
        """Return a hash of what was asked for, which is the same when the user runs the command again."""
        return self.release or digest([entity.model_dump(mode="json") for entity in self.entities], self.removed)

    def differences(self, earlier: Mapping[str, Entity | None]) -> tuple[list[Entity], dict[str, str | None]]:
        """Return the entities to store, and the ids to retire with their successors, given the `earlier` changes."""
        # What an earlier command stored just so is left out, so that running that command again changes nothing.
        stored = {entity_id: vars(entity) for entity_id, entity in earlier.items() if entity}
        retired: dict[str, str | None] = dict.fromkeys(self.removed)
        entities = [
            entity
            for entity in self.entities
            if stored.get(entity.id) != vars(entity) or any(old in retired for old in entity.replaces)
        ]
        return entities, retired | {old: entity.id for entity in entities for old in entity.replaces}

    def apply(self, context: WriterContext, author: Author) -> dict[str, Any] | Rest:
        self._check(context.db, context.newkb)
        start = last_seq(context.db)
        earlier = read_all_kb_changes(context.db)
        entities, retired = self.differences(earlier)
        disowned = _effects(context, author).linked_by_dropped_names(entities)
        if self.indexed:
            heirs = KbTable.open(context.loader.kb.table).heirs()
            save_kb_changes(context.db, retired, ((entity, b"") for entity in entities))
            mark_indexed(context.db, self.indexed.changes)
            # An id that the old snapshot redirects goes on resolving, also if its heir no longer lists it.
            changed = {*earlier, *retired, *(entity.id for entity in entities)}
            kept = {old: heir for old, heir in heirs.items() if heir in changed and old not in changed}
            save_kb_changes(context.db, kept, ())
            context.reload()
        else:
            vectors = dict(zip((entity.id for entity in self.entities), self._vectors(context), strict=True))
            save_kb_changes(context.db, retired, ((entity, vectors[entity.id]) for entity in entities))
            context.reload_overlay()
        context.db.meta.kb_command = author.command
        if self.release:
            context.db.meta.kb = self.release
        effects = _effects(context, author)
        effects.update_rows(entities)
        removed = effects.retire(retired)
        orphans = effects.orphans(removed)
        rest = FollowKbChange(
            request=self.request(),
            added=[entity.id for entity in entities],
            removed=removed,
            disowned=disowned,
            mentions=orphans,
            total=len(set(orphans.values())),
            moved=_moved_since(context.db, start),
        )
        return rest.apply(context, author)

    def _check(self, database: Database, newkb: NewKb) -> None:
        if self.indexed and self.indexed.after != database.meta.kb_command:
            raise StaleRevision("another command changed the KB while this one's was being indexed")
        if strangers := [entity_id for entity_id in self.removed if not newkb.overlay.is_current(entity_id)]:
            raise InputError(f"not in the background KB, so nothing was removed: {', '.join(strangers[:10])}")
        for old in (old for entity in self.entities for old in entity.replaces if is_new(old)):
            if resolve(database, old) is None:
                raise InputError(f"an entity replaces {old}, which this workspace has never issued")

    def _vectors(self, context: WriterContext) -> Sequence[bytes]:
        if self.encoded and self.encoded.encoder == context.loader.encoder_folder.name:
            return self.encoded.vectors
        entries = Entry.encode(self.entities, context.loader.embedder.embed) if self.entities else []
        return [entry.stored_vectors for entry in entries]


class FollowKbChange(Command):
    """Moves the mentions that a stored KB change concerns, stage by stage and a few batches at a time.

    Batches and other commands may come between two steps, so each step goes by the KB and the mentions as they are.
    """

    kind: ClassVar[str] = "follow-kb-change"
    request: str
    added: list[str]
    removed: list[str]
    disowned: Mentions
    stage: Stage = "orphans"
    mentions: Mentions  # what is left of this stage
    twins: Sequence[str] = ()
    total: int = 0  # documents or twins in this stage
    moved: int = 0
    held: Sequence[tuple[str, str]] = ()

    def apply(self, context: WriterContext, author: Author) -> dict[str, Any] | Rest:
        start, relinker, settings = last_seq(context.db), context.relinker(), context.setup.settings
        effects = KbEffects(context.db, context.ledger, context.newkb, relinker, author)
        rest, size = self.model_copy(), STEP_BATCHES * settings.batch_size
        documents = set(sorted(set(self.mentions.values()))[:size])
        effects.relink({mention: document for mention, document in self.mentions.items() if document in documents})
        rest.mentions = {mention: document for mention, document in self.mentions.items() if document not in documents}
        if self.twins:
            twins = effects.near_indexed(self.twins[:size], self.added, context.loader.embedder.embed_names)
            effects.fold(twins, self.added)
            rest.twins = self.twins[size:]
        if self.stage == "orphans" and not rest.mentions:
            effects.mark_removed(self.removed)
        later = get_args(Stage)[get_args(Stage).index(self.stage) + 1 :] if settings.repair else ()
        for stage in later:
            if not rest._left():
                rest._begin(stage, effects)
        rest.moved += _moved_since(context.db, start)
        rest.held = sorted({*self.held, *relinker.held})
        if left := rest._left():
            return Rest(rest, _TASKS[rest.stage], rest.total - left, rest.total)
        return {"moved": rest.moved, "held": [list(pair) for pair in rest.held]}

    def _begin(self, stage: Stage, effects: KbEffects) -> None:
        self.stage = stage
        if stage == "twins":
            self.twins = effects.twins(self.added)
        else:
            self.mentions = effects.namesakes(self.added) if stage == "namesakes" else self.disowned
        self.total = self._left()

    def _left(self) -> int:
        return len(self.twins) + len(set(self.mentions.values()))


def _effects(context: WriterContext, author: Author) -> KbEffects:
    return KbEffects(context.db, context.ledger, context.newkb, context.relinker(), author)


def _moved_since(database: Database, seq: int) -> int:
    query = "SELECT coalesce(sum(json_array_length(mention_ids)), 0) FROM changes WHERE seq > ?"
    return int(database.value(query, seq))
