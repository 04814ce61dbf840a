"""Finds what a workspace needs from the cache, and makes whatever is missing there."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path

from streamer.detection.custom import CustomDetector
from streamer.detection.finder import MentionFinder
from streamer.detection.kb_names import KbNames, NameChanges
from streamer.detection.tagger import Tagger
from streamer.kb.entry import embed_entities
from streamer.kb.indexing import Embedded, EmbedParts, index_kb
from streamer.kb.name_trie import index_names
from streamer.kb.snapshot import Snapshot
from streamer.linking.linker import Linker, LinkerContext, default_linker, stored_linker
from streamer.linking.overlay import Overlay
from streamer.models.embedder import Embedder
from streamer.models.network import Hardware, Model
from streamer.models.prepare import prepare
from streamer.progress import Progress, silent
from streamer.records import Entity
from streamer.settings import Device
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.versions import Setup, version_body
from streamer.workspace.name_changes import names_version, read_name_changes
from streamer.workspace.overlays import read_overlay


class Loader:
    """Loads a workspace's models and KB when they are first asked for. Without `hardware`, they use all cores.

    `encoder_folder`, `embedder` and `snapshot` follow the version of the encoder that is in use.
    """

    def __init__(
        self, folder: Folder, database: Database, progress: Progress = silent, hardware: Hardware | None = None
    ) -> None:
        self._folder = folder
        self._db = database
        self._progress = progress
        self._hardware = hardware
        self.tagger = lru_cache(1)(lambda setup: Tagger(self._load(self.tagger_folder(setup))))
        self._custom = cache(CustomDetector.load)
        self._names = lru_cache(1)(lambda changes: KbNames.load(self.names_folder, changes))
        self._changes = lru_cache(1)(lambda setup, _: read_name_changes(database, setup, lambda: self.snapshot))
        # Two of each: the encoder in use, and the one that is about to be.
        self.prepared_encoder = lru_cache(2)(self._prepare_encoder)
        self.embedder_of = lru_cache(2)(lambda prepared: Embedder(self._load(prepared)))
        self.snapshot_of = lru_cache(1)(lambda prepared: Snapshot(self.snapshot_folder(encoder=prepared)))

    def finder(self, setup: Setup) -> MentionFinder:
        """Return the detectors that `setup` names, with the KB's names as they are now."""
        tagger = partial(self.tagger, setup)
        return MentionFinder.load(setup.settings, tagger, lambda: self._names(self.name_changes(setup)), self._custom)

    def name_changes(self, setup: Setup) -> NameChanges:
        return self._changes(setup, names_version(self._db))

    @cached_property
    def names_folder(self) -> Path:
        return index_names(self._folder.kb, self._db.meta.snapshot_kb, self._progress)

    @property
    def encoder_folder(self) -> Path:
        return self.prepared_encoder(self._db.meta.encoder_version)

    def tagger_name(self, version: int) -> str:
        """Return the hub name or the folder by which `locate` finds this version."""
        return self._pinned(str(version_body(self._db, "tagger", version)["model"] or self._folder.tagger(version)))

    def tagger_folder(self, setup: Setup) -> Path:
        return prepare(self.tagger_name(setup.tagger), "tagger", setup.settings.runtime)

    def snapshot_folder(self, embed_parts: EmbedParts | None = None, encoder: Path | None = None) -> Path:
        """Return the folder of the KB's snapshot under a prepared `encoder`, or under the one in use.

        A missing one is built with `embed_parts`, or in this process.
        """
        encoder = encoder or self.encoder_folder
        embed_parts = embed_parts or partial(self._embed_here, encoder)
        return index_kb(self._folder.kb, self._db.meta.snapshot_kb, encoder, embed_parts, self._progress)

    @property
    def snapshot(self) -> Snapshot:
        return self.snapshot_of(self.encoder_folder)

    @property
    def embedder(self) -> Embedder:
        return self.embedder_of(self.encoder_folder)

    def linker_context(self, setup: Setup) -> LinkerContext:
        return LinkerContext(setup.settings, calibrated_linker(self._db, setup), self.snapshot.lexicon)

    def overlay(self, setup: Setup) -> Overlay:
        """Load the background KB with its changes, and the aliases that the linker in `setup` has learnt."""
        return Overlay.of(self.snapshot, setup.settings, read_overlay(self._db, setup))

    def _prepare_encoder(self, version: int) -> Path:
        settings = Setup.read(self._db).settings
        if not version:
            return prepare(self._pinned(settings.encoder), "encoder", settings.runtime, expected=self._db.meta.encoder)
        expected = version_body(self._db, "encoder", version)["fingerprint"]
        return prepare(str(self._folder.encoder(version)), "encoder", settings.runtime, expected=expected)

    def _pinned(self, name: str) -> str:
        return self._db.meta.pinned_models.get(name, name)

    def _load(self, prepared: Path) -> Model:
        # Only ingestion and learning insist on a card: other commands may run on a machine without one.
        device: Device = "cpu" if Setup.read(self._db).settings.device == "cpu" else "auto"
        return Model.load(prepared, self._hardware or Hardware.here(device))

    def _embed_here(self, encoder: Path, parts: Iterable[Sequence[Entity]]) -> Iterator[Embedded]:
        return (embed_entities(part, partial(self.embedder_of(encoder).embed, together=True)) for part in parts)


def calibrated_linker(database: Database, setup: Setup) -> Linker:
    """Load the linker in `setup`, calibrated to its encoder if it was fitted with another."""
    fitted_with = version_body(database, "linker", setup.linker).get("encoder", 0)
    shift = encoder_shift(database, setup.encoder) - encoder_shift(database, fitted_with)
    return read_linker(database, setup.linker).shifted(shift)


def encoder_shift(database: Database, version: int) -> float:
    """Return the log odds that calibrate a linker which was made for version 0 of the encoder to this version."""
    return float(version_body(database, "encoder", version)["shift"]) if version else 0.0


def read_linker(database: Database, version: int) -> Linker:
    fitted = version_body(database, "linker", version)["linker"]
    return stored_linker(fitted) if fitted else default_linker()
