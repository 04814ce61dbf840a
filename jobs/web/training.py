"""Trains on a lesson's answers in a child process, so that neither the server nor an ingestion waits for it.

The child writes its state as lines of JSON. It ends with the server: by a signal, or at its next line after a kill.
"""

import os
import subprocess
import sys
import threading
from contextlib import redirect_stdout, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from streamer.errors import Conflict, StreamerError
from streamer.files.locks import is_held
from streamer.lessons.labels import training_tasks
from streamer.models.network import Hardware
from streamer.store.folder import Folder
from streamer.workspace.known_types import why_unused


class Training(BaseModel):
    """The state of the latest training that this server started."""

    state: Literal["idle", "running", "promoted", "refused", "failed"] = "idle"
    type: str | None = None
    task: str = Field("starting", description="While it runs: its step, of which `done` of `total` units are done.")
    done: int = 0
    total: int | None = None
    version: int | None = Field(None, description="The tagger version that it made.")
    scores: list[dict[str, Any]] = Field([], description="Each type's score before and after, as `learn` prints them.")
    scored_on: str | None = Field(None, description="`held out` passages, or with too few of them the `train` ones.")
    estimated_loss: float | None = Field(None, description="The points of F1 that old types without labels lose.")
    problems: list[str] = Field([], description="Why it failed, what it forgot, or why the type will not be found.")


class TrainingProcess:
    """Runs one training at a time. `latest` is its state."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self.latest = Training()

    def start(self, kind: str) -> Training:
        """Raise InputError if the type has too few answers, and Conflict if a training is running."""
        training_tasks(self._folder, [], kind)
        with self._lock:
            if self.latest.state == "running":
                raise Conflict(f"the tagger is being trained on {self.latest.type} already; wait until that is done")
            if is_held(Path(self._folder.lock("learn").lock_file)):
                raise Conflict("a `streamer learn` or `streamer adapt` is running here; wait until that is done")
            threads = {"OMP_NUM_THREADS": str(max(1, Hardware.here("cpu").threads // 2))}
            imports = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])}
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(self._folder.path), kind],
                env=threads | dict(os.environ) | imports,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is for the server
            )
            self.latest = started = Training(state="running", type=kind)
            threading.Thread(target=self._follow, args=(self._child, started), daemon=True).start()
            return started

    def close(self) -> None:
        """End a running training. The next one on the same answers resumes it."""
        if self._child:
            self._child.terminate()

    def _follow(self, child: "subprocess.Popen[bytes]", said: Training) -> None:
        with child:
            for line in child.stdout or ():
                with suppress(ValidationError):  # a library's own output
                    said = Training.model_validate_json(line)
                if said.state == "running":
                    self.latest = said
        if said.state == "running":
            code = child.returncode
            cause = f"was ended by signal {-code}" if code < 0 else f"ended with status {code}; see the server's log"
            said = Training(state="failed", type=said.type, problems=[f"the training process {cause}"])
        self.latest = said


def _train(folder: Folder, kind: str) -> None:
    """Do in the child what `learn --corrections --type` does."""
    lines = sys.stdout

    def say(**fields: Any) -> None:
        print(Training(type=kind, **fields).model_dump_json(), file=lines, flush=True)

    def progress(task: str, done: int, total: int | None) -> None:
        say(state="running", task=task, done=done, total=total)

    try:
        with redirect_stdout(sys.stderr):
            from streamer.learning.install import train_and_install
            from streamer.learning.jobs import train_here

            (task,) = training_tasks(folder, [], kind)
            version, report = train_and_install(folder, task, [], None, train_here, progress)
    except BrokenPipeError:
        os._exit(1)
    except Exception as error:
        is_expected = isinstance(error, StreamerError | OSError)
        say(state="failed", problems=[str(error) if is_expected else f"{type(error).__name__}: {error}"])
        if not is_expected:
            raise
    else:
        verdict = report.verdict
        state, problems = (
            ("promoted", why_unused(folder, [kind])) if verdict.promotable else ("refused", verdict.forgotten)
        )
        scores = list(map(asdict, verdict.scores))
        scoring = {"scores": scores, "scored_on": report.scored_on, "estimated_loss": verdict.estimated_loss}
        say(state=state, version=version, problems=problems, **scoring)


if __name__ == "__main__":
    _train(Folder(Path(sys.argv[1])), sys.argv[2])
