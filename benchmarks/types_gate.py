"""Train good and deliberately bad taggers, and compare the gate's verdict with what they lost by gold labels.

usage: python -m benchmarks.types_gate OUTPUT_DIR [CORPUS...]     (reads $STREAMER_DATA)

The gate sees unlabelled sentences of train, and the gold F1 of the old types is measured on test. The old tagger
of `fewnerd-coarse` is the default one, and that of `snips` is first learnt. A finished run is not made again.
"""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.types_product import OLD_TYPES, TAGGER
from benchmarks.types_pubmed import ENCODER
from streamer.learning.learn import learn_types
from streamer.learning.methods import DEFAULT, EXTENDNER, FINETUNE, IS3, METHODS, Method, Training
from streamer.learning.scoring import gold_spans, micro_f1
from streamer.learning.slicing import count_types
from streamer.learning.tagger import TrainableTagger
from streamer.readers import read_labelled
from streamer.records import Document

OLD_SENTENCES, TAUGHT_SENTENCES, JUDGED_SENTENCES, SCORED_SENTENCES = 1200, 100, 400, 800


@dataclass(frozen=True)
class Trial:
    """One training. It teaches `type`, from sentences that were picked for holding it."""

    name: str
    type: str
    method: Method
    training: Training


_TOP = Training.for_encoder(768, 6)
TRIALS = {
    "snips": [
        Trial("default", "artist", DEFAULT, Training(epochs=4)),
        Trial("default", "city", DEFAULT, Training(epochs=4)),
        Trial("default, rate x 10", "city", replace(DEFAULT, lr_scale=5), Training(epochs=4)),
        Trial("ice", "artist", METHODS["ice"], Training(epochs=2)),
        Trial("is3", "artist", IS3, Training(epochs=4)),
        Trial("is3", "city", IS3, Training(epochs=2)),
        Trial("extendner", "city", EXTENDNER, Training(epochs=6)),
        Trial("selftrain", "artist", METHODS["selftrain"], Training(epochs=4)),
        Trial("finetune", "city", FINETUNE, Training(epochs=1)),
        Trial(
            "finetune, rate / 10", "artist", FINETUNE, Training(epochs=1, learning_rate=2e-5, head_learning_rate=3e-4)
        ),
    ],
    "fewnerd-coarse": [
        Trial("default", "art", DEFAULT, replace(_TOP, epochs=3)),
        Trial("default, rate x 20", "event", replace(DEFAULT, lr_scale=10), replace(_TOP, epochs=3)),
        Trial("is3", "event", IS3, replace(_TOP, epochs=2)),
        Trial("finetune", "art", FINETUNE, replace(_TOP, epochs=1)),
    ],
}


def marking(sentences: Sequence[Document], types: set[str]) -> list[Document]:
    return [
        sentence.model_copy(update={"mentions": tuple(own for own in sentence.mentions or () if own.type in types)})
        for sentence in sentences
    ]


def gold_f1(model: str | Path, sentences: Sequence[Document], names: Mapping[str, str]) -> float:
    """Return the F1 of the old types together. `names` gives each the name that it has in the gold labels."""
    found = TrainableTagger.load(model).find([sentence.text for sentence in sentences])
    renamed = [span._replace(type=names[span.type]) for span in found if span.type in names]
    return micro_f1(gold_spans(sentences, set(names.values())), renamed)


def run_trials(corpus: Path, output: Path) -> None:
    train, test = read_labelled(corpus / "train.conll.gz"), read_labelled(corpus / "test.conll.gz")[:SCORED_SENTENCES]
    trials, base, names = TRIALS[corpus.name], TAGGER, OLD_TYPES
    if corpus.name == "snips":
        old = set(count_types(train[:OLD_SENTENCES])) - {trial.type for trial in trials}
        base, names = str(output / "old"), {kind: kind for kind in old}
        if not Path(base).exists():
            learn_types(ENCODER, marking(train[:OLD_SENTENCES], old), Path(base))
    unlabelled = [Document(id=sentence.id, text=sentence.text) for sentence in train[-JUDGED_SENTENCES:]]
    before = gold_f1(base, test, names)
    for number, trial in enumerate(trials):
        if not (saved := output / f"{number}.json").exists():
            taught = [own for own in marking(train[OLD_SENTENCES:], {trial.type}) if own.mentions][:TAUGHT_SENTENCES]
            report = learn_types(
                base, taught, output / str(number), dev=unlabelled, method=trial.method, training=trial.training
            )
            lost = before - gold_f1(report.folder, test, names)
            row = {"run": f"{trial.name}, {trial.type}", "before": round(before, 1), "lost": round(lost, 1)}
            row |= {"estimated": round(report.verdict.estimated_loss or 0, 1), "refused for": report.verdict.forgotten}
            saved.write_text(json.dumps(row))
        print(corpus.name, saved.read_text(), flush=True)


if __name__ == "__main__":
    for name in sys.argv[2:] or TRIALS:
        run_trials(Path(os.environ["STREAMER_DATA"]) / "ner" / name, Path(sys.argv[1]) / name)
