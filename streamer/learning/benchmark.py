"""Runs methods through the FG-a-PG-b protocol, and scores them after every task."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np

from streamer.errors import InputError
from streamer.learning.baselines.catalogue import BASELINES, Baseline, Learner
from streamer.learning.methods import DEFAULT, FINETUNE, METHODS, Method, Training
from streamer.learning.projection import Point, project
from streamer.learning.prototypes import Prototype
from streamer.learning.scoring import Shifts, confusion_matrix, f1_by_type, gold_spans, macro_f1
from streamer.learning.slicing import count_types, plan_tasks, slice_sentences
from streamer.learning.tagger import TrainableTagger
from streamer.learning.trainer import Task, train_task
from streamer.learning.windows import tag_words
from streamer.progress import Progress, silent
from streamer.records import Document

# Neither is a method of the protocol: `joint` sees all labels, `rehearsal` the text of earlier slices.
_OUTSIDE_PROTOCOL = {"joint": FINETUNE, "rehearsal": DEFAULT}
METHOD_NAMES = (*METHODS, *BASELINES, *_OUTSIDE_PROTOCOL)


@dataclass(frozen=True, slots=True)
class Step:
    """The tagger's scores after one task, on every test sentence, for the types learnt so far."""

    types: tuple[str, ...]
    f1: dict[str, float]
    shifts: Shifts
    cpu_seconds: float  # of the whole task, teacher and prototypes included; scoring is not


@dataclass(frozen=True, slots=True)
class Run:
    """One method's scores through all tasks, with one seed."""

    method: str
    seed: int
    steps: tuple[Step, ...]
    confusion: list[list[int]]  # after the last task: words by gold and predicted type, O first
    picture: tuple[Point, ...] = ()  # of the features after the last task, if it was asked for

    @property
    def curve(self) -> list[float]:
        return [macro_f1(step.f1) for step in self.steps]

    @property
    def last(self) -> float:
        """The macro-F1 after the last task, which the paper calls A_T."""
        return self.curve[-1]

    @property
    def mean(self) -> float:
        return fmean(self.curve)


def find_method(name: str) -> Method | Baseline:
    if name not in METHOD_NAMES:
        raise InputError(f"unknown method {name!r}: choose from {', '.join(METHOD_NAMES)}")
    return BASELINES.get(name) or (METHODS | _OUTSIDE_PROTOCOL)[name]


def keeps_samples(name: str) -> bool:
    """Tell whether the method carries labelled samples from one task to the next."""
    return name in BASELINES and BASELINES[name].keeps_samples


def _start(method: Method | Baseline) -> Learner:
    if isinstance(method, Baseline):
        return method.start()
    prototypes: list[Prototype] = []

    def learn(tagger: TrainableTagger, task: Task, training: Training, progress: Progress) -> None:
        nonlocal prototypes
        prototypes = train_task(tagger, task, prototypes, method=method, training=training, progress=progress)

    return learn


class Benchmark:
    """A corpus that is sliced into tasks. All methods get the same slices, batches and optimiser."""

    def __init__(
        self,
        train: Sequence[Document],
        test: Sequence[Document],
        *,
        first: int,
        step: int,
        model: str | Path,
        training: Training | None = None,
    ) -> None:
        if not count_types(train) or not count_types(test):
            raise InputError(f"the {'test' if count_types(train) else 'training'} sentences have no entity")
        self._tasks = plan_tasks(list(count_types(train)), first=first, step=step)
        self._slices = slice_sentences(train, self._tasks)
        self._train, self._test, self._model = train, test, model
        self._training = training or Training()

    def run(
        self,
        name: str,
        *,
        seed: int = 0,
        picture: bool = False,
        stop_after: int | None = None,
        progress: Progress = silent,
    ) -> Run:
        """Take a bare encoder through all tasks, or `stop_after` so many. `picture` adds a t-SNE of its features."""
        learn = _start(find_method(name))
        tagger = TrainableTagger.load(self._model)
        if tagger.tags.types:
            raise InputError(f"the benchmark starts from a bare encoder, but {self._model} already tags entities")
        tasks = self._make_tasks(tagger, name, seed)[:stop_after]
        training = replace(self._training, seed=seed)
        if name == "joint":
            # Joint training reads each sentence as often as the other methods do.
            sentences = len(self._train) / len(self._tasks)
            training = replace(training, epochs=training.epochs_for(sentences / training.batch_windows))
        texts = [sentence.text for sentence in self._test]
        windows = tagger.cutter(spaced=True).cut(texts)
        words = np.concatenate([window.words for window in windows])
        steps = []
        for number, task in enumerate(tasks, 1):
            labelled_progress = _labelled(progress, f"{name}, seed {seed}, task {number}/{len(tasks)}")
            old_types, started = len(tagger.tags.types), time.process_time()
            learn(tagger, task, training, labelled_progress)
            seconds = time.process_time() - started
            tags, (features, logits) = tagger.tags, tagger.read(windows, labelled_progress, "scoring")
            scores = f1_by_type(gold_spans(self._test, tags.types), tags.decode(texts, words, logits))
            gold = tag_words(windows, self._test, tags, tags.types)
            confusion = confusion_matrix(gold, logits.argmax(1), tags)
            steps.append(Step(task.types, scores, Shifts.from_confusion(confusion, old_types), seconds))
        return Run(name, seed, tuple(steps), confusion.tolist(), project(features, gold) if picture else ())

    def _make_tasks(self, tagger: TrainableTagger, name: str, seed: int) -> list[Task]:
        cutter, rng = tagger.cutter(spaced=True), random.Random(seed)

        def task(types: Sequence[str], sentences: Sequence[Document]) -> Task:
            return Task(tuple(types), sentences, cutter.cut([sentence.text for sentence in sentences]))

        if name == "joint":
            return [task([kind for types in self._tasks for kind in types], self._train)]
        tasks: list[Task] = []
        earlier: list[Document] = []
        for types, own in zip(self._tasks, self._slices, strict=True):
            tasks.append(task(types, [*own, *rng.sample(earlier, min(len(own), len(earlier)))]))
            if name == "rehearsal":
                earlier += [Document(id=sentence.id, text=sentence.text) for sentence in own]
        return tasks


def _labelled(progress: Progress, label: str) -> Progress:
    def report(task: str, done: int, total: int | None) -> None:
        progress(f"{label}: {task}", done, total)

    return report
