"""Makes streamer/linking/defaults.json, the linker that serves until `fit`: python -m benchmarks.defaults

The networks are trained on the train splits of all streams; epochs, thresholds and confidence are chosen on dev.
"""

import random
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import streamer.linking
from benchmarks.streams import STREAMS, Stream
from streamer.fitting.confidence import calibrate, judge
from streamer.fitting.examples import Examples, identity_examples, rank_examples, stream_examples
from streamer.fitting.labelled import Labelled, chains_of, lessons_of, taught
from streamer.fitting.thresholds import LINK_GRID, LINK_START, SAME_GRID, Trial, choose
from streamer.fitting.training import train_network
from streamer.kb.entry import Entry
from streamer.kb.snapshot import Snapshot
from streamer.linking.chains import Candidates
from streamer.linking.identity import IDENTITY
from streamer.linking.linker import DEFAULTS, Linker, Logistic, Rules
from streamer.linking.matching import MATCH
from streamer.linking.overlay import Overlay
from streamer.linking.ranking import RANK
from streamer.opening import open_workspace
from streamer.readers import ReadOptions
from streamer.resources import Resources
from streamer.settings import Settings

SETTINGS = Settings()
# So that the largest stream does not drown the others.
WEIGHTS = {"pubmed": 0.7, "wiki": 1.0, "news": 2.0}
_SMALL_KB_DOCUMENTS = 4
_SMALL_KBS = 60
_STRANGERS = (0, 30, 300)  # entities that no mention names


def small_kb_examples(labelled: Sequence[Labelled], whole: Snapshot, empty: Snapshot) -> Examples:
    """A user's KB is often a short list, and may have titles alone. Each here is for a few documents."""
    draw = random.Random(0)
    nothing = Candidates((), (), np.zeros((0, len(MATCH)), np.float32))
    parts = []
    for turn in range(_SMALL_KBS):
        few = draw.sample(labelled, _SMALL_KB_DOCUMENTS)
        entries = [entry for each in sorted({gold for _, gold in chains_of(few)}) if (entry := whole.find(each))]
        entries += map(whole.entry, draw.sample(range(len(whole)), _STRANGERS[turn % 3]))
        kept = [_bare(entry) if turn % 2 else entry for entry in entries if draw.random() < 0.6]
        bare = [replace(each, analysis=replace(each.analysis, candidates=(nothing,) * len(each.gold))) for each in few]
        parts.append(rank_examples(bare, Overlay(empty, SETTINGS, kept)))
    return Examples.join(parts)


def _bare(entry: Entry) -> Entry:
    entity = entry.entity.model_copy(update={"description": "", "aliases": (), "type": None})
    return Entry(entity, entry.name_vectors[:1], entry.name_vectors[0])


def make_linker(streams: Sequence[Stream], empty: Snapshot) -> Linker:
    ranks, rank_dev, pairs, pair_dev = [], [], [], []
    for stream in streams:
        overlay, weight = stream.overlay(SETTINGS), WEIGHTS[stream.name]
        train, dev = stream.split("train", SETTINGS), stream.split("dev", SETTINGS)
        lessons = lessons_of(train, overlay, stream.resources.embedder)
        # With many spellings, as after `fit`; with a few, as after some corrections; and with none.
        few = [lesson for lesson in lessons if lesson.doc_id in {each.document.id for each in train[:6]}]
        ranks += [
            stream_examples(train, overlay, lessons).weighted(weight * 0.6),
            rank_examples(train[6::3], taught(overlay, few)).weighted(weight * 0.5),
            rank_examples(train, overlay).weighted(weight),
            small_kb_examples(train, overlay.snapshot, empty).weighted(weight),
        ]
        rank_dev += [rank_examples(dev, each).weighted(weight) for each in (overlay, taught(overlay, lessons))]
        rank_dev += [small_kb_examples(dev, overlay.snapshot, empty).weighted(weight * 0.3)]
        pairs += [identity_examples(train, overlay).weighted(weight)]
        pairs += [identity_examples(train, Overlay(empty, SETTINGS)).weighted(weight * 0.2)]
        pair_dev += [identity_examples(dev, overlay).weighted(weight)]
    linker = Linker(
        rank=train_network(RANK, Examples.join(ranks), Examples.join(rank_dev)),
        same=train_network(IDENTITY, Examples.join(pairs), Examples.join(pair_dev)),
        link_threshold=LINK_START,
        same_threshold=0.5,
        kb_confidence=Logistic(weights=[1, 0], bias=0),
        new_confidence=Logistic(weights=[0, 0, 0, 0], bias=0),
    )
    stages = [
        (
            each.split("dev", SETTINGS),
            each.overlay(SETTINGS),
            Rules(SETTINGS, linker, each.resources.snapshot.lexicon),
        )
        for each in streams
    ]
    trials = [(Trial(*stage), WEIGHTS[each.name]) for stage, each in zip(stages, streams, strict=True)]
    # On text and a KB that nobody has measured, a wrong link is no better than a duplicate.
    worth = np.sum([weight * trial.by_link_threshold(duplicate_cost=0) for trial, weight in trials], axis=0)
    linker.link_threshold = choose(LINK_GRID, worth, linker.link_threshold)
    worth = np.sum([weight * trial.by_same_threshold(linker.link_threshold) for trial, weight in trials], axis=0)
    linker.same_threshold = choose(SAME_GRID, worth, linker.same_threshold)
    return calibrate(linker, [judged for stage in stages for judged in judge(*stage)])


def empty_snapshot() -> Snapshot:
    with tempfile.TemporaryDirectory() as scratch:
        folder, _ = open_workspace(Path(scratch), None, {}, ReadOptions())
        with folder.connect() as database:
            return Resources(folder, database).snapshot


if __name__ == "__main__":
    with threadpool_limits(1):
        made = make_linker([Stream(name) for name in STREAMS], empty_snapshot())
    Path(streamer.linking.__file__).with_name(DEFAULTS).write_text(made.model_dump_json() + "\n")
