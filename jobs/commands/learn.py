"""`streamer learn` teaches the tagger entity types from labelled text, or from the teaching queue's answers."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.commands.options import (
    AddressOption,
    AllowHostOption,
    ConfigOption,
    DeviceOption,
    EngineOption,
    HostOption,
    KbOption,
    WorkspaceOption,
    check_engine,
    setting_changes,
)
from jobs.commands.read_options import ColumnOption, ReadOption, read_options
from jobs.commands.training import engine_trainer, show_version
from jobs.tables import table
from jobs.terminal import note, shown_progress
from streamer.errors import InputError
from streamer.progress import Progress

if TYPE_CHECKING:
    from streamer.learning.learn import LearningReport


def learn(
    workspace: WorkspaceOption,
    train: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Text in which every mention of its types is marked.")
    ] = None,
    corrections: Annotated[
        bool, typer.Option("--corrections", help="Learn from the teaching queue's answers, and their types' marks.")
    ] = False,
    kind: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="With --corrections: this type's answers alone.")
    ] = None,
    dev: Annotated[Path | None, typer.Option(metavar="FILE", help="To score on; else a tenth of --train.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="An encoder or token classifier to start from; else the tagger.")
    ] = None,
    kb: KbOption = None,
    config: ConfigOption = None,
    engine: EngineOption = "ray",
    address: AddressOption = None,
    device: DeviceOption = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Serve /metrics on this port.")
    ] = None,
    host: HostOption = "127.0.0.1",
    allow_host: AllowHostOption = None,
    column: ColumnOption = None,
    read: ReadOption = None,
) -> None:
    """Teach the tagger types from a labelled file or from answers, and keep the others. Run it again to resume."""
    from jobs.metrics import Metrics
    from jobs.web.server import serving
    from streamer.lessons.labels import training_tasks
    from streamer.models.prepare import locate
    from streamer.readers import read_labelled
    from streamer.store.folder import Folder, check_lasting
    from streamer.workspace.create import open_workspace
    from streamer.workspace.known_types import why_unused

    check_engine(engine, address)
    if not (train or corrections):
        raise InputError("give --train FILE, or --corrections to learn from the teaching queue's answers")
    if kind and not corrections:
        raise InputError("--type chooses among the answers, so it needs --corrections")
    options = read_options(column, read)
    training, held_out = (read_labelled(file, options) if file else [] for file in (train, dev))
    if train and not any(mention.type for document in training for mention in document.mentions or ()):
        raise InputError(f"no mention in {train} has a type, so there is nothing to learn")
    tasks = training_tasks(Folder(workspace), training, kind) if corrections else [training]
    if model:
        locate(model)
    check_lasting(workspace)
    folder, settings = open_workspace(workspace, kb, setting_changes(config, device=device), options)
    metrics = Metrics()
    metrics.readings.folder = folder
    with (
        serving(port, metrics, workspace, host=host, allow_host=allow_host or ()),
        engine_trainer(engine, address, settings.stage_timeout) as trainer,
    ):
        from streamer.learning.install import train_and_install

        for documents in tasks:
            with shown_progress() as shown:
                progress = partial(_report_progress, shown, metrics.progress)
                version, report = train_and_install(folder, documents, held_out, model, trainer, progress)
            _show_scores(report)
            show_version(version, report.verdict, folder.tagger(version), workspace)
            for reason in why_unused(folder, report.taught):
                note(f"Ingestion will not find what was taught: {reason}.")


def _report_progress(shown: Progress, measured: Progress, task: str, done: int, total: int | None) -> None:
    shown(task.capitalize(), done, total)
    measured(task, done, total)


def _show_scores(report: "LearningReport") -> None:
    measures = {"f1": "F1", "agreement": "agreement with the old tagger"}
    rows = [
        (score.type, score.mentions, score.before, score.after, measures[score.measure])
        for score in report.verdict.scores
    ]
    print(table(["type", "mentions", "before", "after", f"measure (on {report.scored_on} text)"], rows, "lrrrl"))
    if (loss := report.verdict.estimated_loss) is not None:
        print(f"The old types without labels lose an estimated {max(0, loss):.1f} points of F1.")
