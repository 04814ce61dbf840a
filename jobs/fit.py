"""`streamer fit` and `relink`."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.options import ConfigOption, EncoderOption, KbOption, PresetOption, WorkspaceOption, setting_changes
from jobs.reading import ColumnOption, ReadOption, read_options
from jobs.terminal import counted, shown_progress, typed
from streamer.errors import InputError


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
    """Fit the linker to documents whose mentions carry gold entity ids. It applies from the next batch."""
    from streamer.fitting.fit import fit_workspace, with_corrections
    from streamer.opening import open_workspace
    from streamer.readers import read_linked
    from streamer.store.folder import Folder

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
    flag = typed(workspace)
    print(
        f"Linker version {report['version']} is in use from the next batch.\n"
        f"  train  {counted(report['train_mentions'], 'mention')}, {counted(report['spellings'], 'spelling')} learnt\n"
        f"  dev    {counted(report['dev_mentions'], 'mention')}, {report['dev_accuracy']}% right\n"
        "Next:\n"
        f"  streamer ingest INPUT {flag}\n"
        f"  streamer relink {flag}   (shows what it would change in stored mentions)\n"
        f"  streamer models rollback linker {flag}"
    )


def relink(
    workspace: WorkspaceOption,
    apply: Annotated[bool, typer.Option("--apply", help="Make the changes, and not only show them.")] = False,
) -> None:
    """Show how today's linker would move the stored mentions, or move them."""
    from streamer.commands.linkers import Relink
    from streamer.sending import send
    from streamer.store.folder import Folder

    with shown_progress() as progress:
        result = send(Folder(workspace.absolute()), Relink(preview=not apply), progress=progress)
    print(f"{counted(result['moved'], 'mention')} {'moved' if apply else 'would move'}.")
    for move in result["largest"]:
        print(f"  {move['mentions']:>6,}  {move['from']} -> {move['to']}")
    if result["moved"] and not apply:
        print(f"To move them: streamer relink --apply {typed(workspace)}")
