"""Does a batch slow down as the KB grows, and what memory does a node need? Compares two made-up KBs.

    python -m benchmarks.speed_growth FOLDER [--small 30000] [--large 6000000] [--new 3000 3000] [--encoders 4]

--new gives the sizes of their NEW-KBs. The workspaces stay in FOLDER, and their indexes in the cache.
"""

import argparse
import json
import os
import random
import resource
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.made_up_kb import DIMENSION, drawn, entity, vectors, write_kb
from streamer.batches import Batch, BatchReport
from streamer.detection.spans import MentionSpan
from streamer.files.cache import cache_root, file_digest, file_sizes, link_or_copy
from streamer.kb.dense import DenseIndex
from streamer.kb.live import LiveIndex
from streamer.kb.table import TABLE
from streamer.linking.chains import Analysis, Chain, Decision, Ranking
from streamer.linking.evidence import Evidence
from streamer.models.prepare import fingerprint_of, prepare
from streamer.newkb.storing import BatchWriter
from streamer.pipeline.engine import LocalEngine
from streamer.pipeline.loop import BatchLoop
from streamer.progress import silent
from streamer.records import Document, Mention
from streamer.settings import Settings
from streamer.sources.finite import RecordSource
from streamer.store.documents import add_batch
from streamer.store.folder import Folder
from streamer.vectors import Vectors
from streamer.workspace.batch_state import BatchState
from streamer.workspace.loader import Loader
from streamer.workspace.writer import Writer

Row = dict[str, object]

_WARM_UP, _TIMED = 2, 8  # batches with given mentions
_RAW_WARM_UP, _RAW_TIMED = 1, 3
_QUERIES = 300


class Case(NamedTuple):
    """A workspace with so many entities in its KB and its NEW-KB."""

    path: Path
    known: int
    new: int


def build(case: Case) -> Row:
    """Make what is missing. Returns each step's CPU seconds, the peak of resident memory, and the indexes' size."""
    folder, settings, times = Folder(case.path), Settings(kb_encoding="ahead"), [time.process_time()]
    if not folder.exists():
        encoder = fingerprint_of(prepare(settings.encoder, "encoder", settings.runtime))
        case.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=case.path.parent) as scratch:
            write_kb(case.known, Path(scratch, TABLE))
            folder.create(settings, Path(scratch, TABLE), file_digest(Path(scratch, TABLE)), encoder, {})
    with folder.connect() as database:
        loader = Loader(folder, database)
        times.append(time.process_time())
        indexes = [loader.snapshot_folder(partial(map, drawn))]
        times.append(time.process_time())
        indexes.append(loader.names_folder)
        stored = database.value("SELECT entities FROM totals")
    times.append(time.process_time())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    with Writer.open(folder, wait=0) as writer:
        for start in range(case.known + stored, case.known + case.new, 1000):
            _add_new(writer, range(start, min(case.known + case.new, start + 1000)))
    return {
        "entities": case.known,
        "build_seconds": dict(zip(("table", "snapshot", "names"), np.diff(times).round().tolist(), strict=True)),
        "peak_gb": _gb(peak),
        "disk_gb": _gb(sum(sum(file_sizes(index).values()) for index in indexes)),
    }


def _add_new(writer: Writer, numbers: range) -> None:
    documents, analyses = [], []
    for number, vector in zip(numbers, vectors(numbers[0], len(numbers)), strict=True):
        text, doc_id = entity(number)["title"], f"old{number}"
        chain = Chain(
            Evidence(doc_id, text, "", "ORG", vector, vector), (MentionSpan(0, len(text), "ORG"),), "", None, None
        )
        documents.append(Document(id=doc_id, text=text, mentions=()))
        analyses.append(Analysis(doc_id, text, (chain,), ()))
    decisions = [Decision("nil", None, 0.99, Ranking([], [], {}), cluster=number) for number in range(len(numbers))]
    newkb = writer.context.newkb
    with newkb.db.transaction():
        add_batch(newkb.db)
        BatchWriter(newkb.db, newkb.ledger, newkb.overlay, Batch(tuple(documents)), 0).store(
            documents, analyses, decisions
        )
        newkb.catch_up()
        newkb.index.keep_search_flat()


def _documents(case: Case, batch: int, raw: bool) -> Iterator[Document]:
    """Yield a batch. Of a document's ten names, six are in the KB, two in the NEW-KB, and two in neither."""
    draw, size = random.Random(batch), case.known + case.new
    for number in range(32):
        text, mentions = "", []
        for low, high in [(0, case.known)] * 6 + [(case.known, size)] * 2 + [(size, 100 * size)] * 2:
            named = entity(draw.randrange(low, high))
            mentions.append(Mention(start=len(text), end=len(text) + len(named["title"]), type=named["type"]))
            text += f"{named['title']} was in the news again this week. "
        yield Document(id=f"d{batch}.{number}", text=text, mentions=None if raw else tuple(mentions))


_HELD = ExitStack()  # in each process that ingests


@cache
def _loop(path: Path) -> BatchLoop[BatchState]:
    scratch = _HELD.enter_context(tempfile.TemporaryDirectory(dir=path.parent))
    folder = Folder(shutil.copytree(path, Path(scratch, "ws"), ignore=shutil.ignore_patterns(Folder(path).kb.name)))
    link_or_copy(Folder(path).kb, folder.kb)
    engine = _HELD.enter_context(closing(LocalEngine(folder)))
    return BatchLoop(engine, folder, _HELD.enter_context(folder.connect()), silent)


def _batch(case: Case, number: int, *, raw: bool) -> tuple[float, float, BatchReport]:
    """Ingest one batch, and return its CPU seconds, its seconds on the clock, and its report."""
    loop, source = _loop(case.path), RecordSource(list(_documents(case, number, raw)), detect=False)
    cpu, clock = time.process_time(), time.perf_counter()
    ((_, report),) = loop.run(source)
    return time.process_time() - cpu, time.perf_counter() - clock, report


def _close() -> None:
    _HELD.close()


def _process(stack: ExitStack) -> ProcessPoolExecutor:
    pool = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
    stack.callback(lambda: pool.submit(_close).result())
    return pool


def compare(cases: Sequence[Case], pools: Sequence[ProcessPoolExecutor], numbers: range, *, raw: bool) -> Row:
    """Time the same batches in both workspaces. They take turns, so that other work slows both alike."""
    pairs = list(zip(cases, pools, strict=True))
    rounds = [[pool.submit(_batch, case, number, raw=raw).result() for case, pool in pairs] for number in numbers]
    small, large = zip(*rounds[_RAW_WARM_UP if raw else _WARM_UP :], strict=True)
    row: Row = {"input": "raw" if raw else "given"}
    for place, kind in enumerate(("cpu", "clock")):
        seconds = [median(batch[place] for batch in own) for own in (small, large)]
        row |= {f"{kind}_ratio": round(seconds[1] / seconds[0], 2), f"{kind}_seconds": np.round(seconds, 2).tolist()}
    reports = [sum((batch[2] for batch in own), BatchReport()) for own in (small, large)]
    return row | {
        "decided": [report.model_dump(include={"linked_kb", "linked_new", "nil"}) for report in reports],
        "stages": [{stage: round(spent / len(small), 2) for stage, spent in own.seconds.items()} for own in reports],
    }


def memory(pools: Sequence[ProcessPoolExecutor]) -> Row:
    """Sum the processes' PSS, in which a shared page counts once: of the KB's files, and of the rest."""
    sizes, indexes = Counter[bool](), [cache_root() / "snapshots", cache_root() / "names"]
    for pool in pools:
        for mapping in psutil.Process(pool.submit(os.getpid).result()).memory_maps():
            sizes[any(map(Path(mapping.path).is_relative_to, indexes))] += mapping.pss
    return {
        "processes": len(pools),
        "pss_gb": _gb(sizes.total()),
        "kb_gb": _gb(sizes[True]),
        "rest_gb": _gb(sizes[False]),
    }


def _gb(size: int) -> float:
    return round(size / 1e9, 2)


def recall(path: Path) -> dict[str, float]:
    """Return the percentage of exact search's top 10 that each KB finds, for fresh draws from the same clusters."""
    with Folder(path).connect() as database:
        folder = Loader(Folder(path), database).snapshot_folder()
        stored = database.column("SELECT vector FROM chains")
        centroids = database.value("SELECT centroids FROM centroids")
    names, queries = np.load(folder / "names.npy", mmap_mode="r"), vectors(2**31, _QUERIES)
    new, live = np.stack([np.frombuffer(blob, np.int8) for blob in stored]), LiveIndex(DIMENSION)
    live.put({str(number): [vector] for number, vector in enumerate(new)})
    if centroids:
        live.regroup(np.frombuffer(centroids, np.int8).reshape(-1, DIMENSION))

    def share(found: Iterable[Iterable[int]], among: Vectors) -> float:
        exact = DenseIndex.exact(among).search(queries, 10)
        return round(fmean(10 * len(set(ours) & set(right)) for ours, right in zip(found, exact, strict=True)), 1)

    return {
        "kb": share(DenseIndex.open(names, folder / "names.faiss", gpu=False).search(queries, 10), names),
        "new": share((map(int, owners) for owners in live.search(queries, 10)), new),
    }


def measure(small: Case, large: Case, encoders: int) -> Iterator[Row]:
    for case in (small, large):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            yield pool.submit(build, case).result()
    given = range(_WARM_UP + _TIMED)
    raw = range(given.stop, given.stop + _RAW_WARM_UP + _RAW_TIMED)
    with ExitStack() as stack:
        pools = [_process(stack), _process(stack)]
        yield compare((small, large), pools, given, raw=False)
        yield compare((small, large), pools, raw, raw=True)
        yield {"entities": small.known} | memory(pools[:1])
        # Each further process stands for an encoder. It has a writer too, so it needs more than an encoder does.
        node = pools[1:]
        yield {"entities": large.known} | memory(node)
        while len(node) < encoders:
            node.append(_process(stack))
            node[-1].submit(_batch, large, raw.stop + len(node), raw=True).result()
            yield {"entities": large.known} | memory(node)
    yield {"recall_at_10": recall(large.path)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--small", type=int, default=30_000)
    parser.add_argument("--large", type=int, default=6_000_000)
    parser.add_argument("--new", type=int, nargs=2, default=(3_000, 3_000))
    parser.add_argument("--encoders", type=int, default=4)
    options = parser.parse_args()
    sizes = zip((options.small, options.large), options.new, strict=True)
    small, large = (Case(options.folder / f"{known}-{new}", known, new) for known, new in sizes)
    for row in measure(small, large, options.encoders):
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
