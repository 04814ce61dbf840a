"""The tagger's step of `streamer adapt`: from a workspace's KB and unlabelled text to a tagger version."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

from streamer.detection.spans import MentionSpan
from streamer.files.cache import digest
from streamer.learning.adaptation.budget import Budget
from streamer.learning.adaptation.choosing import FEWEST_NAMES, choose_types
from streamer.learning.adaptation.corpus import MOST_CHARACTERS, NO_TEXT, first_characters
from streamer.learning.adaptation.examples import make_examples
from streamer.learning.adaptation.labelling import TaughtType, label_corpus
from streamer.learning.install import TrainingJob, latest_texts, make_version
from streamer.learning.jobs import Trainer
from streamer.learning.methods import DISTANT
from streamer.learning.verdict import Verdict
from streamer.models.prepare import locate
from streamer.progress import Progress
from streamer.records import Entity
from streamer.settings import revise
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.versions import Setup, list_versions
from streamer.workspace.loader import Loader


@dataclass(frozen=True, slots=True)
class AdaptedTagger:
    """The new tagger version. The verdict scores the taught types against the automatic labels."""

    version: int
    verdict: Verdict
    types: tuple[TaughtType, ...]


def adapt_tagger(
    folder: Folder,
    database: Database,
    texts: Iterable[str] | None,
    trainer: Trainer,
    progress: Progress,
    minutes: float,
    types: Sequence[str],
) -> AdaptedTagger | str:
    """Teach the tagger the KB's main types, or its `types`. If there is nothing to teach, return the reason."""
    setup, loader = Setup.read(database), Loader(folder, database, progress)
    if not any(entity.type for entity in _entities(loader, setup)):
        return "the KB's entities have no types to teach it; give the KB a column `type`"
    if texts is None:
        texts = latest_texts(folder, database, MOST_CHARACTERS, longest=MOST_CHARACTERS)
    if not (corpus := first_characters(texts)):
        return NO_TEXT

    matches, wanted = _match(corpus, loader, setup, progress), types or setup.settings.types
    source = digest(corpus, [[(s.start, s.end, s.type) for s in found] for found in matches], 1.0 * minutes, wanted)
    reports = _reports(database)
    if done := _done_before(reports, setup.tagger, source):
        return done
    tagger, learnt = loader.tagger(setup), reports[setup.tagger].get("adapted_types", ())
    choice = choose_types(corpus, matches, tagger.tag, wanted=wanted, learnt=learnt)
    if choice.found_already and not choice.taught:
        return f"it finds the KB's names ({', '.join(choice.found_already)}) in this text already"
    if not choice.taught:
        which = f"the type {' or '.join(wanted)}" if wanted else "any one type"
        return f"the text mentions fewer than {FEWEST_NAMES} of the KB's names of {which}"

    rng, embed = random.Random(0), partial(loader.embedder.embed, together=True)
    labelled = label_corpus(corpus, matches, choice.taught, _entities(loader, setup), embed, rng, progress)
    budget = Budget.for_model(locate(loader.tagger_name(setup.tagger)), minutes)
    examples = make_examples(labelled.sentences, labelled.stand_ins, tagger.model.tokenizer, budget.tokens, rng)
    job_for = partial(
        TrainingJob,
        train=examples.train,
        dev=examples.dev,
        rehearsal=(),
        checkpoints=folder.checkpoints,
        method=DISTANT,
        training=budget.training(examples.tokens),
    )
    notes = {"adapted_to": source, "adapted_types": sorted({*learnt, *choice.taught})}
    version, report = make_version(folder, database, job_for, trainer, progress, notes=notes)
    return AdaptedTagger(version, report.verdict, labelled.types)


def _done_before(reports: Mapping[int, Mapping[str, Any]], in_use: int, source: str) -> str | None:
    """Name the version that training on `source` would only make again."""
    for version, report in reports.items():
        if report.get("adapted_to") == source:
            if version == in_use:
                return f"version {version} has been adapted to this text and KB"
            if report["forgot"] and report["from"] == f"version {in_use}":
                return f"version {version} was adapted to this text and KB, and forgot too much to be put in use"
    return None


def _reports(database: Database) -> dict[int, dict[str, Any]]:
    return {row["version"]: row["report"] for row in list_versions(database) if row["kind"] == "tagger"}


def _entities(loader: Loader, setup: Setup) -> Iterator[Entity]:
    """Yield the background KB's entities as they are now."""
    overlay = loader.overlay(setup)
    kept = (e for e in overlay.snapshot.table if e.id not in overlay.retired and e.id not in overlay.added)
    return chain(kept, (entry.entity for entry in overlay.added.values()))


def _match(texts: Sequence[str], loader: Loader, setup: Setup, progress: Progress) -> list[list[MentionSpan]]:
    """Run the KB detector, whichever detectors and types the workspace ingests with."""
    finder = loader.finder(replace(setup, settings=revise(setup.settings, {"detectors": "kb", "types": ()})))
    matches: list[list[MentionSpan]] = []
    for text in texts:
        matches += finder.find([text])
        progress("matching the KB", len(matches), len(texts))
    return matches
