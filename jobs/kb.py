"""`streamer kb`: changes to the background KB."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.options import WorkspaceOption
from jobs.reading import ColumnOption, ReadOption, read_options
from jobs.terminal import counted, shown_progress, typed

if TYPE_CHECKING:
    from streamer.records import Entity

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

    entities = list(read_kb(file, read_options(column, read)))
    _describe(to_add_or_update=[entity.id for entity in entities])
    _change(workspace, entities, [], None, dry_run)


@kb.command()
def remove(
    ids: Annotated[list[str], typer.Argument(metavar="ID", help="Ids of background entities.")],
    workspace: WorkspaceOption,
    dry_run: DryRun = False,
) -> None:
    """Remove entities. Their mentions are decided again."""
    _describe(to_remove=ids)
    _change(workspace, [], ids, None, dry_run)


@kb.command()
def sync(
    file: File,
    workspace: WorkspaceOption,
    dry_run: DryRun = False,
    column: ColumnOption = None,
    read: ReadOption = None,
) -> None:
    """Move to a new release of the KB. An entity's `replaces` takes over the mentions of retired ids."""
    from streamer.kb.release import compare, current_kb
    from streamer.kb.table import TABLE, KbTable, table_digest
    from streamer.opening import parse_kb
    from streamer.store.folder import Folder

    folder = Folder(workspace)
    with folder.connect() as database:
        release = parse_kb(file, read_options(column, read))
        found = compare(current_kb(folder, database), KbTable.open(release / TABLE))
    _describe(
        to_add=[entity.id for entity in found.added],
        to_update=[entity.id for entity in found.updated],
        to_replace=found.replaced,
        to_remove=found.removed,
    )
    _change(workspace, found.added + found.updated, found.removed + found.replaced, table_digest(release), dry_run)


def _describe(**groups: list[str]) -> None:
    for name, ids in groups.items():
        listed = f": {', '.join(ids[:_LISTED])}{', ...' * (len(ids) > _LISTED)}" if ids else ""
        print(f"{counted(len(ids), 'entity', 'entities')} {name.replace('_', ' ')}{listed}")


def _change(workspace: Path, entities: "list[Entity]", removed: list[str], release: str | None, dry_run: bool) -> None:
    from streamer.commands.kb import ChangeKb
    from streamer.sending import send
    from streamer.store.folder import Folder

    command = ChangeKb(entities=entities, removed=removed, release=release, preview=dry_run)
    with shown_progress() as progress:
        result = send(Folder(workspace.absolute()), command, progress=progress)
    moved = counted(result["moved"], "mention")
    print(f"Nothing was changed; {moved} would move." if dry_run else f"Done; {moved} moved.")
    for source, target in result["held"][:_LISTED]:
        merge = f"streamer correct merge {source} {shlex.quote(target)} {typed(workspace)}"
        print(f"{source} stays as a person decided. If it is {target}, run: {merge}")
