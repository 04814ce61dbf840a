"""`streamer models`: the versions of the linker and the tagger."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from jobs.options import JsonOption, WorkspaceOption

models = typer.Typer(help="List, promote and roll back versions of the linker and the tagger.", no_args_is_help=True)

Kind = Annotated[Literal["linker", "tagger"], typer.Argument(help="Which model.")]


@models.command("list")
def list_models(workspace: WorkspaceOption, as_json: JsonOption = False) -> None:
    """Show every version. A star marks those in use."""
    from streamer.store.folder import Folder
    from streamer.store.versions import list_versions

    with Folder(workspace).connect() as database:
        versions = list_versions(database)
    if as_json:
        print(json.dumps({"versions": versions}))
        return
    for each in versions:
        facts = ", ".join(
            f"{name} {value}" for name, value in each["report"].items() if not isinstance(value, dict | list)
        )
        print(f"{'*' if each['active'] else ' '} {each['kind']} {each['version']:<3} {each['time']}  {facts}".rstrip())


@models.command()
def promote(kind: Kind, version: Annotated[int, typer.Argument(min=0)], workspace: WorkspaceOption) -> None:
    """Put a version in use from the next batch."""
    _switch(kind, version, workspace)


@models.command()
def rollback(kind: Kind, workspace: WorkspaceOption) -> None:
    """Go back to the version that was in use before."""
    _switch(kind, None, workspace)


def _switch(kind: Kind, version: int | None, workspace: Path) -> None:
    from streamer.commands.configure import Promote
    from streamer.sending import send
    from streamer.store.folder import Folder

    result = send(Folder(workspace.absolute()), Promote(model=kind, version=version))
    print(f"The {kind} is version {result['version']} from the next batch; it was version {result['was']}.")
