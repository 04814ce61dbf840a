"""The stages that need no workspace. Each takes a batch's state and returns it with its own results added."""

from collections.abc import Callable, Sequence
from dataclasses import replace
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
from streamer.linking.cluster import cluster
from streamer.linking.link import link
from streamer.linking.linker import LinkerContext
from streamer.linking.nil import predict_nil
from streamer.models.embedder import Embedder
from streamer.models.network import Hardware, Model
from streamer.progress import Stopwatch
from streamer.records import Entity
from streamer.settings import Settings
from streamer.store.kb_vectors import KbVectors
from streamer.workspace.batch_state import BatchState, ModelKeys


class Encoder:
    """The first stage: it detects mentions, encodes them and searches the KB snapshot.

    `fetch` returns this node's folder for a key of the cache.
    """

    def __init__(self, hardware: Hardware, fetch: Callable[[str], Path]) -> None:
        self._hardware = hardware
        self._fetch = fetch
        self._embedder = lru_cache(1)(lambda key: Embedder(Model.load(fetch(key), hardware)))
        self._tagger = lru_cache(1)(lambda key: Tagger(Model.load(fetch(key), hardware)))
        self._analyser = lru_cache(1)(self._load_analyser)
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

    def encode(self, state: BatchState) -> BatchState:
        """Add the chains of the batch's new and changed documents, with their candidates from the snapshot."""
        timed, settings, model_keys = Stopwatch(), state.setup.settings, state.model_keys
        documents = [document for document in state.batch.latest() if document.id not in state.unchanged]
        if not documents:
            return state
        if state.batch.detect:
            documents = [document.model_copy(update={"mentions": None}) for document in documents]
        finder = self._finder(state) if any(map(state.batch.is_tagged, documents)) else None
        analyses = self._analyser(settings, model_keys.encoder, model_keys.snapshot).analyse(documents, finder, timed)
        runtime = self._embedder(model_keys.encoder).model.runtime
        return state.after(
            timed, candidates=CandidateBatch(analyses, (), {}), runtime=runtime, name_changes=NameChanges()
        )

    def _load_analyser(self, settings: Settings, encoder: str, snapshot: str) -> Analyser:
        embedder = self._embedder(encoder)
        vectors = KbVectors(self._fetch(encoder), lambda: embedder)
        return Analyser(settings, embedder, Snapshot(self._fetch(snapshot), gpu=self._hardware.gpu, encoder=vectors))

    def _finder(self, state: BatchState) -> MentionFinder:
        keys = state.model_keys
        tagger, names = partial(self._tagger, keys.tagger), partial(self._names, keys.names, state.name_changes)
        return MentionFinder.load(state.setup.settings, tagger, names, self._custom)


def link_stage(state: BatchState, context: LinkerContext) -> BatchState:
    """Rank each chain's candidates from both KBs."""
    timed = Stopwatch()
    with timed("link"):
        rankings = link(state.candidates, context)
    # The candidates are most of the state's size, and later stages need only the rankings.
    analyses = [replace(analysis, candidates=()) for analysis in state.candidates.analyses]
    background = replace(state.candidates.background, profiles={})
    return state.after(timed, rankings=rankings, candidates=CandidateBatch(analyses, (), {}, background))


def nil_stage(state: BatchState, context: LinkerContext) -> BatchState:
    """Decide for each chain: a known entity, NIL, or no entity."""
    timed = Stopwatch()
    with timed("nil"):
        decisions = predict_nil(state.candidates, state.rankings, context)
    return state.after(timed, decisions=decisions, rankings=())


def cluster_stage(state: BatchState, context: LinkerContext) -> BatchState:
    """Group the batch's NIL chains into new entities."""
    timed = Stopwatch()
    with timed("cluster"):
        decisions = cluster(state.candidates, state.decisions, context)
    return state.after(timed, decisions=decisions)
