"""Compares the writer with that of an earlier release: the time of the serial part, and the disk and memory it takes.

    python -m benchmarks.speed_serial RELEASE pubmed new-names [--documents 3200]     (reads $STREAMER_DATA)

RELEASE is a folder with the other release's code. The two take turns, batch by batch, and the first batch is not timed.
"""

import argparse
import gzip
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks import new_names, speed_serial_side
from benchmarks.streams import stream_folder
from benchmarks.synthetic import KB

SERIAL = ("search_new", "link", "nil", "cluster", "commit")
_HERE = Path(__file__).parent.parent


def _side(code: Path, *arguments: object) -> subprocess.Popen[str]:
    command = [sys.executable, "-P", speed_serial_side.__file__, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(code)}
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ingest_in_turns(sides: dict[Path, Path], kb: Path, documents: Path) -> None:
    """Ingest the documents with each folder of code, into its workspace."""
    with ExitStack() as stack:
        running = [stack.enter_context(_side(code, "ingest", own, kb, documents)) for code, own in sides.items()]
        running = [side for side in running if side.stdout and side.stdout.readline()]
        while running:
            side = running.pop(0)
            print(file=side.stdin, flush=True)
            if side.stdout and side.stdout.readline():
                running.append(side)
            elif side.wait():
                raise SystemExit("an ingestion failed")


def figures(workspace: Path) -> dict[str, float]:
    with closing(sqlite3.connect(workspace / "streamer.db")) as database:
        seconds: Counter[str] = Counter()
        for (report,) in database.execute("SELECT report FROM batches WHERE number > 1"):
            seconds.update(json.loads(report)["seconds"])
        mentions, entities = database.execute("SELECT mentions, entities FROM totals").fetchone()
        (size,) = database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    serial = {stage: round(seconds[stage], 2) for stage in SERIAL}
    return {"seconds": round(sum(serial.values()), 2), **serial, "entities": entities, "disk": size // mentions}


def memory(code: Path, workspace: Path, small: Path) -> int:
    """Return the bytes that the writer holds for each entity that `workspace` has more than `small`."""
    large, few = (int(_side(code, "load", own).communicate()[0]) for own in (workspace, small))
    return round((large - few) / (figures(workspace)["entities"] - figures(small)["entities"]))


def compare(release: Path, stream: str, count: int, scratch: Path) -> dict[str, object]:
    documents, opening = scratch / "documents.jsonl", scratch / "opening.jsonl"
    sides = {_HERE: scratch / "ours", release: scratch / "theirs"}
    if stream == "new-names":
        kb, lines = KB, [json.dumps(document) for document in new_names.documents(count)]
    else:
        kb = stream_folder(stream) / "kb.jsonl.gz"
        lines = gzip.decompress((stream_folder(stream) / "test.jsonl.gz").read_bytes()).decode().splitlines()
    documents.write_text("\n".join(lines[:count]), encoding="utf-8")
    ingest_in_turns(sides, kb, documents)
    ours, theirs = map(figures, sides.values())
    if stream == "new-names":
        opening.write_text(lines[0], encoding="utf-8")
        ingest_in_turns({code: own.with_suffix(".small") for code, own in sides.items()}, kb, opening)
        ours["memory"], theirs["memory"] = (memory(code, own, own.with_suffix(".small")) for code, own in sides.items())
    ratios = {name: round(ours[name] / theirs[name], 2) for name in ("seconds", "disk", "memory") if name in ours}
    return {"stream": stream, "ratios": ratios, "ours": ours, "theirs": theirs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("release", type=Path)
    parser.add_argument("streams", nargs="+")
    parser.add_argument("--documents", type=int, default=3200)
    options = parser.parse_args()
    for stream in options.streams:
        with tempfile.TemporaryDirectory() as scratch:
            print(json.dumps(compare(options.release, stream, options.documents, Path(scratch))), flush=True)


if __name__ == "__main__":
    main()
