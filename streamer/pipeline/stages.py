"""The work on a batch that needs no workspace, and so can be done ahead by any number of encoders."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path

from streamer.detection.custom import CustomDetector
from streamer.detection.finder import MentionFinder
from streamer.detection.kb_names import KbNames, NameChanges
from streamer.detection.tagger import Tagger
from streamer.kb.entry import embed_entities
from streamer.kb.indexing import Embedded
from streamer.kb.snapshot import Snapshot
from streamer.linking.analyser import Analyser
from streamer.linking.chains import CandidateBatch
from streamer.linking.overlay import Overlay
from streamer.linking.ranker import Ranker, rank_ahead
from streamer.models.embedder import Embedder
from streamer.models.network import Hardware, Model
from streamer.progress import Stopwatch
from streamer.records import Entity
from streamer.settings import Settings
from streamer.workspace.batch_state import BatchState, ModelKeys


class Encoder:
    """The first stage: it detects mentions, encodes them, and finds and ranks their background candidates.

    `fetch` returns this node's folder for a key of the cache.
    """

    def __init__(self, hardware: Hardware, fetch: Callable[[str], Path]) -> None:
        self._hardware = hardware
        self._fetch = fetch
        self._embedder = lru_cache(1)(lambda key: Embedder(Model.load(fetch(key), hardware)))
        self._tagger = lru_cache(1)(lambda key: Tagger(Model.load(fetch(key), hardware)))
        self._analyser = lru_cache(1)(self._load_analyser)
        self._overlay = lru_cache(1)(Overlay.of)
        self._names = lru_cache(1)(lambda key, changes: KbNames.load(fetch(key), changes))
        self._custom = cache(CustomDetector.load)

    def embed(self, encoder: str, entities: Sequence[Entity]) -> Embedded:
        """Embed one part of a KB that is being indexed."""
        return embed_entities(entities, partial(self._embedder(encoder).embed, together=True))

    def load(self, settings: Settings, model_keys: ModelKeys) -> None:
        """Load these models now, so that no batch has to wait for them."""
        self._analyser(settings, model_keys.encoder, model_keys.snapshot)
        if model_keys.tagger:
            self._tagger(model_keys.tagger)

    def encode(self, state: BatchState, ranker: Ranker) -> BatchState:
        """Add the chains of the batch's new and changed documents, with their background candidates."""
        timed, settings, model_keys = Stopwatch(), state.setup.settings, state.model_keys
        documents = [document for document in state.batch.latest() if document.id not in state.unchanged]
        if not documents:
            return state
        if state.batch.detect:
            documents = [document.model_copy(update={"mentions": None}) for document in documents]
        finder = self._finder(state) if any(map(state.batch.is_tagged, documents)) else None
        analyser = self._analyser(settings, model_keys.encoder, model_keys.snapshot)
        analyses = analyser.analyse(documents, finder, timed)
        if settings.decision != "logistic":
            with timed("search"):
                overlay = self._overlay(analyser.snapshot, settings, ranker.overlay)
                analyses = rank_ahead(analyses, overlay, ranker.linker)
        return state.after(
            timed,
            candidates=CandidateBatch(analyses, (), {}),
            ranked_under=ranker.overlay.digest,
            runtime=self._embedder(model_keys.encoder).model.runtime,
            name_changes=NameChanges(),
        )

    def _load_analyser(self, settings: Settings, encoder: str, snapshot: str) -> Analyser:
        return Analyser(settings, self._embedder(encoder), Snapshot(self._fetch(snapshot), gpu=self._hardware.gpu))

    def _finder(self, state: BatchState) -> MentionFinder:
        keys = state.model_keys
        tagger, names = partial(self._tagger, keys.tagger), partial(self._names, keys.names, state.name_changes)
        return MentionFinder.load(state.setup.settings, tagger, names, self._custom)
