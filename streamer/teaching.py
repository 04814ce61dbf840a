"""Teaches a workspace's tagger: gathers the task, has it trained, and installs the result as a version."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import Timeout

from streamer.cache import cache_root, cached, digest, file_digest, key_of, link_or_copy, sync
from streamer.commands.taggers import InstallTagger
from streamer.errors import StreamerError
from streamer.learning.checkpoints import Checkpoints
from streamer.learning.learn import LearningReport, learn_types
from streamer.learning.teacher import Teacher
from streamer.models.prepare import locate, prepare
from streamer.progress import Progress
from streamer.records import Document
from streamer.resources import Resources
from streamer.sending import send
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.versions import Setup, list_versions, version_body

_REHEARSED_CHARACTERS = 2_000  # of one stored document


@dataclass(frozen=True)
class Assignment:
    """A task, whole, so that it can be trained on another machine. `base` is a key of the cache."""

    base: str
    train: Sequence[Document]
    dev: Sequence[Document]
    rehearsal: Sequence[str]
    checkpoints: Path

    def run(self, model: Path, output: Path, progress: Progress, teacher: Teacher | None = None) -> LearningReport:
        return learn_types(
            model,
            self.train,
            output,
            dev=self.dev,
            rehearsal=self.rehearsal,
            teacher=teacher,
            checkpoints=Checkpoints(self.checkpoints),
            progress=progress,
        )


Trainer = Callable[[Assignment, Path, Progress], LearningReport]


def train_here(assignment: Assignment, output: Path, progress: Progress) -> LearningReport:
    return assignment.run(cache_root() / assignment.base, output, progress)


def teach(
    folder: Folder,
    train: Sequence[Document],
    dev: Sequence[Document],
    model: str | None,
    trainer: Trainer,
    progress: Progress,
) -> tuple[int, LearningReport]:
    """Make a tagger version from `model`, or from the one in use. It is promoted unless it forgot too much.

    The `model` that the one in use grew from means that one, so the same flag can be given for every task.
    """
    try:
        held = folder.lock("learn").acquire(timeout=0)
    except Timeout:
        raise StreamerError(f"another `streamer learn` is running on {folder.path}") from None
    with held, folder.connect() as database:
        setup = Setup.read(database)
        in_use = next(each["report"] for each in list_versions(database) if each["kind"] == "tagger" and each["active"])
        grew_from = in_use.get("origin") or version_body(database, "tagger", setup.tagger)["model"]
        origin = model or grew_from
        model = None if origin == grew_from else model
        base = model or Resources(folder, database).tagger_name(setup.tagger)
        checkpoints = folder.checkpoints
        rehearsal = _rehearsal(database, checkpoints, sum(len(document.text) for document in train))
        assignment = Assignment(key_of(_cached_copy(base)), train, dev, rehearsal, checkpoints)
        staged = folder.tagger(0).with_name(f"staged-{uuid4().hex}")
        report = trainer(assignment, staged, progress)
        if lost := sorted(set(in_use.get("types", "").split()) - set(" ".join(report.types).split())):
            forgotten = (*report.verdict.forgotten, f"{', '.join(lost)}: learnt earlier, and unknown to {model}")
            report = replace(report, verdict=replace(report.verdict, forgotten=forgotten))
        for path in staged.iterdir():
            sync(path)
        prepare(str(staged), "tagger", setup.settings.runtime)  # now, or a running ingestion would wait for it
        summary = _summary(report, model or f"version {setup.tagger}") | {"origin": origin}
        installed = send(folder, InstallTagger(staged=staged.name, report=summary, promote=report.verdict.promotable))
        for leftover in (checkpoints, *staged.parent.glob("staged-*")):
            shutil.rmtree(leftover, ignore_errors=True)
    return installed["version"], report


def _cached_copy(name: str) -> Path:
    """The model's folder in the cache, from where any node can have it."""
    files = sorted(path for path in locate(name).iterdir() if path.is_file())

    def copy(draft: Path) -> None:
        for path in files:
            link_or_copy(path, draft / path.name)

    return cached(f"bases/{digest([(path.name, file_digest(path)) for path in files])}", copy)


def _rehearsal(database: Database, checkpoints: Path, characters: int) -> list[str]:
    """About so much of the latest stored text. A resumed task gets the same, though the stream has moved on."""
    mark = checkpoints / "last-document"
    if not (mark.exists() and mark.read_text().isdigit()):
        checkpoints.mkdir(exist_ok=True)
        mark.write_text(str(database.value("SELECT coalesce(max(key), 0) FROM documents")))
    query = "SELECT substr(text, 1, ?) FROM documents WHERE key <= ? AND text != '' ORDER BY key DESC"
    texts = []
    with closing(database.execute(query, (_REHEARSED_CHARACTERS, int(mark.read_text())))) as rows:
        while characters > 0 and (row := rows.fetchone()):
            texts.append(row[0])
            characters -= len(row[0])
    return texts


def _summary(report: LearningReport, base: str) -> dict[str, Any]:
    return {
        "from": base,
        "taught": " ".join(report.taught),
        "types": " ".join(report.types),
        "forgot": not report.verdict.promotable,
        "scores": [asdict(score) for score in report.verdict.scores],
    }
