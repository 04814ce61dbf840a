"""Run the methods on the two reference corpora, one saved run at a time, and print the table so far.

usage: python -m benchmarks.types_methods OUTPUT_DIR CORPUS:SPLIT:METHOD:SEED...     (reads $STREAMER_DATA)
   as: python -m benchmarks.types_methods runs snips-restaurant:test:{default,is3,joint}:{0,1,2}
"""

import os
import sys
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks.types_pubmed import ENCODER
from streamer.learning.benchmark import Benchmark, Run
from streamer.learning.report import as_html, summarise_runs
from streamer.readers import read_labelled

# Types in each task, and how many training and scored sentences are taken from the start of the files.
CORPORA = {"snips-restaurant": (2, None, None), "fewnerd-coarse": (1, 4000, 800)}
RUN = TypeAdapter(Run)


def main(data: Path, output: Path, wanted: list[str]) -> None:
    for corpus, split, method, seed in (item.split(":") for item in wanted):
        path = output / f"{corpus}.{split}" / f"{method}.{seed}.json"
        if not path.exists():
            step, training, scored = CORPORA[corpus]
            train = read_labelled(data / corpus / "train.conll.gz")[:training]
            test = read_labelled(data / corpus / f"{split}.conll.gz")[:scored]
            run = Benchmark(train, test, first=step, step=step, model=ENCODER).run(method, seed=int(seed))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(RUN.dump_json(run))
    for folder in sorted({path.parent for path in output.glob("*/*.json")}):
        summaries = summarise_runs([RUN.validate_json(path.read_bytes()) for path in sorted(folder.glob("*.json"))])
        (folder / "report.html").write_text(as_html(summaries, title=folder.name), encoding="utf-8")
        for row in summaries:
            print(
                f"{folder.name} {row.method}: A_T {row.last} ± {row.last_deviation}, mean {row.mean}, "
                f"{row.task_seconds} CPU s a task, seeds {row.seeds}, steps {row.steps}"
            )


if __name__ == "__main__":
    main(Path(os.environ["STREAMER_DATA"]) / "ner", Path(sys.argv[1]), sys.argv[2:])
