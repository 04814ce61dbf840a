"""Trains the student on the teacher's scores, and compares the two on held-out text."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional

from streamer.files.cache import digest
from streamer.files.drafts import drafted
from streamer.learning.checkpoints import Checkpoints
from streamer.learning.descent import descend
from streamer.learning.distillation.student import fix_vectors, make_student
from streamer.learning.judge import Judge
from streamer.learning.learn import LearningReport
from streamer.learning.methods import Training
from streamer.learning.tagger import TrainableTagger, best_device
from streamer.learning.tags import TagSet
from streamer.learning.teacher import LocalTeacher, Scores, Teacher
from streamer.learning.trainer import score_once
from streamer.learning.verdict import Margins, compare_taggers
from streamer.learning.windows import Window
from streamer.models.card import GUESSED_TYPES
from streamer.progress import Progress
from streamer.records import Document
from streamer.settings import Device

ENCODER = "encoder"  # the folder, within the teacher's, of the encoder that the student is made from
_TEMPERATURE = 2.0
_FEWEST_EPOCHS, _MOST_EPOCHS = 3, 8
_TRAINING = Training(learning_rate=3e-4, batch_windows=16, batch_tokens=520)  # two whole windows


@dataclass(frozen=True)
class DistillationJob:
    """The `Job` that trains a student.

    `tokens` is how many the student may be trained on in all epochs, if the teacher took no time. A token that the
    teacher reads counts as `teacher_cost` of them. Text that would leave too few epochs is not read.
    """

    base: str
    train: Sequence[str]
    held_out: Sequence[str]
    tokens: int
    teacher_cost: float
    checkpoints: Path
    device: Device = "auto"

    def run(self, model: Path, output: Path, progress: Progress, teacher: Teacher | None = None) -> LearningReport:
        old, checkpoints = TrainableTagger.load(model, best_device(self.device)), Checkpoints(self.checkpoints)
        student = make_student(old, model / ENCODER)
        windows, training = self._plan(student.cutter().cut_and_join(self.train, random.Random(0)))
        fingerprint = digest(self.base, self.train, len(windows), repr(training))
        scorer = _WithoutFeatures(teacher or LocalTeacher(old))
        _, logits, _ = score_once(scorer, windows, 0, checkpoints, fingerprint, progress)
        descend(
            student,
            windows,
            _Imitation((logits / _TEMPERATURE).softmax(1)),
            training,
            lr_scale=1.0,
            checkpoints=checkpoints,
            fingerprint=fingerprint,
            progress=progress,
        )
        fix_vectors(student)
        guessed = getattr(old.network.config, GUESSED_TYPES, ())
        student.tags = _with_strict_types(old.tags, logits.argmax(1), guessed)
        scored = [Document(id=str(number), text=text) for number, text in enumerate(self.held_out)]
        judge = Judge(old, scored, (), (), progress)
        after = student.find(self.held_out, progress, "scoring the new tagger")
        before, types = judge.spans_to_keep(after), old.tags.types
        verdict = compare_taggers(
            scored, before, after, old_types=types, taught=(), chance=judge.chance, margins=Margins()
        )
        output.parent.mkdir(parents=True, exist_ok=True)
        with drafted(output) as draft:
            student.save(draft)
        checkpoints.clear()
        return LearningReport(output, types, (), "held out", verdict)

    def _plan(self, windows: Sequence[Window]) -> tuple[Sequence[Window], Training]:
        """Return the first windows that there is time for. If that is all of them, they get more epochs."""
        most = self.tokens / (self.teacher_cost + _FEWEST_EPOCHS)
        totals = list(accumulate(len(window.tokens) for window in windows))
        count = max(1, sum(total <= most for total in totals))
        epochs = int(self.tokens / totals[count - 1] - self.teacher_cost)
        return windows[:count], replace(_TRAINING, epochs=min(max(epochs, _FEWEST_EPOCHS), _MOST_EPOCHS))


def _with_strict_types(tags: TagSet, teacher_tags: Tensor, guessed: Collection[str]) -> TagSet:
    """Make strict the types whose mentions the teacher mostly opens with B-, which spares the student fragments.

    A teacher that learnt IOB1 opens them with I-. A `guessed` type stays as it is, as a strict one counts as sure.
    """

    def opens_with_b(name: str) -> bool:
        begins, goes_on = teacher_tags == tags.begin(name), teacher_tags == tags.begin(name) + 1
        return bool(begins.sum() > (goes_on[1:] & ~(begins | goes_on)[:-1]).sum())

    strict = (name for name in tags.types if name in tags.strict or (name not in guessed and opens_with_b(name)))
    return replace(tags, strict=tuple(strict))


@dataclass(frozen=True, slots=True)
class _WithoutFeatures:
    """A teacher that leaves out its features, which would fill the memory and the checkpoints to no purpose."""

    teacher: Teacher

    def score(self, windows: Sequence[Window], depth: int) -> Scores:
        scores = self.teacher.score(windows, depth)
        return replace(scores, features=scores.features[:, :0])


@dataclass(frozen=True, slots=True)
class _Imitation:
    """The divergence from the teacher's softened probabilities, `wanted` (words, tags)."""

    wanted: Tensor

    def __call__(self, head: nn.Linear, features: Tensor, rows: Tensor) -> Tensor:
        own = (head(features) / _TEMPERATURE).log_softmax(1)
        return functional.kl_div(own, self.wanted[rows].to(features.device), reduction="batchmean")
