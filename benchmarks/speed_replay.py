"""Do Ray's driver and object store hold the writer back? Feeds it from encoders that replay stored results.

    python -m benchmarks.speed_replay [--encoders 64] [--batches 160] [--stream pubmed]     (reads $STREAMER_DATA)

An encoder sleeps, in place of working, for so long that together they are a little faster than the writer. The ratio
is the time of the serial part over the time that passed: 1 if the writer never waits.
"""

import argparse
import json
import os
import pickle
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from typing import Any

from actors.cluster import ray_session
from benchmarks.speed_serial import SERIAL
from benchmarks.streams import stream_folder
from streamer.batches import BatchReport
from streamer.linking.chains import CandidateBatch
from streamer.linking.ranker import Ranker
from streamer.pipeline.engine import Engine, LocalEngine
from streamer.pipeline.loop import BatchLoop
from streamer.progress import silent
from streamer.readers import ReadOptions, read_labelled
from streamer.records import Document
from streamer.settings import Settings
from streamer.sources.finite import RecordSource
from streamer.store.folder import Folder
from streamer.workspace.batch_state import BatchState
from streamer.workspace.create import open_workspace

_SIZE = 32
_ENCODED = 8  # batches; the stream repeats them under other ids
_SPARE = 1.25  # the encoders' speed over the writer's


class Replayer:
    """Stands in for an encoder actor. A batch's first document names its result's file, and how long to sleep."""

    def __init__(self, *_: object) -> None:
        import ray

        self._report = SimpleNamespace(node_id=ray.get_runtime_context().get_node_id(), on_gpu=False, warnings=[])

    def start(self, *_: object) -> object:
        return self._report

    def run(self, _: str, state: Any, __: object) -> tuple[bytes, object]:
        told = state.batch.documents[0].extra
        time.sleep(told["sleep"])
        return Path(told["result"]).read_bytes() if "result" in told else pickle.dumps(state), self._report


class Recording(LocalEngine):
    """Keeps what it encodes."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        self.states: list[BatchState] = []
        self.encode = self._record

    def _record(self, state: BatchState, ranker: Ranker) -> BatchState:
        self.states.append(self._encoder.encode(state, ranker))
        return self.states[-1]


def _run(engine: Engine[Any], folder: Folder, documents: Iterable[Document]) -> Iterator[BatchReport]:
    with folder.connect() as database:
        loop = BatchLoop(engine, folder, database, silent)
        yield from (report for _, report in loop.run(RecordSource(documents, detect=False)))


def _serial(report: BatchReport) -> float:
    return sum(report.seconds.get(stage, 0) for stage in SERIAL)


def _store(state: BatchState, path: Path, sleep: float) -> Sequence[Document]:
    """Save an encoded batch under other ids, and return the documents that ask for it."""
    ids = {document.id: f"{path.name}.{document.id}" for document in state.batch.documents}
    told = {"result": str(path), "sleep": sleep}
    documents = tuple(own.model_copy(update={"id": ids[own.id], "extra": told}) for own in state.batch.documents)
    analyses = [
        replace(
            own,
            doc_id=ids[own.doc_id],
            chains=tuple(replace(c, evidence=replace(c.evidence, doc_id=ids[own.doc_id])) for c in own.chains),
        )
        for own in state.candidates.analyses
    ]
    batch, candidates = replace(state.batch, documents=documents), CandidateBatch(analyses, (), {})
    renamed = replace(state, batch=batch, candidates=candidates, token=path.name)
    path.write_bytes(pickle.dumps(renamed, pickle.HIGHEST_PROTOCOL))
    return documents


def _replaying(folder: Folder, settings: Settings) -> Engine[Any]:
    from actors import engine, remote_encoder  # only now, since Ray reads its settings on import

    vars(remote_encoder)["EncoderActor"] = Replayer
    return engine.RayEngine(folder, settings)


def measure(scratch: Path, stream: str, encoders: int, batches: int) -> dict[str, float]:
    kb, wanted = stream_folder(stream) / "kb.jsonl.gz", {"batch_size": _SIZE, "encoders": encoders}
    folder, settings = open_workspace(scratch / "ws", kb, wanted, ReadOptions())
    originals = read_labelled(stream_folder(stream) / "test.jsonl.gz")[: _ENCODED * _SIZE]
    with closing(Recording(folder)) as local:
        sleep = min(map(_serial, _run(local, folder, originals))) * encoders / _SPARE
    whole = [state for state in local.states if len(state.batch.documents) == _SIZE]
    replayed = [own for at in range(batches) for own in _store(whole[at % len(whole)], scratch / str(at), sleep)]

    os.environ["RAY_OVERRIDE_RESOURCES"] = json.dumps({"CPU": encoders})
    with ray_session(None), closing(_replaying(folder, settings)) as engine:
        idle = (Document(id=f"idle{number}", text="Nothing.", mentions=(), extra={"sleep": 3}) for number in count())
        list(_run(engine, folder, takewhile(lambda _: engine.stats().encoders < encoders, idle)))
        reports = _run(engine, folder, replayed)
        timed = [(time.perf_counter(), _serial(report), engine.stats().encoders) for report in reports]
    ends, serial, pool = zip(*timed, strict=True)
    seconds = ends[-1] - ends[0]
    return {
        "ratio": round(sum(serial[1:]) / seconds, 2),
        "seconds": round(seconds, 1),
        "median_encoders": median(pool),  # the pool shrinks as the stream runs out
        "sleep": round(sleep, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--encoders", type=int, default=64)
    parser.add_argument("--batches", type=int, default=160)
    parser.add_argument("--stream", default="pubmed")
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(Path(scratch), **vars(parser.parse_args()))))


if __name__ == "__main__":
    main()
