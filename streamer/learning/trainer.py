"""Trains one task: gets the teacher's scores, runs the method, and makes the new prototypes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from streamer.errors import InputError, StreamerError
from streamer.learning import objectives
from streamer.learning.checkpoints import Checkpoints
from streamer.learning.descent import descend
from streamer.learning.layers import layer_stack
from streamer.learning.methods import Method, Training
from streamer.learning.prototypes import Prototype, follow_drift, summarise
from streamer.learning.refit import Targets, probability_of_taught, refit_head
from streamer.learning.tagger import TrainableTagger
from streamer.learning.tags import OUTSIDE, UNLABELLED
from streamer.learning.teacher import LocalTeacher, Teacher
from streamer.learning.unlabelled import (
    favour_if_few,
    find_mistaken,
    find_taught_spellings,
    spell_words,
    weigh_against_types,
)
from streamer.learning.windows import Window, tag_words
from streamer.progress import Progress, silent
from streamer.records import Document

_WINDOWS_PER_CALL = 128


@dataclass(frozen=True, slots=True)
class Task:
    """The data of one task. A document marks every mention of `types`, or has no `mentions` and is rehearsed."""

    types: tuple[str, ...]
    documents: Sequence[Document]
    windows: Sequence[Window]


def train_task(
    tagger: TrainableTagger,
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
    tagger.add_types(task.types, seed=training.seed + known, strict=not method.distant)
    labelled = tagger.tags.indices(task.types)
    gold = torch.from_numpy(tag_words(task.windows, task.documents, tagger.tags, task.types))
    fingerprint = _fingerprint(tagger, task.windows, gold, method, training) if checkpoints else ""

    before = logits = None
    if known > 1 and method.needs_teacher:
        depth = training.frozen_layers(len(layer_stack(tagger.network)))
        before, logits, windows = score_once(teacher, task.windows, depth, checkpoints, fingerprint, progress)
        if logits.shape != (len(gold), known):
            raise StreamerError(f"expected {(len(gold), known)} scores from the teacher, got {tuple(logits.shape)}")
        task = replace(task, windows=windows)
        if method.distant:
            gold = objectives.keep_known_mentions(gold, logits, labelled)
    targets = Targets.from_task(gold, logits, labelled, len(tagger.tags))
    chances: list[float] = []
    if before is not None and logits is not None and method.needs_prototypes:
        trusted = torch.ones_like(gold, dtype=torch.bool)
        if method.kind == "refit" and (gold == UNLABELLED).any():
            seen = gold != UNLABELLED
            own = _predicted_prototypes(prototypes, before[seen], logits[seen], gold[seen], labelled)
            taught = probability_of_taught(tagger.head, before, targets, seen, [*prototypes, *own], labelled)
            words = spell_words(task.documents, task.windows)
            trusted = ~find_mistaken(words, gold, logits.argmax(1), taught)
            if method.distant:  # its labels have told already which words are surely no names
                targets.shares[~trusted] = 0
            else:
                spared = find_taught_spellings(words, gold)
                trusted &= ~spared
                targets, chances = weigh_against_types(
                    targets, task.windows, before, gold, labelled, doubted=~trusted, spared=spared
                )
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
        lr_scale=0.0 if method.kind == "ice" else method.lr_scale if known > 1 else 1.0,
        later=objectives.SelfTraining(targets) if method.distant else None,
        chances=chances,
        checkpoints=checkpoints,
        fingerprint=fingerprint,
        progress=progress,
    )
    if not method.needs_prototypes:
        return []

    after, learnt = map(torch.from_numpy, tagger.read(task.windows, progress, "prototypes"))
    if method.distant:
        targets = targets.self_labelled(learnt)
    if method.kind == "refit":
        if before is not None:
            prototypes = follow_drift(prototypes, before, after)
        refit_head(tagger.head, after, targets, prototypes, anchor=anchor, seed=training.seed)
        if chances:
            favour_if_few(tagger.head, gold, tagger.tags.indices(set(task.types) & set(tagger.tags.strict)))
    return [*prototypes, *summarise(after, gold, labelled)]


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


def score_once(
    teacher: Teacher,
    windows: Sequence[Window],
    depth: int,
    checkpoints: Checkpoints | None,
    fingerprint: str,
    progress: Progress,
) -> tuple[Tensor, Tensor, list[Window]]:
    """Return the teacher's features and logits, and the windows with their states after `depth` frozen layers."""
    features, logits, scored = [], [], []
    for part, start in enumerate(range(0, len(windows), _WINDOWS_PER_CALL)):
        progress("teacher", start, len(windows))
        own = windows[start : start + _WINDOWS_PER_CALL]
        if not (checkpoints and (scores := checkpoints.load_scores(fingerprint, part))):
            scores = teacher.score(own, depth)
            if checkpoints:
                checkpoints.save_scores(fingerprint, part, scores)
        features.append(torch.tensor(scores.features))
        logits.append(torch.tensor(scores.logits))
        states = np.split(scores.states, np.cumsum([len(window.tokens) for window in own[:-1]], dtype=int))
        scored += [replace(window, depth=depth, states=rows) for window, rows in zip(own, states, strict=True)]
    progress("teacher", len(windows), len(windows))
    return torch.cat(features), torch.cat(logits), scored


def _predicted_prototypes(
    prototypes: Sequence[Prototype], features: Tensor, logits: Tensor, gold: Tensor, labelled: Sequence[int]
) -> list[Prototype]:
    predicted = logits.argmax(1)
    covered = torch.tensor([OUTSIDE, *labelled, *(prototype.tag for prototype in prototypes)])
    predicted[torch.isin(predicted, covered) | (gold > OUTSIDE)] = UNLABELLED
    return summarise(features, predicted, range(1, logits.shape[1]))


def _fingerprint(
    tagger: TrainableTagger, windows: Sequence[Window], gold: Tensor, method: Method, training: Training
) -> str:
    digest = hashlib.sha256(repr((tagger.tags, method, training)).encode())
    for tensor in (gold, *tagger.parameters()):
        digest.update(tensor.detach().cpu().numpy().tobytes())
    for window in windows:
        digest.update(window.tokens.tobytes())
    return digest.hexdigest()
