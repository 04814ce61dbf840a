"""The stages that need no workspace. Each takes a batch's work and returns it with its own part done."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from streamer.kb.entry import embed_entities
from streamer.kb.indexing import Embedded
from streamer.kb.snapshot import Snapshot
from streamer.linking.analyser import Analyser
from streamer.linking.chains import Offer
from streamer.linking.cluster import cluster
from streamer.linking.link import link
from streamer.linking.linker import Rules
from streamer.linking.nil import predict_nil
from streamer.models.embedder import Embedder
from streamer.models.network import Hardware, Model
from streamer.models.tagger import Tagger
from streamer.records import Entity
from streamer.settings import Settings
from streamer.timing import Stopwatch
from streamer.work import Kit, Work


class Encoder:
    """Detects, encodes and searches the KB snapshot. `fetch` gives the local folder for a key of the cache."""

    def __init__(self, hardware: Hardware, fetch: Callable[[str], Path]) -> None:
        self._hardware = hardware
        self._fetch = fetch
        self._embedder = lru_cache(1)(lambda key: Embedder(Model.load(fetch(key), hardware)))
        self._tagger = lru_cache(1)(lambda key: Tagger(Model.load(fetch(key), hardware)))
        self._analyser = lru_cache(1)(self._load_analyser)

    def embed(self, encoder: str, entities: Sequence[Entity]) -> Embedded:
        """One part of a KB that is being indexed."""
        return embed_entities(entities, partial(self._embedder(encoder).embed, together=True))

    def load(self, settings: Settings, kit: Kit) -> None:
        """Get ready for work with this kit, so that no batch has to wait for it."""
        self._analyser(settings, kit.encoder, kit.snapshot)
        if kit.tagger:
            self._tagger(kit.tagger)

    def encode(self, work: Work) -> Work:
        timed, kit = Stopwatch(), work.kit
        documents = [each for each in work.batch.latest() if each.id not in work.unchanged]
        if not documents:
            return work
        if work.batch.detect:
            documents = [document.model_copy(update={"mentions": None}) for document in documents]
        tagger = self._tagger(kit.tagger) if kit.tagger else None
        analyses = self._analyser(work.setup.settings, kit.encoder, kit.snapshot).analyse(documents, tagger, timed)
        return work.after(timed, offer=Offer(analyses, (), {}), runtime=self._embedder(kit.encoder).model.runtime)

    def _load_analyser(self, settings: Settings, encoder: str, snapshot: str) -> Analyser:
        return Analyser(settings, self._embedder(encoder), Snapshot(self._fetch(snapshot), gpu=self._hardware.gpu))


def link_stage(work: Work, rules: Rules) -> Work:
    timed = Stopwatch()
    with timed("link"):
        rankings = link(work.offer, rules)
    # The candidates are the bulk of the work's size, and the rankings now stand for them.
    analyses = [replace(analysis, candidates=()) for analysis in work.offer.analyses]
    return work.after(timed, rankings=rankings, offer=Offer(analyses, (), {}))


def nil_stage(work: Work, rules: Rules) -> Work:
    timed = Stopwatch()
    with timed("nil"):
        decisions = predict_nil(work.offer, work.rankings, rules)
    return work.after(timed, decisions=decisions, rankings=())


def cluster_stage(work: Work, rules: Rules) -> Work:
    timed = Stopwatch()
    with timed("cluster"):
        decisions = cluster(work.offer, work.decisions, rules)
    return work.after(timed, decisions=decisions)
