"""The ratios of docs/speed.md, each measured side by side on the cores that this process may use.

python -m benchmarks.speed raw given ray indexing length opening [--kb mesh.jsonl.gz] [--tagger FOLDER]

It reads $STREAMER_DATA. The comparisons with plain transformers are by CPU time, so other load disturbs them less.
"""

import argparse
import gc
import gzip
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from uuid import uuid4

from benchmarks import speed_plain
from benchmarks.speed_serial import SERIAL
from benchmarks.streams import stream_folder
from benchmarks.synthetic import STREAMER
from jobs.driver import started
from streamer.batches import BatchReport
from streamer.kb.entry import embed_entities
from streamer.kb.indexing import index_kb
from streamer.kb.table import TABLE, KbTable, write_table
from streamer.pipeline.loop import BatchLoop
from streamer.progress import silent
from streamer.readers import ReadOptions, read_kb, read_labelled
from streamer.records import Document
from streamer.settings import Settings
from streamer.sources.finite import RecordSource
from streamer.vectors import Vectors
from streamer.workspace.create import open_workspace
from streamer.workspace.loader import Loader

Row = dict[str, object]

_RAW_CHARACTERS = 120_000
_GIVEN = 160  # documents
_INDEXED = 2048  # entities
_OPENINGS = 3


def documents(stream: str, split: str) -> list[Document]:
    return read_labelled(stream_folder(stream) / f"{split}.jsonl.gz")


def opening_of(stream: str, split: str, characters: int) -> list[Document]:
    """Return the first documents, without their mentions."""
    taken = []
    for document in documents(stream, split):
        if characters > 0:
            taken.append(document.model_copy(update={"mentions": None}))
        characters -= len(document.text)
    return taken


def ingested(
    stream: str,
    warm_up: Sequence[Document],
    timed: Sequence[Document],
    engine: str = "local",
    size: int = 32,
    *,
    tagger: str = Settings().tagger,
    clock: Callable[[], float] = time.perf_counter,
) -> tuple[float, BatchReport]:
    """Return the seconds from the first timed document to the last commit, in a fresh workspace."""
    with tempfile.TemporaryDirectory() as scratch:
        kb = stream_folder(stream) / "kb.jsonl.gz"
        folder, settings = open_workspace(Path(scratch), kb, {"batch_size": size, "tagger": tagger}, ReadOptions())
        with started(engine, None, folder, settings) as running, folder.connect() as database:
            loop = BatchLoop(running, folder, database, silent)
            list(loop.run(RecordSource(warm_up, detect=False)))
            start = clock()
            report = sum((report for _, report in loop.run(RecordSource(timed, detect=False))), BatchReport())
            return clock() - start, report


def _compared(ours: float, plain: float, report: BatchReport) -> Row:
    stages = {stage: round(seconds, 2) for stage, seconds in report.seconds.items()}
    serial = sum(report.seconds[stage] for stage in SERIAL) / sum(report.seconds.values())
    return _ratio(ours, plain) | {
        "serial_share": round(serial, 3),
        **report.model_dump(include={"documents", "mentions", "tagged_words"}),
        "stages": stages,
    }


def _ratio(ours: float, other: float) -> Row:
    return {"speed_ratio": round(other / ours, 2), "seconds": round(ours, 2), "other_seconds": round(other, 2)}


def raw(options: argparse.Namespace) -> Iterator[Row]:
    """Compare the whole job, with `--tagger` or the default one, with the default one's pipeline."""
    for stream in ("news", "wiki"):
        warm_up, timed = opening_of(stream, "dev", 1), opening_of(stream, "test", _RAW_CHARACTERS)
        ours, report = ingested(stream, warm_up, timed, tagger=options.tagger, clock=time.process_time)
        yield {"stream": stream} | _compared(ours, speed_plain.detecting(timed), report)


def given(_: argparse.Namespace) -> Iterator[Row]:
    timed = documents("pubmed", "test")[:_GIVEN]
    ours, report = ingested("pubmed", documents("pubmed", "dev")[:2], timed, clock=time.process_time)
    entities = sum(1 for _ in read_kb(stream_folder("pubmed") / "kb.jsonl.gz", ReadOptions()))
    yield _compared(ours, speed_plain.linking(timed, entities), report)


def ray(_: argparse.Namespace) -> Iterator[Row]:
    """Compare Ray with the local engine, after a warm-up in which the pool of encoders fills the cores."""
    for name, warm_up, timed in (
        ("pubmed", documents("pubmed", "train")[:320], documents("pubmed", "test")),
        ("wiki", opening_of("wiki", "dev", _RAW_CHARACTERS), opening_of("wiki", "test", 2 * _RAW_CHARACTERS)),
    ):
        size = len(timed) // 16
        local, remote = (ingested(name, warm_up, timed, engine, size)[0] for engine in ("local", "ray"))
        yield {"stream": name, "batch_size": size} | _ratio(remote, local)


def indexing(_: argparse.Namespace) -> Iterator[Row]:
    """Compare indexing with plain transformers. Our time includes the index by spelling and the lexicon."""
    entities = list(islice(read_kb(stream_folder("pubmed") / "kb.jsonl.gz", ReadOptions()), 0, 14 * _INDEXED, 14))
    texts: list[str] = []
    with tempfile.TemporaryDirectory() as name:
        folder, _settings = open_workspace(Path(name, "ws"), None, {}, ReadOptions())
        with folder.connect() as database:
            loader = Loader(folder, database)
            embedder, encoder = loader.embedder, loader.encoder_folder
        embedder.embed(["warm up"])

        def embed(some: Sequence[str]) -> Vectors:
            texts.extend(some)
            return embedder.embed(some, together=True)

        write_table(entities, Path(name))
        parts = partial(map, partial(embed_entities, embed=embed))
        start = time.process_time()
        snapshot = index_kb(Path(name, TABLE), uuid4().hex, encoder, parts, silent)
        ours, count = time.process_time() - start, len(KbTable.open(snapshot / TABLE))
        shutil.rmtree(snapshot)
    yield {"entities": count, "texts": len(texts)} | _ratio(ours, speed_plain.encoding(texts))


def length(_: argparse.Namespace) -> Iterator[Row]:
    """Compare one document, raw or with given mentions, with one that is ten times as long."""
    pool = documents("pubmed", "test")
    for name, count, tagged in (("raw", 8, True), ("given", 40, False)):
        short, long = (
            ingested("pubmed", [_joined(pool[-1:], tagged)], [_joined(pool[:size], tagged)])[0]
            / sum(len(document.text) for document in pool[:size])
            for size in (count, 10 * count)
        )
        yield {"input": name, "cost_of_ten_times_the_length": round(10 * long / short, 1)}


def _joined(parts: Sequence[Document], tagged: bool) -> Document:
    text, mentions = "", []
    for part in parts:
        shifted = (
            {"start": mention.start + len(text), "end": mention.end + len(text)} for mention in part.mentions or ()
        )
        mentions += [mention.model_copy(update=next(shifted)) for mention in part.mentions or ()]
        text += f"{part.text}\n\n"
    return Document(id=uuid4().hex, text=text, mentions=None if tagged else tuple(mentions))


def opening(options: argparse.Namespace) -> Iterator[Row]:
    """Time the whole command, from a new process and a new workspace to one committed batch."""
    if (kb := options.kb) is None:
        raise SystemExit("`opening` needs --kb, a large KB as .jsonl.gz")
    with tempfile.TemporaryDirectory() as name, gzip.open(kb) as lines:
        small, batch = Path(name, "small.jsonl"), Path(name, "batch.jsonl")
        small.write_bytes(b"".join(islice(lines, 100)))
        with gzip.open(stream_folder("pubmed") / "test.jsonl.gz") as test:
            batch.write_bytes(b"".join(islice(test, 32)))

        def seconds(kb: Path, engine: str) -> float:
            flags = "--kb", kb, "--workspace", Path(name, uuid4().hex), "--engine", engine
            start = time.perf_counter()
            subprocess.run([*STREAMER, "ingest", batch, *flags], check=True, capture_output=True)
            return time.perf_counter() - start

        for path in (small, kb):
            seconds(path, "local")  # indexes it
        for engine in ("local", "ray"):
            rounds = [(seconds(kb, engine), seconds(small, engine)) for _ in range(_OPENINGS)]
            large, few = (round(median(own), 2) for own in zip(*rounds, strict=True))
            yield {"engine": engine, "time_ratio": round(large / few, 2), "seconds": large, "other_seconds": few}


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (raw, given, ray, indexing, length, opening)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="+", choices=benchmarks)
    parser.add_argument("--kb", type=Path)
    parser.add_argument("--tagger", default=Settings().tagger, help="for our side of `raw`")
    options = parser.parse_args()
    gc.freeze()  # or our side would keep scanning torch and transformers, which `streamer ingest` does not import
    for name in options.names:
        for row in benchmarks[name](options):
            print(json.dumps({"benchmark": name} | row), flush=True)


if __name__ == "__main__":
    main()
