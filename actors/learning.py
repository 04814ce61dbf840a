"""Learning on Ray: a teacher actor holds the frozen old model, and a trainer actor runs the task."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, cast

import ray
import torch

from actors.engine import result
from actors.mirror import DriverNode
from actors.shares import learning_room
from streamer.cache import digest
from streamer.learning.learn import LearningReport
from streamer.learning.tagger import Tagger
from streamer.learning.teacher import LocalTeacher, Scores
from streamer.learning.windows import Window
from streamer.progress import Progress
from streamer.teaching import Assignment

_RESTARTING: dict[str, Any] = {"max_restarts": 3, "max_task_retries": 3}
_POLL_SECONDS = 0.5


def _use_granted_cpus() -> None:
    torch.set_num_threads(max(1, int(ray.get_runtime_context().get_assigned_resources().get("CPU", 1))))


class TeacherActor:
    """It loads the model at the first call: a bare encoder, or a resumed task, never asks."""

    def __init__(self, base: str, driver: DriverNode) -> None:
        _use_granted_cpus()
        self._load = cache(lambda: LocalTeacher(Tagger.load(driver.fetch(base))))

    def score(self, windows: Sequence[Window]) -> Scores:
        return self._load().score(windows)


class _RemoteTeacher:
    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def score(self, windows: Sequence[Window]) -> Scores:
        scores: Scores = result(self._actor.score.remote(windows))
        return scores


class TrainerActor:
    """A restarted one resumes from its checkpoints: in the workspace on the driver's node, else on its own disk."""

    def __init__(self, driver: DriverNode) -> None:
        self._driver = driver
        self._progress: dict[str, tuple[int, int | None]] = {}

    def train(self, assignment: Assignment, teacher: Any) -> tuple[LearningReport, dict[str, bytes]]:
        """The report, and the new tagger's files."""
        _use_granted_cpus()
        if ray.get_runtime_context().get_node_id() != self._driver.node_id:
            own = Path(tempfile.gettempdir(), f"streamer-checkpoints-{digest(str(assignment.checkpoints))}")
            assignment = replace(assignment, checkpoints=own)
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "tagger")
            report = assignment.run(self._driver.fetch(assignment.base), output, self._note, _RemoteTeacher(teacher))
            return report, {path.name: path.read_bytes() for path in output.iterdir()}

    def progress(self) -> dict[str, tuple[int, int | None]]:
        return dict(self._progress)

    def _note(self, task: str, done: int, total: int | None) -> None:
        self._progress[task] = done, total


def train_on_ray(assignment: Assignment, output: Path, progress: Progress) -> LearningReport:
    driver = DriverNode.here()
    with learning_room() as (trainer_options, teacher_options):
        teacher: Any = ray.remote(TeacherActor).options(**_RESTARTING | teacher_options).remote(assignment.base, driver)
        # The second thread answers for the progress bar while the first trains.
        trainer: Any = (
            ray.remote(TrainerActor).options(**_RESTARTING | trainer_options, max_concurrency=2).remote(driver)
        )
        try:
            training = trainer.train.remote(assignment, teacher)
            shown: dict[str, tuple[int, int | None]] = {}
            finished = False
            while not finished:
                finished = bool(ray.wait([training], timeout=_POLL_SECONDS, fetch_local=False)[0])
                for task, state in result(trainer.progress.remote()).items():
                    if shown.get(task) != state:
                        shown[task] = state
                        progress(task, *state)
            report, files = result(training)
        finally:
            ray.kill(trainer)
            ray.kill(teacher)
    output.mkdir(parents=True)
    for name, content in files.items():
        (output / name).write_bytes(content)
    return replace(cast(LearningReport, report), folder=output)
