"""What `learn` and `adapt` share: the engine's trainer, and the message on a new tagger version."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jobs.terminal import typed
from streamer.progress import Progress

if TYPE_CHECKING:
    from streamer.learning.jobs import Job, Report, Trainer
    from streamer.learning.verdict import Verdict


@contextmanager
def engine_trainer(engine: str, address: str | None, stage_timeout: float) -> Iterator["Trainer"]:
    """Yield the engine's trainer. A cluster is joined at once, and a private Ray starts only if there is work."""
    from actors.cluster import ray_session
    from streamer.learning.jobs import train_here

    with ExitStack() as stack:
        join = cache(lambda: stack.enter_context(ray_session(address)))

        def on_ray(job: "Job[Report]", output: Path, progress: Progress) -> "Report":
            join()
            from actors.learning import train_on_ray

            return train_on_ray(job, output, progress, stage_timeout=stage_timeout)

        if address:
            join()
        yield on_ray if engine == "ray" else train_here


def show_version(version: int, verdict: "Verdict", path: Path, workspace: Path) -> None:
    """Say whether the tagger version at `path` is in use, and what to do next."""
    flag = typed(workspace)
    if verdict.promotable:
        print(f"Tagger version {version} is in use from the next batch. It is in {path}")
        print(f"Next:\n  streamer retag {flag}   # tags the stored documents again")
        print(f"  streamer models rollback tagger {flag}")
    else:
        print(f"Tagger version {version} is kept in {path} but not promoted, as it forgot too much:")
        print("\n".join(f"  {loss}" for loss in verdict.forgotten))
        print(f"To use it all the same: streamer models promote tagger {version} {flag}")
