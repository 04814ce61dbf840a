"""`streamer export`, `status` and `forget`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from jobs.options import JsonOption, WorkspaceOption
from jobs.terminal import counted, note


def export(
    kind: Annotated[
        Literal["mentions", "entities", "documents", "changes", "decisions", "bad-records"],
        typer.Argument(help="What to export. Decisions are mentions with their candidates and reasons."),
    ],
    workspace: WorkspaceOption,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="A .jsonl, .parquet or .csv file; - for stdout."),
    ] = Path("-"),
    since: Annotated[int | None, typer.Option(min=0, metavar="SEQ", help="Only what changed after this seq.")] = None,
) -> None:
    """Write out what a workspace holds. It works during ingestion."""
    from streamer import writing
    from streamer.store.folder import Folder

    count, seq = writing.export(Folder(workspace), kind, output, since)
    note(f"Exported {counted(count, 'row')}, up to change {seq}.")


def status(workspace: WorkspaceOption, as_json: JsonOption = False) -> None:
    """Show what a workspace holds. It works during ingestion."""
    from streamer.store.folder import Folder
    from streamer.store.status import read_status

    found = read_status(Folder(workspace))
    if as_json:
        print(json.dumps(found))
        return
    settings = found["settings"]
    lines = {
        "documents": f"{found['documents']:,} in {counted(found['batches'], 'batch', 'batches')}",
        "mentions": f"{found['mentions']:,} ({found['linked_kb']:,} in the KB, {found['linked_new']:,} new)",
        "new entities": f"{found['new_entities']:,}, of which {found['provisional']:,} provisional",
        "set aside": f"{found['set_aside']:,}",
        "queued": f"{found['queued']:,}" + (" posted, for `streamer ingest` to take" if found["queued"] else ""),
        "last change": f"{found['seq']}",
        "last batch": found["last_batch_time"] or "none yet",
        "ingestion": "running" if found["ingesting"] else "not running",
        "linker": f"version {found['linker_version']}, preset {settings['preset']}, encoder {settings['encoder']}",
        "tagger": f"version {found['tagger_version']}",
    }
    for name, value in lines.items():
        print(f"{name:<13} {value}")


def forget(
    doc_ids: Annotated[list[str], typer.Argument(metavar="DOC_ID", help="The documents to erase.")],
    workspace: WorkspaceOption,
) -> None:
    """Erase documents for good, with the names and vectors that came from them alone. Their ids are barred."""
    from streamer.api import Workspace

    Workspace(workspace).forget(*doc_ids)
    print(f"Forgot {counted(len(set(doc_ids)), 'document')}.")
