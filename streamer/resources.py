"""Finds what a workspace needs from the cache, and makes whatever is missing there."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from streamer.kb.entry import Entry, embed_entities
from streamer.kb.indexing import Embedded, EmbedParts, index_kb
from streamer.kb.snapshot import Snapshot
from streamer.linking.learnt import Spelling
from streamer.linking.linker import Linker, Rules, default_linker
from streamer.linking.overlay import Overlay
from streamer.models.embedder import Embedder
from streamer.models.network import Hardware, Model
from streamer.models.prepare import prepare
from streamer.models.tagger import Tagger
from streamer.progress import Progress, silent
from streamer.records import Entity
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.versions import Setup, version_body


class Resources:
    """Nothing is loaded until it is asked for. Without `hardware`, models use all that this machine has."""

    def __init__(
        self, folder: Folder, database: Database, progress: Progress = silent, hardware: Hardware | None = None
    ) -> None:
        self._folder = folder
        self._db = database
        self._progress = progress
        self._hardware = hardware
        self.tagger = lru_cache(1)(lambda setup: Tagger(self._load(self.tagger_folder(setup))))

    @cached_property
    def encoder_folder(self) -> Path:
        settings = Setup.read(self._db).settings
        return prepare(settings.encoder, "encoder", settings.runtime, expected=self._db.get("encoder"))

    def tagger_name(self, version: int) -> str:
        """What transformers loads it by."""
        return str(version_body(self._db, "tagger", version)["model"] or self._folder.tagger(version))

    def tagger_folder(self, setup: Setup) -> Path:
        return prepare(self.tagger_name(setup.tagger), "tagger", setup.settings.runtime)

    def snapshot_folder(self, embed_parts: EmbedParts | None = None) -> Path:
        """Index the KB unless the cache has it: with `embed_parts`, or else in this process."""
        digest = self._db.get("snapshot_kb")
        return index_kb(self._folder.kb, digest, self.encoder_folder, embed_parts or self._embed_here, self._progress)

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.snapshot_folder())

    @cached_property
    def embedder(self) -> Embedder:
        return Embedder(self._load(self.encoder_folder))

    def rules(self, setup: Setup) -> Rules:
        return Rules(setup.settings, read_linker(self._db, setup.linker), self.snapshot.lexicon)

    def overlay(self, setup: Setup) -> Overlay:
        added, retired = [], {}
        for entity_id, entity, replaced_by, blob in self._db.rows("SELECT * FROM kb_changes ORDER BY id"):
            if entity is None:
                retired[entity_id] = replaced_by
            else:
                vectors = np.frombuffer(blob, np.int8).reshape(-1, self.snapshot.dimension)
                added.append(Entry(Entity.model_validate_json(entity), vectors[1:], vectors[0]))
        learnt = self._db.rows(
            """SELECT entity, text, count(*), min(vector) FROM learnt WHERE linker = ? AND ?
               GROUP BY entity, text ORDER BY entity, text""",
            setup.linker,
            setup.settings.learn_spellings,
        )
        spellings = [Spelling(entity, text, n, np.frombuffer(blob, np.int8)) for entity, text, n, blob in learnt]
        return Overlay(self.snapshot, setup.settings, added, retired, spellings)

    def _load(self, prepared: Path) -> Model:
        return Model.load(prepared, self._hardware or Hardware.here())

    def _embed_here(self, parts: Iterable[Sequence[Entity]]) -> Iterator[Embedded]:
        return (embed_entities(part, partial(self.embedder.embed, together=True)) for part in parts)


def read_linker(database: Database, version: int) -> Linker:
    fitted = version_body(database, "linker", version)["linker"]
    return Linker.model_validate(fitted) if fitted else default_linker()
