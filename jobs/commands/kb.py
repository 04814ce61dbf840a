"""`streamer kb`: changes to the background KB."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from jobs.commands.options import WorkspaceOption
from jobs.commands.read_options import ColumnOption, ReadOption, read_options
from jobs.terminal import counted, note, shown_progress, typed

kb = typer.Typer(
    help="Change the background KB, without retraining, and repair what that affects.", no_args_is_help=True
)

File = Annotated[Path, typer.Argument(metavar="FILE", help="KB entities, in any format that --kb takes.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")]

_LISTED = 10


@kb.command()
def add(
    file: File,
    workspace: WorkspaceOption,
    dry_run: DryRun = False,
    column: ColumnOption = None,
    read: ReadOption = None,
) -> None:
    """Add entities, or replace those that it has, with all their fields. Their twins in the NEW-KB fold into them."""
    from streamer.readers import read_kb
    from streamer.store.folder import Folder
    from streamer.workspace.kb_changing import add_entities

    entities = list(read_kb(file, read_options(column, read)))
    _describe(to_add_or_update=[entity.id for entity in entities])
    with shown_progress() as progress:
        result = add_entities(Folder(workspace.absolute()), entities, dry_run=dry_run, progress=progress)
    _report(result, workspace, dry_run, has_new_names=True)


@kb.command()
def remove(
    ids: Annotated[list[str], typer.Argument(metavar="ID", help="Ids of background entities.")],
    workspace: WorkspaceOption,
    dry_run: DryRun = False,
) -> None:
    """Remove entities. Their mentions are decided again."""
    from streamer.store.folder import Folder
    from streamer.workspace.kb_changing import remove_entities

    _describe(to_remove=ids)
    with shown_progress() as progress:
        result = remove_entities(Folder(workspace.absolute()), ids, dry_run=dry_run, progress=progress)
    _report(result, workspace, dry_run)


@kb.command()
def sync(
    file: File,
    workspace: WorkspaceOption,
    dry_run: DryRun = False,
    column: ColumnOption = None,
    read: ReadOption = None,
) -> None:
    """Move to a new release of the KB. An entity's `replaces` takes over the mentions of retired ids."""
    from streamer.store.folder import Folder
    from streamer.workspace.create import parse_kb
    from streamer.workspace.kb_changing import sync_kb

    folder = Folder(workspace.absolute())
    folder.connect().close()  # refuses a wrong --workspace before a large file is read
    with shown_progress() as progress:
        result = sync_kb(folder, parse_kb(file, read_options(column, read)), dry_run=dry_run, progress=progress)
    _describe(
        to_add=result["added"], to_update=result["updated"], to_replace=result["replaced"], to_remove=result["removed"]
    )
    _report(result, workspace, dry_run, has_new_names=bool(result["added"] or result["updated"]))


def _describe(**groups: list[str]) -> None:
    for name, ids in groups.items():
        listed = f": {', '.join(ids[:_LISTED])}{', ...' * (len(ids) > _LISTED)}" if ids else ""
        print(f"{counted(len(ids), 'entity', 'entities')} {name.replace('_', ' ')}{listed}")


def _report(result: dict[str, Any], workspace: Path, dry_run: bool, *, has_new_names: bool = False) -> None:
    moved = counted(result["moved"], "mention")
    print(f"Nothing was changed; {moved} would move." if dry_run else f"Done; {moved} moved.")
    for source, target in result["held"][:_LISTED]:
        merge = f"streamer correct merge {source} {shlex.quote(target)} {typed(workspace)}"
        print(f"{source} stays as a person decided. If it is {target}, run: {merge}")
    if has_new_names and not dry_run:
        note(f"To search the stored documents for the new names: streamer retag --all {typed(workspace)}")
