"""Teaches a workspace's tagger: gathers the task, has it trained, and installs the result as a version."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from textwrap import TextWrapper
from typing import Any
from uuid import uuid4

from filelock import Timeout

from streamer.detection.decoding import types_of
from streamer.errors import StreamerError
from streamer.files.cache import cached, digest, file_digest, key_of, link_or_copy
from streamer.files.drafts import sync
from streamer.learning.checkpoints import Checkpoints
from streamer.learning.jobs import Job, Trainer
from streamer.learning.learn import LearningReport, learn_types
from streamer.learning.methods import DEFAULT, Method, Training
from streamer.learning.teacher import Teacher
from streamer.models.prepare import locate, prepare
from streamer.progress import Progress
from streamer.records import Document
from streamer.settings import Device
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.versions import Setup, list_versions, version_body
from streamer.workspace.client import send
from streamer.workspace.commands.taggers import InstallTagger
from streamer.workspace.loader import Loader

UNLABELLED_CHARACTERS = 300_000  # of stored text, or as many as the labelled text has
_REHEARSED_CHARACTERS = 2_000  # of one stored document
_LAST_DOCUMENT = "last-document"  # a file among the checkpoints, with the key up to which stored text is read


@dataclass(frozen=True)
class TrainingJob:
    """The `Job` of one task of the tagger."""

    base: str
    train: Sequence[Document]
    dev: Sequence[Document]
    rehearsal: Sequence[str]
    checkpoints: Path
    method: Method = DEFAULT
    training: Training | None = None
    device: Device = "auto"

    def run(self, model: Path, output: Path, progress: Progress, teacher: Teacher | None = None) -> LearningReport:
        return learn_types(
            model,
            self.train,
            output,
            dev=self.dev,
            rehearsal=self.rehearsal,
            method=self.method,
            training=self.training,
            device=self.device,
            teacher=teacher,
            checkpoints=Checkpoints(self.checkpoints),
            progress=progress,
        )


def train_and_install(
    folder: Folder,
    train: Sequence[Document],
    dev: Sequence[Document],
    model: str | None,
    trainer: Trainer,
    progress: Progress,
) -> tuple[int, LearningReport]:
    """Make a tagger version from `model`, or from the tagger in use. It is promoted unless it forgot too much.

    If `model` is the model that the tagger in use was first trained from, training goes on from the tagger in use.
    So the same `--model` can be given for every task.
    """
    with sole_learner(folder) as database:
        characters = max(UNLABELLED_CHARACTERS, sum(len(document.text) for document in train))
        rehearsal = latest_texts(folder, database, characters, longest=_REHEARSED_CHARACTERS)
        if sum(map(len, rehearsal)) < characters:  # there are few documents, so long ones are read further, in pieces
            cut = TextWrapper(_REHEARSED_CHARACTERS, expand_tabs=False, replace_whitespace=False).wrap
            whole = latest_texts(folder, database, characters, longest=characters // 4)
            rehearsal = [piece for text in whole for piece in cut(text)]
        job_for = partial(TrainingJob, train=train, dev=dev, rehearsal=rehearsal, checkpoints=folder.checkpoints)
        return make_version(folder, database, job_for, trainer, progress, model=model)


@contextmanager
def sole_learner(folder: Folder) -> Iterator[Database]:
    """Hold the lock that lets one process at a time train the workspace's models, and open its database."""
    try:
        held = folder.lock("learn").acquire(timeout=0)
    except Timeout:
        raise StreamerError(f"another `streamer learn` or `streamer adapt` is running on {folder.path}") from None
    with held, folder.connect() as database:
        yield database


def report_in_use(database: Database) -> dict[str, Any]:
    """Return what was recorded of the tagger in use when it was installed."""
    return dict(next(row["report"] for row in list_versions(database) if row["kind"] == "tagger" and row["active"]))


def make_version(
    folder: Folder,
    database: Database,
    job_for: Callable[[str], Job[LearningReport]],
    trainer: Trainer,
    progress: Progress,
    *,
    model: str | None = None,
    notes: Mapping[str, Any] | None = None,
) -> tuple[int, LearningReport]:
    """Train the job that `job_for` makes for a base model, and install the result with `notes` in its report.

    Call it under `sole_learner`.
    """
    setup, in_use = Setup.read(database), report_in_use(database)
    grew_from = in_use.get("origin") or version_body(database, "tagger", setup.tagger)["model"]
    origin = model or grew_from
    model = None if origin == grew_from else model
    base = model or Loader(folder, database).tagger_name(setup.tagger)
    staged = folder.tagger(0).with_name(f"staged-{uuid4().hex}")
    job = replace(job_for(key_of(_cached_copy(base))), device=setup.settings.device)
    folder.checkpoints.mkdir(exist_ok=True)
    _started(folder, database).touch()
    report = trainer(job, staged, progress)
    if "types" in in_use and (lost := sorted(_learnt_types(folder, setup.tagger) - set(report.types))):
        forgotten = (*report.verdict.forgotten, f"{', '.join(lost)}: learnt earlier, and unknown to {model}")
        report = replace(report, verdict=replace(report.verdict, forgotten=forgotten))
    for path in staged.iterdir():
        sync(path)
    prepare(str(staged), "tagger", setup.settings.runtime)  # now, or a running ingestion would wait for it
    summary = {**_summary(report, model or f"version {setup.tagger}"), "origin": origin, **(notes or {})}
    installed = send(folder, InstallTagger(staged=staged.name, report=summary, promote=report.verdict.promotable))
    for leftover in (folder.checkpoints, *staged.parent.glob("*staged-*")):
        shutil.rmtree(leftover, ignore_errors=True)
    return installed["version"], report


def _learnt_types(folder: Folder, version: int) -> set[str]:
    """Read a learnt version's types from its labels. Its report joins them with spaces, which a type may have too."""
    config = json.loads((folder.tagger(version) / "config.json").read_bytes())
    return types_of(list(config["id2label"].values()))


def _cached_copy(name: str) -> Path:
    """Copy a model into the cache, from where any node can fetch it, and return that folder."""
    files = sorted(path for path in locate(name).iterdir() if path.is_file())

    def copy(draft: Path) -> None:
        for path in files:
            link_or_copy(path, draft / path.name)

    return cached(f"bases/{digest([(path.name, file_digest(path)) for path in files])}", copy)


def latest_texts(folder: Folder, database: Database, characters: int, *, longest: int) -> list[str]:
    """Return about `characters` of the latest stored text, with at most `longest` from one document.

    A resumed task gets the same text, even after more ingestion.
    """
    mark = folder.checkpoints / _LAST_DOCUMENT
    if not (_started(folder, database).exists() and mark.exists() and mark.read_text().isdigit()):
        folder.checkpoints.mkdir(exist_ok=True)
        mark.write_text(str(database.value("SELECT coalesce(max(key), 0) FROM documents")))
    query = "SELECT substr(text, 1, ?) FROM documents WHERE key <= ? AND text != '' ORDER BY key DESC"
    texts = []
    with closing(database.execute(query, (longest, int(mark.read_text())))) as rows:
        while characters > 0 and (row := rows.fetchone()):
            texts.append(row[0])
            characters -= len(row[0])
    return texts


def release_texts(folder: Folder) -> None:
    """Let the next `latest_texts` read up to the latest document, even if a training is unfinished."""
    (folder.checkpoints / _LAST_DOCUMENT).unlink(missing_ok=True)


def _started(folder: Folder, database: Database) -> Path:
    """The file that marks a training as unfinished.

    It is named after the newest version, so the commit that installs the next one also puts it out of force.
    """
    newest = max(row["version"] for row in list_versions(database) if row["kind"] == "tagger")
    return folder.checkpoints / f"started-after-{newest}"


def _summary(report: LearningReport, base: str) -> dict[str, Any]:
    return {
        "from": base,
        "taught": " ".join(report.taught),
        "types": " ".join(report.types),
        "forgot": not report.verdict.promotable,
        "scores": [asdict(score) for score in report.verdict.scores],
    }
