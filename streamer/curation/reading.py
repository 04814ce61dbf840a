"""A server's long-lived, read-only hold on a workspace: the KB, the models, and a copy of the NEW-KB's index."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache

from streamer.curation import shapes
from streamer.curation.views import Views, why
from streamer.linking.analyser import Analyser
from streamer.linking.decide import decide
from streamer.linking.overlay import Overlay
from streamer.newkb.core import NewKb
from streamer.records import Document
from streamer.resources import Resources
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.ledger import last_seq
from streamer.store.versions import Setup


class _Follower:
    """Its methods run one at a time, each on one moment of the workspace. Nothing is loaded until it is needed."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._lock = threading.Lock()

    @cached_property
    def _db(self) -> Database:
        return self.folder.connect()

    @cached_property
    def _resources(self) -> Resources:
        return Resources(self.folder, self._db)

    def close(self) -> None:
        if "_db" in vars(self):
            self._db.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock, self._db.transaction("DEFERRED"):
            yield


class Reader(_Follower):
    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        self._overlay = lru_cache(1)(self._load_overlay)

    @contextmanager
    def moment(self) -> Iterator[Database]:
        with self.folder.connect() as database, database.transaction("DEFERRED"):
            yield database

    @contextmanager
    def views(self) -> Iterator[Views]:
        with self._turn():
            overlay = self._overlay(self._db.get("inbox_position", 0))
        with self.moment() as database:
            yield Views(database, overlay)

    def _load_overlay(self, _commands: int) -> Overlay:
        """Only a command changes the KB. Linker 0 has no learnt spellings, which would take long to load."""
        return self._resources.overlay(replace(Setup.read(self._db), linker=0))


class Previewer(_Follower):
    """Links a text as the next batch would, and stores nothing."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        self._loaded = lru_cache(1)(self._load)
        self._commands = self._seq = 0

    def link(self, document: Document) -> shapes.Linked:
        with self._turn():
            setup = Setup.read(self._db)
            newkb, analyser = self._catch_up(setup)
            tagger = self._resources.tagger(setup) if document.mentions is None else None
            offer = newkb.offer(analyser.analyse([document], tagger))
            decisions = newkb.overrule(offer.chains, decide(offer, newkb.rules))
            mentions = [
                shapes.Explained(
                    start=span.start,
                    end=span.end,
                    text=document.text[span.start : span.end],
                    type=span.type,
                    name=chain.evidence.name,
                    entity_id=decision.entity_id,
                    first_entity_id=decision.entity_id,
                    confidence=decision.confidence,
                    **why({"outcome": decision.outcome, "kb": ranked.kb, "new": ranked.new, "signals": ranked.signals}),
                )
                for chain, decision in zip(offer.chains, decisions, strict=True)
                for ranked in [decision.ranking]
                for span in chain.spans
            ]
            mentions.sort(key=lambda each: (each.start, each.end))
            cards = Views(self._db, newkb.overlay).cards_of(mentions)
            return shapes.Linked(text=document.text, mentions=mentions, entities=cards, seq=self._seq)

    def _catch_up(self, setup: Setup) -> tuple[NewKb, Analyser]:
        newkb, analyser = self._loaded(setup)
        if (commands := self._db.get("inbox_position", 0)) != self._commands:
            newkb.overlay = self._resources.overlay(setup)
        newkb.index.refresh(self._db.column("SELECT id FROM entities WHERE seq > ? AND +source = 'new'", self._seq))
        self._commands, self._seq = commands, last_seq(self._db)
        return newkb, analyser

    def _load(self, setup: Setup) -> tuple[NewKb, Analyser]:
        resources = self._resources
        self._commands, self._seq = self._db.get("inbox_position", 0), last_seq(self._db)
        newkb = NewKb(self._db, resources.overlay(setup), resources.rules(setup))
        return newkb, Analyser(setup.settings, resources.embedder, resources.snapshot)
