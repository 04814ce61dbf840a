"""`streamer backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.options import WorkspaceOption
from jobs.terminal import typed


def backup(
    target: Annotated[Path, typer.Argument(metavar="BACKUP", help="A new folder for the copy.")],
    workspace: WorkspaceOption,
) -> None:
    """Copy a workspace as it is now. It works during ingestion."""
    from streamer.backup import back_up
    from streamer.store.folder import Folder

    back_up(Folder(workspace), target)
    print(f"Backed up to {target}.")


def restore(
    source: Annotated[Path, typer.Argument(metavar="BACKUP", help="A folder that `streamer backup` made.")],
    workspace: WorkspaceOption,
) -> None:
    """Make a workspace from a backup. Ingestion then resumes from the backup's positions."""
    from streamer import backup
    from streamer.store.folder import Folder

    backup.restore(source, Folder(workspace))
    print(f"Restored. Next:\n  streamer status {typed(workspace)}")
