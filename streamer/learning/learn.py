"""Trains a model on labelled documents, and writes a new tagger folder with a verdict on what it forgot."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Literal

from streamer.errors import InputError
from streamer.files.drafts import drafted
from streamer.learning.checkpoints import Checkpoints
from streamer.learning.judge import Judge
from streamer.learning.layers import layer_stack
from streamer.learning.methods import DEFAULT, Method, Training
from streamer.learning.prototypes import load_prototypes, save_prototypes
from streamer.learning.slicing import count_types
from streamer.learning.tagger import TrainableTagger, best_device
from streamer.learning.teacher import Teacher
from streamer.learning.trainer import Task, train_task
from streamer.learning.verdict import Margins, Verdict, compare_taggers
from streamer.models.card import GUESSED_TYPES
from streamer.progress import Progress, silent
from streamer.records import Document, Mention
from streamer.settings import Device

_HOLD_OUT_ONE_IN, _UNLABELLED_ONE_IN = 10, 5
_FEWEST_HELD_OUT = 5
_SHOWN_CHARACTERS = 40_000  # of the training text, from which the judge learns what the taught types overrule
_SHORTEST_CUT = 20  # characters; a shorter labelled text, such as a bare name, is not looked for in other text


@dataclass(frozen=True, slots=True)
class LearningReport:
    """The outcome of one task. `scored_on` is "train" if too little text was given to hold any out."""

    folder: Path
    types: tuple[str, ...]  # all that the new tagger knows
    taught: tuple[str, ...]
    scored_on: Literal["dev", "held out", "train"]
    verdict: Verdict


def learn_types(
    model: str | Path,
    train: Sequence[Document],
    output: Path,
    *,
    dev: Sequence[Document] = (),
    rehearsal: Sequence[str] = (),
    method: Method = DEFAULT,
    training: Training | None = None,
    device: Device = "auto",
    teacher: Teacher | None = None,
    checkpoints: Checkpoints | None = None,
    progress: Progress = silent,
) -> LearningReport:
    """Teach `model` (a bare encoder or a BIO token classifier) the types in `train`, and write `output`.

    `train` must mark every mention of its types, new or known, and need mark no other. `rehearsal` is
    unlabelled text of the stream: it shows how rare the taught types are, and on it the old types are to stay as
    they are. `teacher`, if given, holds `model`.
    `output` appears whole or not at all, whatever the verdict. After a kill, the same call resumes.
    """
    if not count_types(train):
        raise InputError("the training documents have no mention with a type, so there is nothing to learn")
    _prepare(output)
    checkpoints = checkpoints or Checkpoints(output.with_name(f"{output.name}.checkpoint"))
    tagger = TrainableTagger.load(model, best_device(device))
    if training is None:
        shape = tagger.head.in_features, len(layer_stack(tagger.network))
        training = Training.for_encoder(*shape) if tagger.tags.types else Training()
    old_types, prototypes = tagger.tags.types, load_prototypes(Path(model))
    if any(p.tag >= len(tagger.tags) or len(p.mean) != tagger.head.in_features for p in prototypes):
        raise InputError(f"the prototypes in {model} belong to another model")

    train, dev = _spelt_as(train, old_types), _spelt_as(dev, old_types)
    taught = tuple(sorted(count_types(train)))
    unlabelled = _without_labelled(rehearsal, [*train, *dev]) if old_types else []
    scored_on: Literal["dev", "held out", "train"] = "dev"
    if not dev:
        kept, dev = _hold_out(train, _HOLD_OUT_ONE_IN)
        if dev and set(count_types(kept)) == set(count_types(dev)):
            train, scored_on = kept, "held out"
        else:
            dev, scored_on = train, "train"
    rehearsed, unrehearsed = _hold_out(unlabelled, _UNLABELLED_ONE_IN)
    documents, scored = [*train, *rehearsed], [*dev, *unrehearsed]

    shown = _sample(train) if any(document.mentions is None for document in scored) else []
    judge = Judge(tagger, scored, shown, taught, progress) if old_types else None
    windows = tagger.cutter().cut_and_join([document.text for document in documents], random.Random(training.seed))
    prototypes = train_task(
        tagger,
        Task(taught, documents, windows),
        prototypes,
        method=method,
        training=training,
        teacher=teacher,
        checkpoints=checkpoints,
        progress=progress,
    )
    after = tagger.find([document.text for document in scored], progress, "scoring the new tagger")
    before, chance = (judge.spans_to_keep(after), judge.chance) if judge else ([], lambda span: 0.0)
    verdict = compare_taggers(
        scored, before, after, old_types=old_types, taught=taught, chance=chance, margins=Margins()
    )
    guessed = set(getattr(tagger.network.config, GUESSED_TYPES, ()))
    setattr(
        tagger.network.config, GUESSED_TYPES, sorted(guessed | {*taught} if method.distant else guessed - {*taught})
    )
    with drafted(output) as draft:
        tagger.save(draft)
        save_prototypes(prototypes, draft)
    checkpoints.clear()
    return LearningReport(output, tagger.tags.types, taught, scored_on, verdict)


def _prepare(output: Path) -> None:
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise InputError(f"{output} exists already: a tagger is never overwritten")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from error


def _without_labelled(texts: Sequence[str], labelled: Sequence[Document]) -> list[Document]:
    """Make documents of `texts`, less the labelled parts, which would speak against their own labels."""
    known = [document.text for document in labelled if document.mentions is not None]
    everything, sought = "\n".join(known), [own for own in known if len(own) >= _SHORTEST_CUT]
    return [
        Document(id=str(number), text=reduce(lambda left, own: left.replace(own, "\n\n"), sought, text))
        for number, text in enumerate(texts)
        if text not in everything
    ]


def _sample(documents: Sequence[Document]) -> Sequence[Document]:
    return documents[:: 1 + sum(len(document.text) for document in documents) // _SHOWN_CHARACTERS]


def _hold_out(documents: Sequence[Document], one_in: int) -> tuple[list[Document], list[Document]]:
    """Split off every `one_in`-th document. When more are added at the end, what was held out before still is."""
    if len(documents) < _FEWEST_HELD_OUT * one_in:
        return list(documents), []
    return [own for number, own in enumerate(documents, 1) if number % one_in], list(documents[one_in - 1 :: one_in])


def _spelt_as(documents: Sequence[Document], types: Sequence[str]) -> list[Document]:
    """Respell the mentions' types that differ from one of `types` in case alone."""
    known = {name.casefold(): name for name in types}

    def respelt(mention: Mention) -> Mention:
        name = mention.type and mention.type not in types and known.get(mention.type.casefold())
        return mention.model_copy(update={"type": name}) if name else mention

    return [own.model_copy(update={"mentions": own.mentions and (*map(respelt, own.mentions),)}) for own in documents]
