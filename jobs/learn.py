"""`streamer learn` and `retag`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.options import (
    AddressOption,
    AllowHostOption,
    ConfigOption,
    EngineOption,
    HostOption,
    KbOption,
    WorkspaceOption,
    check_engine,
    setting_changes,
)
from jobs.reading import ColumnOption, ReadOption, read_options
from jobs.terminal import counted, shown_progress, typed
from streamer.errors import InputError

if TYPE_CHECKING:
    from streamer.learning.learn import LearningReport


def learn(
    workspace: WorkspaceOption,
    train: Annotated[Path, typer.Option(metavar="FILE", help="Text in which every mention of its types is marked.")],
    dev: Annotated[Path | None, typer.Option(metavar="FILE", help="To score on; else a tenth of --train.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="An encoder or token classifier to start from; else the tagger.")
    ] = None,
    kb: KbOption = None,
    config: ConfigOption = None,
    engine: EngineOption = "ray",
    address: AddressOption = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Serve /metrics on this port.")
    ] = None,
    host: HostOption = "127.0.0.1",
    allow_host: AllowHostOption = None,
    column: ColumnOption = None,
    read: ReadOption = None,
) -> None:
    """Teach the tagger the types in a labelled file, and keep those that it knows. Run it again to resume."""
    from actors.cluster import ray_session
    from jobs.metrics import Metrics
    from jobs.server import serving
    from streamer.models.prepare import locate
    from streamer.opening import open_workspace
    from streamer.readers import read_labelled
    from streamer.store.folder import check_lasting

    check_engine(engine, address)
    options = read_options(column, read)
    training, held_out = read_labelled(train, options), read_labelled(dev, options) if dev else []
    if not any(mention.type for document in training for mention in document.mentions or ()):
        raise InputError(f"no mention in {train} has a type, so there is nothing to learn")
    if model:
        locate(model)
    check_lasting(workspace)
    folder, _ = open_workspace(workspace, kb, setting_changes(config), options)
    metrics = Metrics()
    metrics.readings.folder = folder
    with ExitStack() as stack:
        stack.enter_context(serving(port, metrics, workspace, host=host, allow_host=allow_host or ()))
        from streamer.teaching import Trainer, teach, train_here

        trainer: Trainer = train_here
        if engine == "ray":
            stack.enter_context(ray_session(address))
            from actors.learning import train_on_ray

            trainer = train_on_ray
        shown = stack.enter_context(shown_progress())

        def progress(task: str, done: int, total: int | None) -> None:
            shown(task.capitalize(), done, total)
            metrics.progress(task, done, total)

        version, report = teach(folder, training, held_out, model, trainer, progress)
    _show(report, version, folder.tagger(version), typed(workspace))


def _show(report: "LearningReport", version: int, path: Path, flag: str) -> None:
    scores = report.verdict.scores
    width = max([4, *(len(score.type) for score in scores)])
    print(f"{'type':<{width}}  mentions  before   after  measure (on {report.scored_on} text)")
    for score in scores:
        measure = "F1" if score.measure == "f1" else "agreement with the old tagger"
        print(f"{score.type:<{width}}  {score.mentions:>8,}  {score.before:>6.1f}  {score.after:>6.1f}  {measure}")
    if report.verdict.promotable:
        print(f"Tagger version {version} is in use from the next batch. It is in {path}")
        print(f"Next:\n  streamer retag {flag}   (tags the stored documents again)")
        print(f"  streamer models rollback tagger {flag}")
    else:
        print(f"Tagger version {version} is kept in {path} but not promoted, as it forgot too much:")
        print("\n".join(f"  {loss}" for loss in report.verdict.forgotten))
        print(f"To use it all the same: streamer models promote tagger {version} {flag}")


def retag(workspace: WorkspaceOption) -> None:
    """Tag again the stored documents that another version tagged. Given mentions and people's decisions stay."""
    from streamer.commands.taggers import OUTDATED, Retag
    from streamer.sending import Sender
    from streamer.store.folder import Folder

    folder = Folder(workspace.absolute())
    with folder.connect() as database:
        total = database.value(f"SELECT count(*) {OUTDATED}", database.get("tagger", 0), 0)
    done = changed = last = 0
    with shown_progress() as progress, closing(Sender(folder, progress)) as sender:
        while (result := sender.send(Retag(after=last)))["last"]:
            done, changed, last = done + result["documents"], changed + result["changed"], result["last"]
            progress("Tagging", done, max(done, total))
    print(f"Tagged {counted(done, 'document')} again; the mentions of {changed:,} changed.")
