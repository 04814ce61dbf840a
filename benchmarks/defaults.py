"""Makes streamer/linking/defaults.json, the linker that serves until `fit`: python -m benchmarks.defaults

The networks are trained on the train splits of all streams and on made-up contrasts, listings and citations. Epochs
and confidence are chosen on dev.
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import streamer.linking
from benchmarks.contrasts.streams import MADE_UP, MadeUpStream
from benchmarks.contrasts.worlds import worlds
from benchmarks.streams import STREAMS, Stream
from streamer.fitting.confidence import Outcome, calibrate, replay_outcomes
from streamer.fitting.examples import Examples, identity_examples, rank_examples, stream_examples
from streamer.fitting.labelled import Labelled, chains_of, label, learnt_aliases, with_aliases
from streamer.fitting.training import train_network
from streamer.fitting.weighing import weighing_examples
from streamer.kb.entry import Entry
from streamer.kb.snapshot import Snapshot
from streamer.linking.analyser import Analyser
from streamer.linking.chains import Candidates
from streamer.linking.features.identity import IDENTITY
from streamer.linking.features.matching import MATCH
from streamer.linking.features.ranking import RANK
from streamer.linking.features.weighing import PRIOR, WEIGHING
from streamer.linking.linker import DEFAULTS, Linker, LinkerContext, Logistic
from streamer.linking.overlay import Overlay
from streamer.progress import silent
from streamer.settings import Settings
from streamer.text.names import name_of

SETTINGS = Settings()
CONTRASTS = "contrasts"
# So that the largest stream does not drown the others.
WEIGHTS = {
    "pubmed": 0.7,
    "wiki": 1.0,
    "news": 2.0,
    "authors": 0.5,
    "products": 2.0,
    "bc5cdr-medic": 0.4,
    "listings": 1.0,
    "citations": 0.7,
    CONTRASTS: 2.0,
}
LINK_THRESHOLD, SAME_THRESHOLD = 0.35, 0.5
_DEV_DOCUMENTS = {"pubmed": 200, "bc5cdr-medic": 150}
_REPLAYED = {"pubmed": 250, "bc5cdr-medic": 120}  # documents of train
_ROUNDS = 3
_EPOCHS = 30  # of the networks that go by names
_WORLDS = 1_100
_SMALL_KB_DOCUMENTS = 4
_SMALL_KBS = 24
_STRANGERS = (0, 30, 300)  # entities that no mention names
_MOST_PAIRS = 25_000
_OUTCOMES, _MADE_UP_OUTCOMES = 1_500, 1_000  # of one stream, in the calibration


@dataclass(eq=False)
class Corpus:
    """A labelled stream, as a source of examples for each network."""

    stream: Stream
    empty: Snapshot

    @cached_property
    def overlay(self) -> Overlay:
        return self.stream.overlay(SETTINGS)

    def documents(self, split: str) -> list[Labelled]:
        return self.stream.split(split, SETTINGS)[: _DEV_DOCUMENTS.get(self.stream.name) if split == "dev" else None]

    def rank_examples(self, split: str) -> Examples:
        """With many spellings, as after `fit`; with a few, as after some corrections; with none; and with small KBs."""
        overlay, labelled = self.overlay, self.documents(split)
        if self.stream.name == "authors":  # a ranker that has met them would mislead the network that weighs
            return rank_examples([], overlay)
        if split == "dev" or self.stream.name == "citations":  # bare titles could not tell its namesakes apart
            return rank_examples(labelled, overlay)
        aliases = learnt_aliases(labelled, overlay, self.stream.loader.embedder)
        few = [alias for alias in aliases if alias.doc_id in {item.document.id for item in labelled[:6]}]
        return Examples.join(
            [
                stream_examples(labelled[::2], overlay, aliases).weighted(0.8),
                rank_examples(labelled[7::4], with_aliases(overlay, few)).weighted(0.6),
                rank_examples(labelled, overlay),
                self._small_kb_examples(labelled),
            ]
        )

    def identity_examples(self, split: str) -> Examples:
        examples = identity_examples(self.documents(split), self.overlay)
        share = min(1, _MOST_PAIRS / len(examples))
        kept = np.random.default_rng(0).random(len(examples)) < share
        return Examples(examples.features[kept], examples.right[kept], examples.weights[kept])

    def weighing_examples(self, linker: Linker, turn: int) -> Examples:
        labelled = self.documents("train")[: _REPLAYED.get(self.stream.name)]
        return weighing_examples(labelled, self.overlay, _context(linker, self.overlay))

    def outcomes(self, linker: Linker) -> list[Outcome]:
        outcomes = replay_outcomes(self.documents("dev"), self.overlay, _context(linker, self.overlay))
        return random.Random(0).choices(outcomes, k=_MADE_UP_OUTCOMES if self.stream.name in MADE_UP else _OUTCOMES)

    def _small_kb_examples(self, labelled: Sequence[Labelled]) -> Examples:
        """Make examples against small KBs, each for a few documents: a user's is often a short list of bare titles."""
        draw, whole = random.Random(0), self.overlay.snapshot
        nothing = Candidates((), (), np.zeros((0, len(MATCH)), np.float32))
        parts = []
        for turn in range(_SMALL_KBS):
            few = draw.sample(labelled, _SMALL_KB_DOCUMENTS)
            entries = list(filter(None, map(whole.find, sorted({gold for _, gold in chains_of(few)}))))
            entries += map(whole.entry, draw.sample(range(len(whole)), _STRANGERS[turn % 3]))
            kept = [_bare(entry) if turn % 2 else entry for entry in entries if draw.random() < 0.6]
            bare = [replace(i, analysis=replace(i.analysis, candidates=(nothing,) * len(i.gold))) for i in few]
            parts.append(rank_examples(bare, Overlay(self.empty, SETTINGS, kept)))
        return Examples.join(parts)


class Contrasts:
    """The made-up streams, as a source of examples. One in four is set in the large KB of `distractors`."""

    def __init__(self, empty: Stream, distractors: Stream) -> None:
        self._embedder = empty.loader.embedder
        self._snapshots = [empty.loader.snapshot] * 3 + [distractors.loader.snapshot]
        self._made: dict[str, list[tuple[list[Labelled], Overlay]]] = {}

    def streams(self, split: str) -> list[tuple[list[Labelled], Overlay]]:
        if split not in self._made:
            self._made[split] = []
            for number, world in enumerate(worlds(_WORLDS, 0) if split == "train" else worlds(_WORLDS // 8, 1)):
                snapshot = self._snapshots[number % len(self._snapshots)]
                overlay = Overlay(snapshot, SETTINGS, Entry.encode(world.entities, self._embedder.embed))
                labelled = label(world.documents, Analyser(SETTINGS, self._embedder, snapshot), overlay, silent, "")
                # A real place that a large KB has would be labelled wrongly.
                if labelled and not any(
                    snapshot.knows(name_of(chain.evidence.name)) for chain, _ in chains_of(labelled)
                ):
                    self._made[split].append((labelled, overlay))
        return self._made[split]

    def rank_examples(self, split: str) -> Examples:
        return Examples.join([rank_examples(*made) for made in self.streams(split)])

    def identity_examples(self, split: str) -> Examples:
        return Examples.join([identity_examples(*made) for made in self.streams(split)]).weighted(2)

    def weighing_examples(self, linker: Linker, turn: int) -> Examples:
        """Replay all streams in the last round. Since they are slow, each earlier round takes a quarter."""
        parts = 1 if turn == _ROUNDS - 1 else 4
        streams = self.streams("train")
        size = len(streams) // parts
        examples = [
            weighing_examples(*made, _context(linker, made[1]), size=(1, 1, 32)[number % 3])
            for number, made in enumerate(streams[turn % parts * size :][:size])
        ]
        return Examples.join(examples).weighted(parts)

    def outcomes(self, linker: Linker) -> list[Outcome]:
        return []


Sources = Mapping[str, Corpus | Contrasts]


def all_sources() -> Sources:
    empty, streams = Stream(""), {name: Stream(name) for name in STREAMS}
    streams |= {name: MadeUpStream(name) for name in MADE_UP}
    corpora = {name: Corpus(stream, empty.loader.snapshot) for name, stream in streams.items()}
    return {**corpora, CONTRASTS: Contrasts(empty, streams["news"])}


def mixed(examples: Iterable[tuple[str, Examples]]) -> Examples:
    return Examples.join([own.weighted(WEIGHTS[name]) for name, own in examples])


def name_linker(sources: Sources) -> Linker:
    """Train the two networks that go by names. The linker weighs nothing yet."""
    splits = ("train", "dev")
    ranks = [mixed((name, _name_examples(own, split)[0]) for name, own in sources.items()) for split in splits]
    pairs = [mixed((name, _name_examples(own, split)[1]) for name, own in sources.items()) for split in splits]
    return Linker(
        rank=train_network(RANK, ranks[0], ranks[1], epochs=_EPOCHS),
        same=train_network(IDENTITY, pairs[0], pairs[1], epochs=_EPOCHS),
        link_threshold=LINK_THRESHOLD,
        same_threshold=SAME_THRESHOLD,
        kb_confidence=Logistic(weights=[1, 0], bias=0),
        new_confidence=Logistic(weights=[0, 0, 0, 0], bias=0),
    )


def make_linker(sources: Sources) -> Linker:
    """Train all networks. The one that weighs learns in rounds, from replays under its last version."""
    linker, seen = name_linker(sources), list[Examples]()
    for turn in range(_ROUNDS):
        fresh = mixed((name, own.weighing_examples(linker, turn)) for name, own in sources.items())
        seen = [*(examples.weighted(0.3) for examples in seen), fresh]
        linker.weigh = train_network(WEIGHING, Examples.join(seen), fresh, offset=PRIOR)
    return calibrate(linker, [outcome for own in sources.values() for outcome in own.outcomes(linker)])


@cache
def _name_examples(source: Corpus | Contrasts, split: str) -> tuple[Examples, Examples]:
    return source.rank_examples(split), source.identity_examples(split)


def _context(linker: Linker, overlay: Overlay) -> LinkerContext:
    return LinkerContext(SETTINGS, linker, overlay.snapshot.lexicon)


def _bare(entry: Entry) -> Entry:
    entity = entry.entity.model_copy(update={"description": "", "aliases": (), "type": None})
    return Entry(entity, entry.name_vectors[:1], entry.name_vectors[0])


if __name__ == "__main__":
    with threadpool_limits(1):
        made = make_linker(all_sources())
    Path(streamer.linking.__file__).with_name(DEFAULTS).write_text(made.model_dump_json() + "\n")
