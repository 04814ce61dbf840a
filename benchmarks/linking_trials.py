"""Runs one stream under many settings, fitting and replaying nothing twice."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.streams import Stream, stream_folder
from streamer.evaluation.cases import Comparison
from streamer.evaluation.measures import Figures, measure
from streamer.evaluation.replay import replay
from streamer.fitting.labelled import Labelled, label, learnt_aliases, with_aliases
from streamer.fitting.paper import fit_clusterer, nil_examples, train_nil_predictor
from streamer.fitting.steps import fit_linker
from streamer.linking.analyser import Analyser
from streamer.linking.chains import Ranking
from streamer.linking.linker import Linker, LinkerContext, default_linker
from streamer.linking.overlay import Overlay
from streamer.progress import silent
from streamer.readers import ReadOptions, read_linked
from streamer.settings import Settings, revise
from streamer.workspace.commands.linkers import LearntAlias

DEFAULT = Settings()
PAPER = revise(DEFAULT, {"preset": "paper"})

# The settings that change what a fit sees. The others only change how its numbers are used.
_FITTED_UNDER = {"coreference", "window", "descriptions", "retrieval", "candidates", "learn_spellings"}
_BATCHES = 10
_OPENING = 1_000  # mentions


def varied(settings: Settings, **changes: Any) -> Settings:
    return revise(settings, changes)


def cut(labelled: Sequence[Labelled], size: int) -> list[Sequence[Labelled]]:
    return [labelled[start : start + size] for start in range(0, len(labelled), size)]


def in_ten(labelled: Sequence[Labelled]) -> list[Sequence[Labelled]]:
    """Ten batches, in order, whose sizes differ by one at most."""
    bounds = [len(labelled) * number // _BATCHES for number in range(_BATCHES + 1)]
    return [
        labelled[bounds[number] : bounds[number + 1]]
        for number in range(_BATCHES)
        if bounds[number] < bounds[number + 1]
    ]


class _Opening(Stream):
    """The first documents of each split, for settings under which every mention has to be encoded by itself."""

    def split(self, name: str, settings: Settings) -> list[Labelled]:
        key = name, _basis(settings)
        if key not in self._splits:
            documents = read_linked(stream_folder(self.name) / f"{name}.jsonl.gz", ReadOptions())
            count = 1 + sum(total < _OPENING for total in accumulate(len(item.mentions or ()) for item in documents))
            analyser = Analyser(settings, self.loader.embedder, self.loader.snapshot_for(settings))
            self._splits[key] = label(documents[:count], analyser, self.overlay(settings), silent, name)
        return self._splits[key]


class Trials:
    """Fits on train and chooses on dev, whichever split is scored."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.folder = stream_folder(stream.name)
        self._aliases = cache(self._learn_spellings)
        self._networks = cache(self._fit_networks)
        self._thresholds = cache(self._fit_clusterer)
        self._nil_examples = cache(self._rank)
        self.ten_batches = cache(self._ten_batches)

    @cached_property
    def opening(self) -> "Trials":
        return Trials(_Opening(self._stream.name, self._stream.kb, self._stream.runtime))

    def documents(self, split: str, settings: Settings) -> list[Labelled]:
        return self._stream.split(split, settings)

    def prepared(self, settings: Settings, *, fit: bool = True) -> tuple[Overlay, LinkerContext]:
        overlay = self._stream.overlay(settings)
        if not fit:
            return overlay, LinkerContext(settings, default_linker(), overlay.snapshot.lexicon)
        basis = _basis(settings)
        paper_alone = settings.decision == "logistic" and settings.clusterer != "pairwise" and not settings.repair
        linker = (default_linker() if paper_alone else self._networks(basis)).model_copy()
        if settings.decision == "logistic":
            predictor = train_nil_predictor(*self._nil_examples("train", basis), settings.nil_features)
            linker.nil = {",".join(settings.nil_features): predictor}
        if settings.clusterer != "pairwise":
            linker.cluster_thresholds = {settings.clusterer: self._thresholds(settings.clusterer, basis)}
        return with_aliases(overlay, self._aliases(basis)), LinkerContext(settings, linker, overlay.snapshot.lexicon)

    def run(self, settings: Settings, batches: Sequence[Sequence[Labelled]], *, fit: bool = True) -> Comparison:
        return replay(batches, *self.prepared(settings, fit=fit))

    def nil_examples(self, split: str, settings: Settings) -> tuple[list[Ranking], NDArray[np.bool_]]:
        return self._nil_examples(split, _basis(settings))

    def _ten_batches(self, split: str, settings: Settings) -> Figures:
        return measure(self.run(settings, in_ten(self.documents(split, settings))))

    def _learn_spellings(self, basis: Settings) -> list[LearntAlias]:
        if not basis.learn_spellings:
            return []
        stream = self._stream
        return learnt_aliases(stream.split("train", basis), stream.overlay(basis), stream.loader.embedder)

    def _fit_networks(self, basis: Settings) -> Linker:
        train, dev = self._stream.split("train", basis), self._stream.split("dev", basis)
        return fit_linker(train, dev, self._stream.overlay(basis), self._aliases(basis))[0]

    def _fit_clusterer(self, name: str, basis: Settings) -> list[float]:
        return fit_clusterer(name, self._stream.split("dev", basis), self._stream.overlay(basis))

    def _rank(self, split: str, basis: Settings) -> tuple[list[Ranking], NDArray[np.bool_]]:
        overlay = with_aliases(self._stream.overlay(basis), self._aliases(basis))
        return nil_examples(self._stream.split(split, basis), overlay)


def _basis(settings: Settings) -> Settings:
    return revise(DEFAULT, settings.model_dump(include=_FITTED_UNDER))
