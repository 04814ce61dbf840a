"""Do the pages slow down as a workspace grows? Times each page's requests at two sizes, against a real server.

    python -m benchmarks.page_scale FOLDER [--small 10000] [--large 1000000]

The workspaces are made in FOLDER and kept. Their documents and decisions are made up, so no model runs, but they are
stored by the code that stores a batch. Names follow Zipf's law: both the number of entities and the largest one grow.
"""

import argparse
import json
import random
import time
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from statistics import median

import httpx
import numpy as np

from jobs.metrics import Metrics
from jobs.server import serving
from streamer import Workspace
from streamer.batches import Batch
from streamer.linking.chains import Analysis, Chain, Decision, Evidence, Ranking
from streamer.models.tagger import Span
from streamer.newkb.describing import describe_touched
from streamer.newkb.storing import Storing
from streamer.records import Document
from streamer.store.database import now
from streamer.store.folder import Folder
from streamer.store.ledger import REPAIR, Ledger
from streamer.writer import Writer

_KB = Path(__file__).parent.parent / "examples" / "kb.jsonl"
_SYLLABLES = ["zor", "vex", "quil", "bran", "tav", "mox", "dru", "pell", "kas", "yun", "fim", "olg"]
_STEMS = ["".join(parts).title() for parts in product(_SYLLABLES, repeat=5)]
_TRADES = ["Labs", "Shipping", "Foods", "Bank"]
_NAMES, _REPEATS, _DOCUMENTS = 10, 2, 32  # names in a document, mentions of each, documents in a batch
_TIMED = 41
PAGES = {
    "overview": ["status", "batches?limit=60"],
    "review": ["questions"],
    "entities": ["entities"],
    "search: a whole name": ["entities?q=Zorzorzorzorzor Labs"],
    "search: two letters": ["entities?q=zo"],
    "search: a common last word": ["entities?q=shipping"],
    "search: the KB": ["entities?q=oslo"],
    "search: no match": ["entities?q=xylophone"],
    "entity: the largest new": ["entities/new:1", "mentions?entity=new:1", "history?entity=new:1"],
    "entity: the largest in the KB": ["entities/oslo", "mentions?entity=oslo", "history?entity=oslo"],
    "documents": ["documents"],
    "document": ["documents/d400"],
    "corrections": ["corrections"],
    "changes": ["changes?cursor=500"],
    "try a text": ["link"],
}
_TEXT = {"text": "Zorzorzorzorzor Labs opened a depot in Oslo, and Vexquil Bank may follow."}


class Filler:
    def __init__(self, writer: Writer) -> None:
        self._db, self._overlay = writer.desk.db, writer.desk.newkb.overlay
        self._draw, self._noise = random.Random(0), np.random.default_rng(0)
        self._ids: dict[int, str] = {}  # by rank

    def add_batch(self, number: int) -> None:
        ledger = Ledger(self._db)
        with self._db.transaction():
            self._db.insert("batches", time=now(), report="{}")
            made = [self._document(f"d{number * _DOCUMENTS + at}", ledger) for at in range(_DOCUMENTS)]
            documents, analyses, decisions = zip(*made, strict=True)
            storing = Storing(self._db, ledger, self._overlay, Batch(documents), 0)
            report = storing.store(documents, analyses, [each for own in decisions for each in own])
            self._db.execute("UPDATE batches SET report = ? WHERE number = ?", (report.model_dump_json(), report.batch))
            for target in ("oslo", "new:1"):  # so that histories grow too
                ledger.merge(self._ids.pop(max(self._ids)), target, "merge", REPAIR)
            describe_touched(self._db, ledger, 3)

    def _document(self, doc_id: str, ledger: Ledger) -> tuple[Document, Analysis, list[Decision]]:
        text, chains, decisions = "", [], []
        ranks = [min(len(_STEMS), int(self._draw.paretovariate(0.25))) - 1 for _ in range(_NAMES - 2)]
        for rank in (0, -1, *ranks):
            name = "Oslo" if rank < 0 else f"{_STEMS[rank]} {_TRADES[rank % len(_TRADES)]}"
            if rank >= 0 and rank not in self._ids:
                self._ids[rank] = ledger.issue()
            spans = []
            for _ in range(_REPEATS):
                spans.append(Span(len(text), len(text) + len(name), "ORG"))
                text += f"{name} was in the news again this week. "
            vector = self._noise.integers(-35, 35, self._overlay.snapshot.dimension, dtype=np.int8)
            chains.append(Chain(Evidence(doc_id, name, "", "ORG", vector, vector), tuple(spans), "", None, None, None))
            chance = round(self._draw.uniform(0.6, 1), 4)
            ranking = Ranking([("bergen", 1 - chance), ("lima", 0.01)], [("new:1", 0.03)], {})
            decisions.append(Decision("kb" if rank < 0 else "new", self._ids.get(rank, "oslo"), chance, ranking))
        return Document(id=doc_id, text=text, mentions=()), Analysis(doc_id, text, tuple(chains), ()), decisions


def build(path: Path, mentions: int) -> Path:
    workspace = Workspace.open(path, kb=_KB)
    if not workspace.status()["batches"]:
        with Writer.open(Folder(path), wait=0) as writer:
            filler = Filler(writer)
            for number in range(-(-mentions // (_NAMES * _REPEATS * _DOCUMENTS))):
                filler.add_batch(number)
        for mention_id in range(5, 2005, 100):
            workspace.correct("relink", mention_ids=[mention_id], target="new:")
    status = workspace.status()
    print(json.dumps({name: status[name] for name in ("mentions", "documents", "new_entities", "batches")}))
    return path


def milliseconds(client: httpx.Client, paths: Sequence[str]) -> float:
    start = time.perf_counter()
    for path in paths:
        (client.post(path, json=_TEXT) if path == "link" else client.get(path)).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--small", type=int, default=10_000)
    parser.add_argument("--large", type=int, default=1_000_000)
    options = parser.parse_args()
    paths = [build(options.folder / str(size), size) for size in (options.small, options.large)]
    with ExitStack() as stack:
        addresses = [stack.enter_context(serving(0, Metrics(), path)) for path in paths]
        clients = [httpx.Client(base_url=f"{each}/api/", timeout=600, trust_env=False) for each in addresses]
        print("| page | small, ms | large, ms | ratio |\n|---|--:|--:|--:|")
        for page, requests in PAGES.items():
            # The two take turns, so that other work on the machine slows both alike.
            rounds = [[milliseconds(client, requests) for client in clients] for _ in range(_TIMED)]
            small, large = map(median, zip(*rounds, strict=True))
            print(f"| {page} | {small:.1f} | {large:.1f} | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
