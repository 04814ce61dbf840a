"""One task, from the teacher's scores to the new prototypes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from streamer.errors import InputError, StreamerError
from streamer.learning import objectives
from streamer.learning.checkpoints import Checkpoints
from streamer.learning.descent import descend
from streamer.learning.methods import Method, Training
from streamer.learning.prototypes import Prototype, follow_drift, summarise
from streamer.learning.refit import Targets, chance_of_taught, refit_head
from streamer.learning.tagger import Tagger
from streamer.learning.tags import OUTSIDE, UNLABELLED
from streamer.learning.teacher import LocalTeacher, Scores, Teacher
from streamer.learning.windows import Window, tag_words
from streamer.progress import Progress, silent
from streamer.records import Document

_WINDOWS_PER_CALL = 256
_LIKELY_TAUGHT = 0.5
_FEWEST_SHOWN = 5  # words


@dataclass(frozen=True, slots=True)
class Task:
    """`documents` mark every mention of `types`, or have no `mentions` at all and are for rehearsal."""

    types: tuple[str, ...]
    documents: Sequence[Document]
    windows: Sequence[Window]


def train_task(
    tagger: Tagger,
    task: Task,
    prototypes: Sequence[Prototype],
    *,
    method: Method,
    training: Training,
    teacher: Teacher | None = None,
    checkpoints: Checkpoints | None = None,
    progress: Progress = silent,
) -> list[Prototype]:
    """Teach `tagger` the task in place, and return the prototypes to hand to the next one.

    `teacher` must hold the tagger as it is now, and defaults to the tagger itself. It scores each window
    once, also across a resume. Old types without a prototype get one from the teacher's predictions.
    """
    if not task.windows:
        raise InputError(f"there is no text to learn {', '.join(task.types)} from")
    known = len(tagger.tags)
    teacher = teacher or LocalTeacher(tagger)
    tagger.add_types(task.types, seed=training.seed + known)
    labelled = tagger.tags.indices(task.types)
    gold = torch.from_numpy(tag_words(task.windows, task.documents, tagger.tags, task.types))
    fingerprint = _fingerprint(tagger, task.windows, gold, method, training) if checkpoints else ""

    before = logits = None
    if known > 1 and method.needs_teacher:
        scores = _score_once(teacher, task.windows, checkpoints, fingerprint, progress)
        if scores.logits.shape != (len(gold), known):
            raise StreamerError(f"expected {(len(gold), known)} scores from the teacher, got {scores.logits.shape}")
        before, logits = torch.tensor(scores.features), torch.tensor(scores.logits)
    targets = Targets.from_task(gold, logits, labelled, len(tagger.tags))
    if before is not None and logits is not None and method.needs_prototypes:
        trusted = torch.ones_like(gold, dtype=torch.bool)
        if method.kind == "refit" and (gold == UNLABELLED).any():
            seen = gold != UNLABELLED
            own = _predicted_prototypes(prototypes, before[seen], logits[seen], gold[seen], labelled)
            taught = chance_of_taught(tagger.head, before, targets, seen, [*prototypes, *own], labelled)
            trusted = ~_mistaken(task, gold, logits.argmax(1), taught)
            targets.shares[~trusted] = 0
        predicted = _predicted_prototypes(prototypes, before[trusted], logits[trusted], gold[trusted], labelled)
        prototypes = [*prototypes, *predicted]

    anchor = tagger.head.weight.detach().clone()
    if method.kind == "refit" and before is not None:
        # With a head that already fits, the encoder has less reason to move.
        refit_head(tagger.head, before, targets, prototypes, anchor=anchor, seed=training.seed)
    descend(
        tagger,
        task.windows,
        _objective(method, gold, logits, labelled, targets, prototypes),
        training,
        pace=0.0 if method.kind == "ice" else method.pace if known > 1 else 1.0,
        checkpoints=checkpoints,
        fingerprint=fingerprint,
        progress=progress,
    )
    if not method.needs_prototypes:
        return []

    after = torch.from_numpy(tagger.read(task.windows, progress, "prototypes")[0])
    if method.kind == "refit":
        if before is not None:
            prototypes = follow_drift(prototypes, before, after)
        refit_head(tagger.head, after, targets, prototypes, anchor=anchor, seed=training.seed)
    return [*prototypes, *summarise(after, gold, labelled)]


def _mistaken(task: Task, gold: Tensor, teachers: Tensor, taught: Tensor) -> Tensor:
    """The rehearsed words to which the teacher gives an old tag, though they are likely of the new type.

    To rehearse a ship as a person would hide the very mentions that the user is after. But the examples can only tell
    the new type from an old one that they show too. What holds for a word in one place is taken to hold in all.
    """
    shown = torch.bincount(teachers[gold == OUTSIDE], minlength=int(teachers.max()) + 1)[teachers] >= _FEWEST_SHOWN
    named = (gold == UNLABELLED) & (teachers != OUTSIDE)
    words = [task.documents[at].text[start:end] for window in task.windows for at, start, end in window.words.tolist()]
    likely = set(compress(words, (named & shown & (taught >= _LIKELY_TAUGHT)).tolist()))
    return named & torch.tensor([word in likely for word in words])


def _objective(
    method: Method,
    gold: Tensor,
    teacher_logits: Tensor | None,
    labelled: Sequence[int],
    targets: Targets,
    prototypes: Sequence[Prototype],
) -> objectives.Objective:
    if method.kind == "ice":
        return objectives.Ice(gold, labelled)
    if teacher_logits is None:
        return objectives.CrossEntropy(gold)
    if method.kind == "selftrain":
        return objectives.CrossEntropy(objectives.relabel_outside(gold, teacher_logits))
    if method.kind == "is3":
        return objectives.Is3(method, gold, teacher_logits.softmax(1), prototypes)
    return objectives.SoftTargets(targets)


def _score_once(
    teacher: Teacher,
    windows: Sequence[Window],
    checkpoints: Checkpoints | None,
    fingerprint: str,
    progress: Progress,
) -> Scores:
    if checkpoints and (saved := checkpoints.load_scores(fingerprint)):
        return saved
    parts = []
    for start in range(0, len(windows), _WINDOWS_PER_CALL):
        progress("teacher", start, len(windows))
        parts.append(teacher.score(windows[start : start + _WINDOWS_PER_CALL]))
    progress("teacher", len(windows), len(windows))
    scores = Scores(np.concatenate([p.features for p in parts]), np.concatenate([p.logits for p in parts]))
    if checkpoints:
        checkpoints.save_scores(fingerprint, scores)
    return scores


def _predicted_prototypes(
    prototypes: Sequence[Prototype], features: Tensor, logits: Tensor, gold: Tensor, labelled: Sequence[int]
) -> list[Prototype]:
    predicted = logits.argmax(1)
    covered = torch.tensor([OUTSIDE, *labelled, *(prototype.tag for prototype in prototypes)])
    predicted[torch.isin(predicted, covered) | (gold > OUTSIDE)] = UNLABELLED
    return summarise(features, predicted, range(1, logits.shape[1]))


def _fingerprint(tagger: Tagger, windows: Sequence[Window], gold: Tensor, method: Method, training: Training) -> str:
    digest = hashlib.sha256(repr((tagger.tags, method, training)).encode())
    for tensor in (gold, *tagger.parameters()):
        digest.update(tensor.detach().cpu().numpy().tobytes())
    for window in windows:
        digest.update(window.tokens.tobytes())
    return digest.hexdigest()
