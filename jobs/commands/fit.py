"""`streamer fit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jobs.commands.options import ConfigOption, EncoderOption, KbOption, PresetOption, WorkspaceOption, setting_changes
from jobs.commands.read_options import ColumnOption, ReadOption, read_options
from jobs.terminal import counted, shown_progress, typed
from streamer.errors import InputError

_MEASURED_ON = {
    "dev": "dev",
    "held-out labels": "labelled documents that were held out",
    "training documents": "its own training documents, which says little of others; only spellings were learnt",
}


def fit(
    workspace: WorkspaceOption,
    train: Annotated[Path | None, typer.Option(metavar="FILE", help="Labelled documents to learn from.")] = None,
    dev: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Others, to set thresholds on; else a quarter of the labels.")
    ] = None,
    corrections: Annotated[bool, typer.Option("--corrections", help="Learn from people's decisions too.")] = False,
    kb: KbOption = None,
    encoder: EncoderOption = None,
    preset: PresetOption = None,
    config: ConfigOption = None,
    column: ColumnOption = None,
    read: ReadOption = None,
) -> None:
    """Fit the linker to documents whose mentions carry gold entity ids. If it is better, it is put in use."""
    from streamer.fitting.fit import fit_workspace, with_corrections
    from streamer.readers import read_linked
    from streamer.store.folder import Folder
    from streamer.workspace.create import open_workspace

    changes, options = setting_changes(config, preset=preset, encoder=encoder), read_options(column, read)
    training, held_out = (read_linked(path, options) if path else [] for path in (train, dev))
    if corrections:
        training = with_corrections(Folder(workspace), training)
    if not training:
        raise InputError(
            "there are no labels to fit to: name a file with --train, or make corrections and say --corrections"
        )
    folder, settings = open_workspace(workspace, kb, changes, options, to_fit=True)
    with shown_progress() as progress:
        report = fit_workspace(folder, settings, training, held_out, progress)
    print(_summary(report, typed(workspace)))


def _summary(report: dict[str, Any], flag: str) -> str:
    version, before = report["version"], report["dev_accuracy_before"]
    score = f"{counted(report['dev_mentions'], 'mention')} of {_MEASURED_ON[report['measured_on']]}"
    figures = (
        f"  train  {counted(report['train_mentions'], 'mention')}, {counted(report['spellings'], 'spelling')} learnt\n"
        f"  score  {report['dev_accuracy']}% right{'' if before is None else f' (before: {before}%)'}, on {score}\n"
    )
    if not report["promoted"]:
        return (
            f"Linker version {version} is kept but not in use: it was not clearly better than the one in use.\n"
            f"{figures}To use it all the same:\n  streamer models promote linker {version} {flag}"
        )
    return (
        f"Linker version {version} is in use from the next batch.\n{figures}"
        "Next:\n"
        f"  streamer ingest INPUT {flag}\n"
        f"  streamer relink {flag}   # shows what it would change in stored mentions\n"
        f"  streamer models rollback linker {flag}"
    )
