"""Run the methods on the two reference corpora, one saved run at a time, and print the table so far.

usage: python -m benchmarks.types_methods OUTPUT_DIR CORPUS:SPLIT:METHOD:SEED...     (reads $STREAMER_DATA)
   as: python -m benchmarks.types_methods runs snips-restaurant:test:{default,is3,joint}:{0,1,2}

SPLIT is `dev` or `test`, with the usual learning rates, or `tuned`: test, with those of `GRID` that do best on dev.
"""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks.types_pubmed import ENCODER
from streamer.files.drafts import drafted
from streamer.learning.benchmark import Benchmark, Run, find_method
from streamer.learning.methods import Training
from streamer.learning.report import SAMPLES_NOTE, as_html, summarise_runs
from streamer.readers import read_labelled

# Types in each task, and how many training and scored sentences are taken from the start of the files.
CORPORA = {"snips-restaurant": (2, None, None), "fewnerd-coarse": (1, 4000, 800)}
# The usual rates come first, so that they win a tie.
GRID = [Training(learning_rate=times * 2e-4, head_learning_rate=times * 3e-3) for times in (1, 0.5, 2)]
SEARCH_SEED, SEARCH_TASKS = 0, 3
RUN = TypeAdapter(Run)


@dataclass(frozen=True, slots=True)
class SavedRuns:
    """The runs on one corpus. Each is saved in `output` when it ends, and is never made again."""

    data: Path
    output: Path
    corpus: str
    model: str | Path

    def get(self, split: str, method: str, seed: int) -> Run:
        path = self.output / f"{self.corpus}.{split}" / f"{method}.{seed}.json"
        if split == "tuned":
            return self._run(path, "test", method, seed, self.search(method))
        return self._run(path, split, method, seed, Training())

    def search(self, method: str) -> Training:
        """Return the point of `GRID` at which the method has the highest F1 on dev after its first tasks."""
        scores = {}
        for training in GRID:
            path = self.output / f"{self.corpus}.search" / method / f"{_rates(training)}.json"
            scores[training] = self._run(path, "dev", method, SEARCH_SEED, training, stop_after=SEARCH_TASKS).last
        best = max(GRID, key=scores.__getitem__)
        tried = ", ".join(f"{_rates(training)} {score:.1f}" for training, score in scores.items())
        print(f"{self.corpus} {method}: chose {_rates(best)} by F1 on dev, from {tried}", flush=True)
        return best

    def _run(
        self, path: Path, split: str, method: str, seed: int, training: Training, stop_after: int | None = None
    ) -> Run:
        if not path.exists():
            step, taught, scored = CORPORA[self.corpus]
            train = read_labelled(self.data / self.corpus / "train.conll.gz")[:taught]
            test = read_labelled(self.data / self.corpus / f"{split}.conll.gz")[:scored]
            benchmark = Benchmark(train, test, first=step, step=step, model=self.model, training=training)
            run = benchmark.run(method, seed=seed, picture=not stop_after, stop_after=stop_after)
            with drafted(path) as draft:
                draft.write_bytes(RUN.dump_json(run))
        return RUN.validate_json(path.read_bytes())


def _rates(training: Training) -> str:
    return f"encoder={training.learning_rate:g}_head={training.head_learning_rate:g}"


def report(folder: Path) -> None:
    """Write the page of the runs in `folder`, and print their table."""
    summaries = summarise_runs([RUN.validate_json(path.read_bytes()) for path in sorted(folder.glob("*.json"))])
    (folder / "report.html").write_text(as_html(summaries, title=folder.name), encoding="utf-8")
    for row in summaries:
        print(
            f"{folder.name} {row.label}: A_T {row.last} ± {row.last_deviation}, mean {row.mean}, "
            f"{row.task_seconds} CPU s a task, seeds {row.seeds}, steps {row.steps}"
        )
    if any(row.keeps_samples for row in summaries):
        print(SAMPLES_NOTE)


def main(data: Path, output: Path, wanted: list[str], model: str | Path = ENCODER) -> None:
    items = [item.split(":") for item in wanted]
    for _, _, method, _ in items:
        find_method(method)  # a misspelt name should not wait for the hours of runs before it
    for corpus, split, method, seed in items:
        SavedRuns(data, output, corpus, model).get(split, method, int(seed))
    for folder in sorted({path.parent for path in output.glob("*/*.json")}):
        report(folder)


if __name__ == "__main__":
    main(Path(os.environ["STREAMER_DATA"]) / "ner", Path(sys.argv[1]), sys.argv[2:])
