"""The command `streamer export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from jobs.commands.options import WorkspaceOption
from jobs.terminal import counted, note

_FILTERS = "Filters"


def export(
    kind: Annotated[
        Literal[
            "hits", "trending", "graph", "mentions", "entities", "documents", "changes", "decisions", "bad-records"
        ],
        typer.Argument(
            metavar="KIND",
            help="hits: who is mentioned in which document. trending: who is new or rising. graph: who appears with "
            "whom. Or what is stored: mentions, entities, documents, changes, decisions, bad-records.",
        ),
    ],
    workspace: WorkspaceOption,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .jsonl, .parquet, .csv or .xlsx file; for graph also .graphml or .svg; - for stdout.",
        ),
    ] = Path("-"),
    since: Annotated[int | None, typer.Option(min=0, metavar="SEQ", help="Only what changed after this seq.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first rows.")] = None,
    from_date: Annotated[
        str | None,
        typer.Option("--from", metavar="DATE", help="The first day, month or year.", rich_help_panel=_FILTERS),
    ] = None,
    to_date: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="The last day, month or year.", rich_help_panel=_FILTERS)
    ] = None,
    types: Annotated[
        list[str] | None,
        typer.Option("--types", "--type", metavar="PER,ORG", help="The entities' types.", rich_help_panel=_FILTERS),
    ] = None,
    source: Annotated[
        Literal["kb", "new"] | None, typer.Option(help="The background KB, or the NEW-KB.", rich_help_panel=_FILTERS)
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(metavar="0..1", help="Leave out less sure mentions.", rich_help_panel=_FILTERS)
    ] = None,
    entity: Annotated[
        str | None, typer.Option(metavar="ID", help="One entity, by id or name.", rich_help_panel=_FILTERS)
    ] = None,
    document: Annotated[str | None, typer.Option(metavar="ID", help="One document.", rich_help_panel=_FILTERS)] = None,
) -> None:
    """Write out reports, or what a workspace holds. It works during ingestion."""
    from streamer.answers.filters import Filter
    from streamer.exports import formats
    from streamer.exports.tables import Request
    from streamer.store.folder import Folder

    wanted = Filter.of(
        from_date=from_date,
        to_date=to_date,
        types=types,
        source=source,
        min_confidence=min_confidence,
        entity=entity,
        document=document,
    )
    count, seq = formats.export(Folder(workspace), Request(kind, since, wanted, limit), output)
    note(f"Exported {counted(count, 'edge' if kind == 'graph' else 'row')}, up to change {seq}.")
