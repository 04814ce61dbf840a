"""Teach the default tagger `product` from a few Few-NERD sentences, and score it and the old types.

usage: python -m benchmarks.types_product OUTPUT_DIR [dev|test] [picked|queue|random]...     (reads $STREAMER_DATA)

picked: the first 500 sentences of train that hold a product
queue:  150 that the teaching queue chooses in train, given three example names, and answered from their gold
random: 450 of train

The stream is train's text. As in a workspace that has ingested it, its end serves as unlabelled text.
"""

import json
import os
import random
import sys
from collections.abc import Sequence
from itertools import accumulate, takewhile
from pathlib import Path

from benchmarks.types_pubmed import ENCODER, keep_only
from streamer.learning.install import UNLABELLED_CHARACTERS
from streamer.learning.learn import learn_types
from streamer.learning.scoring import gold_spans, micro_f1
from streamer.learning.tagger import TrainableTagger
from streamer.models.embedder import Embedder
from streamer.models.network import Hardware, Model
from streamer.models.prepare import prepare
from streamer.readers import read_labelled
from streamer.records import Document
from streamer.teaching.chunks import Offsets, Passage
from streamer.teaching.picker import Picker

TAGGER = "dslim/distilbert-NER"
OLD_TYPES = {"PER": "person", "LOC": "location", "ORG": "organization"}
EXAMPLES = ("iPhone", "Boeing 747", "Ford Mustang")
PICKED, QUEUED, RANDOM = 500, 150, 450


def picked(train: Sequence[Document]) -> list[Document]:
    return [sentence for sentence in train if sentence.mentions][:PICKED]


def queued(train: Sequence[Document]) -> list[Document]:
    picker = Picker(Embedder(Model.load(prepare(ENCODER, "encoder", "int8"), Hardware())))
    picker.add([Passage(sentence.text) for sentence in train])
    return answer(picker, train, EXAMPLES)


def answer(picker: Picker, train: Sequence[Document], examples: Sequence[str]) -> list[Document]:
    """Answer the picker's offers from the gold of `train`, and print how good its guesses were."""
    answers: dict[int, list[Offsets]] = {}
    guessed = right = 0
    while len(answers) < QUEUED:
        for offer in picker.offer(examples, answers):
            answers[offer.passage] = [(own.start, own.end) for own in train[offer.passage].mentions or ()]
            guessed, right = guessed + len(offer.spans), right + len({*offer.spans} & {*answers[offer.passage]})
    holding, names = sum(map(bool, answers.values())), sum(map(len, answers.values()))
    print(
        f"{holding} of {len(answers)} passages hold {names} names; {right} of {guessed} guesses were exact", flush=True
    )
    return [train[index] for index in answers]


def at_random(train: Sequence[Document]) -> list[Document]:
    return random.Random(0).sample(train, RANDOM)


def latest(stream: Sequence[Document], characters: int) -> list[str]:
    texts = [sentence.text for sentence in reversed(stream)]
    return texts[: len([*takewhile(lambda total: total < characters, accumulate(map(len, texts)))])]


def score(model: str | Path, sentences: Sequence[Document]) -> dict[str, float]:
    """Return the F1 of `product`, and of people, places and organisations together."""
    spans = TrainableTagger.load(model).find([sentence.text for sentence in sentences])
    found = [span._replace(type=OLD_TYPES.get(span.type, span.type)) for span in spans]
    return {
        name: round(micro_f1(gold_spans(sentences, types), [span for span in found if span.type in types]), 1)
        for name, types in (("product", {"product"}), ("old types", set(OLD_TYPES.values())))
    }


def main(corpus: Path, output: Path, split: str = "test", *wanted: str) -> None:
    choices = {"picked": picked, "queue": queued, "random": at_random}
    train = keep_only(read_labelled(corpus / "train.conll.gz"), "product")
    scored = read_labelled(corpus / f"{split}.conll.gz")
    for name in wanted or choices:
        if not (output / name).exists():
            unlabelled = latest(train, UNLABELLED_CHARACTERS)
            print(learn_types(TAGGER, choices[name](train), output / name, rehearsal=unlabelled).verdict, flush=True)
        print(name, json.dumps(score(output / name, scored)), flush=True)
    print("before", json.dumps(score(TAGGER, scored)))


if __name__ == "__main__":
    main(Path(os.environ["STREAMER_DATA"]) / "ner" / "fewnerd-coarse", Path(sys.argv[1]), *sys.argv[2:])
