"""One side of `benchmarks.speed_serial`. It is run as a script, under this release of Streamer or under the first.

speed_serial_side.py ingest WORKSPACE KB DOCUMENTS      takes one batch for each line of standard input
speed_serial_side.py load WORKSPACE                     prints the bytes of memory that loading the NEW-KB takes
"""

import json
import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil

from streamer import Workspace
from streamer.store.folder import Folder

BATCH = 32


def in_turns(path: str) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(Path(path).read_text(encoding="utf-8").splitlines()):
        if number % BATCH == 0:
            print(flush=True)
            sys.stdin.readline()
        yield json.loads(line)


def load(workspace: str) -> int:
    is_first_release = find_spec("streamer.writer")
    module = import_module("streamer.writer" if is_first_release else "streamer.workspace.writer")
    with module.Writer.open(Folder(Path(workspace)), wait=0) as writer:
        before = psutil.Process().memory_info().rss
        (writer.desk if is_first_release else writer.context).newkb  # noqa: B018
        return int(psutil.Process().memory_info().rss - before)


if __name__ == "__main__":
    if sys.argv[1] == "ingest":
        Workspace.open(sys.argv[2], kb=sys.argv[3], settings={"batch_size": BATCH}).ingest(in_turns(sys.argv[4]))
    else:
        print(load(sys.argv[2]))
