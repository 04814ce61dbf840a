"""Nothing is kept for each document seen. benchmarks/soak.py measures the same at length, on Ray."""

import gc
import sys
from collections import Counter
from contextlib import closing

from benchmarks.synthetic import documents
from streamer import Workspace
from streamer.linking import analyser
from streamer.models import embedder
from streamer.newkb import chains, profiles
from streamer.pipeline.engine import LocalEngine
from streamer.pipeline.loop import BatchLoop
from streamer.progress import silent
from streamer.readers import parse_document
from streamer.settings import Settings
from streamer.sources.finite import RecordSource
from streamer.store import sweep
from streamer.workspace.loader import Loader

SIZE, DEPTH = 20, 3


def held_blocks():
    """The objects in memory, but for those in the text functions' caches, each of which has to have a limit."""
    for name, module in list(sys.modules.items()):
        for function in vars(module).values() if name.startswith(("streamer.text", "streamer.linking")) else ():
            if hasattr(function, "cache_info") and function.cache_info().maxsize:
                function.cache_clear()
    gc.collect()
    return sys.getallocatedblocks()


def test_a_fast_source_of_unique_words_is_held_back_and_leaves_nothing_behind(tmp_path, kb_file, monkeypatch):
    monkeypatch.setattr(profiles, "_COUNTED", 200)
    monkeypatch.setattr(chains, "_KEPT", 200)
    monkeypatch.setattr(sweep, "_ROUTINE_PAGES", 200)
    folder = Workspace.open(tmp_path, kb=kb_file, settings={"batch_size": SIZE})._folder
    counts, blocks = Counter(), {}

    def records():
        for record in documents(1200, companies=5):
            counts["read"] += 1
            yield parse_document(record, "test", 1)

    with folder.connect() as database, closing(LocalEngine(folder)) as engine:
        engine.depth = DEPTH
        for _, report in BatchLoop(engine, folder, database, silent).run(RecordSource(records(), detect=False)):
            assert counts["read"] - counts["committed"] <= DEPTH * SIZE
            counts["committed"] += report.documents
            if counts["committed"] in (400, 1000):
                blocks[counts["committed"]] = held_blocks()
    assert blocks[1000] - blocks[400] < 600  # less than one object for each document


def test_unique_names_do_not_grow_the_encoders_caches(workspace, monkeypatch):
    for module in (analyser, embedder):
        monkeypatch.setattr(module, "_NAMES_KEPT", 50)
    blocks = []
    with workspace._folder.connect() as database:
        resources = Loader(workspace._folder, database)
        encoder = analyser.Analyser(Settings(), resources.embedder, resources.snapshot)
        for seed in range(3):
            encoder.analyse([parse_document(each, "test", 1) for each in documents(300, companies=3000, seed=seed)])
            blocks.append(held_blocks())
    assert blocks[2] - blocks[1] < 300  # less than one object for each name
