"""The figures of a large real KB, on the `pubmed` stream with given mentions.

    python -m benchmarks.speed_kb opening accuracy sync --kb mesh.jsonl.gz [--against CHECKOUT] [--split test]

`opening` times the first batch from an empty cache, here and in the other checkout of Streamer if one is named.
`accuracy` compares encoding on demand with encoding ahead, and `sync` a synced workspace with a new one.
"""

import argparse
import gzip
import json
import os
import random
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from benchmarks.linking_trials import DEFAULT, Trials, cut, varied
from benchmarks.speed import documents
from benchmarks.streams import Stream, stream_folder
from benchmarks.synthetic import STREAMER
from streamer.evaluation.measures import measure
from streamer.pipeline.engine import LocalEngine
from streamer.pipeline.loop import BatchLoop
from streamer.progress import silent
from streamer.readers import ReadOptions, read_kb
from streamer.records import Entity
from streamer.sources.finite import RecordSource
from streamer.store.folder import Folder
from streamer.workspace.create import open_workspace, parse_kb
from streamer.workspace.kb_changing import sync_kb
from streamer.workspace.loader import Loader

Row = dict[str, object]

_BATCH = 32
_WARM_UP, _TIMED = 2, 6  # batches
_CHANGED = 0.1


def opening(options: argparse.Namespace) -> Iterator[Row]:
    """Time the whole command on one batch. Only the downloaded model is at hand."""
    for checkout in filter(None, (Path(__file__).parent.parent, options.against)):
        with tempfile.TemporaryDirectory() as scratch, gzip.open(stream_folder("pubmed") / "test.jsonl.gz") as test:
            batch = Path(scratch, "batch.jsonl")
            batch.write_bytes(b"".join(islice(test, _BATCH)))
            flags = "--kb", options.kb.resolve(), "--workspace", Path(scratch, "ws"), "--engine", "local"
            places = {"XDG_CACHE_HOME": scratch, "HF_HOME": HF_HOME, "PYTHONPATH": str(checkout.resolve())}
            cpu, clock = _children_seconds(), time.perf_counter()
            subprocess.run([*STREAMER, "ingest", batch, *flags], check=True, cwd=checkout, env=os.environ | places)
            cpu, clock = _children_seconds() - cpu, time.perf_counter() - clock
            yield {"checkout": str(checkout), "cpu_seconds": round(cpu), "clock_seconds": round(clock)}


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def accuracy(options: argparse.Namespace) -> Iterator[Row]:
    """Link a split without labels, under each `kb_encoding`."""
    for encoding in options.encodings:
        trials, settings = Trials(Stream("pubmed", options.kb)), varied(DEFAULT, kb_encoding=encoding)
        trials.prepared(settings, fit=False)
        start = time.process_time()
        figures = measure(trials.run(settings, cut(trials.documents(options.split, settings), _BATCH), fit=False))
        seconds = round(time.process_time() - start)
        yield {"kb_encoding": encoding, "split": options.split, "accuracy": figures["accuracy"], "cpu_seconds": seconds}


def sync(options: argparse.Namespace) -> Iterator[Row]:
    """Sync an earlier release to the KB, and time its batches in turn with those of a workspace made on the KB.

    Both have met the candidates before, or encoding those would hide any difference.
    """
    stream = documents("pubmed", options.split)
    batches = [stream[start : start + _BATCH] for start in range(0, (_WARM_UP + _TIMED) * _BATCH, _BATCH)]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        synced, direct = (
            open_workspace(Path(scratch, name), kb, {}, ReadOptions())[0]
            for name, kb in (("synced", list(_earlier_release(options.kb))), ("direct", options.kb))
        )
        with synced.connect() as database:
            Loader(synced, database).snapshot_folder()
        release, start = parse_kb(options.kb, ReadOptions()), time.process_time()
        changed = sync_kb(synced, release)
        counts = {kind: len(changed[kind]) for kind in ("added", "updated", "removed")}
        yield counts | {"sync_cpu_seconds": round(time.process_time() - start)}
        for attempt in ("first", "again"):
            loops = []
            for folder in (synced, direct):
                copy = Folder(shutil.copytree(folder.path, Path(scratch, f"{folder.path.name}-{attempt}")))
                engine = stack.enter_context(closing(LocalEngine(copy)))
                loops.append(BatchLoop(engine, copy, stack.enter_context(copy.connect()), silent))
            seconds: list[list[float]] = [[], []]
            for number, batch in enumerate(batches):
                for side in (number % 2, 1 - number % 2):  # the second finds names in the process's caches
                    start = time.process_time()
                    list(loops[side].run(RecordSource(batch, detect=False)))
                    seconds[side].append(time.process_time() - start)
        ours, other = (sum(own[_WARM_UP:]) / _TIMED for own in seconds)
        yield {"time_ratio": round(ours / other, 2), "cpu_seconds": round(ours, 2), "other_seconds": round(other, 2)}


def _earlier_release(kb: Path) -> Iterator[Entity]:
    """Make a KB from which a tenth has to change: in equal parts added, updated and removed."""
    draw = random.Random(0)
    for entity in read_kb(kb):
        match int(3 * draw.random() / _CHANGED):
            case 0:
                pass
            case 1:
                yield entity.model_copy(update={"description": "", "aliases": entity.aliases[1:]})
            case 2:
                yield entity
                yield Entity(id=f"old-{entity.id}", title=f"{entity.title} (obsolete)", type=entity.type)
            case _:
                yield entity


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (opening, accuracy, sync)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="+", choices=benchmarks)
    parser.add_argument("--kb", type=Path, required=True)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--encodings", nargs="+", default=("on-demand", "ahead"))
    options = parser.parse_args()
    for name in options.names:
        for row in benchmarks[name](options):
            print(json.dumps({"benchmark": name} | row), flush=True)


if __name__ == "__main__":
    main()
