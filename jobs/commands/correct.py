"""`streamer correct`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobs.commands.options import JsonOption, WorkspaceOption
from jobs.tables import table
from jobs.terminal import counted, note, typed
from streamer.errors import InputError

if TYPE_CHECKING:
    from streamer.store.database import Database

By = Annotated[str | None, typer.Option(metavar="NAME", help="Who decided; your login name otherwise.")]
Seen = Annotated[
    int | None, typer.Option(min=0, metavar="SEQ", help="The seq at which you looked; refuses if outdated.")
]
Alike = Annotated[bool, typer.Option("--alike", help="Also every other mention of that name in that entity.")]
Mentions = Annotated[
    list[int] | None, typer.Option("--mention", "-m", metavar="ID", help="A mention's id; repeatable.")
]
Id = Annotated[str, typer.Argument(metavar="ENTITY_ID", show_default=False)]
OptionalId = Annotated[str | None, typer.Argument(metavar="ENTITY_ID", show_default=False)]
Source = Annotated[str, typer.Argument(metavar="SOURCE_ID", help="A new entity.")]
Target = Annotated[str, typer.Argument(metavar="TARGET_ID", help="A new or a background entity.")]
File = Annotated[Path, typer.Argument(metavar="FILE.jsonl", show_default=False)]

correct = typer.Typer(
    help="Correct mentions, entities and links, by the ids that `streamer export` shows. It works during ingestion.",
    no_args_is_help=True,
)


@correct.command()
def merge(source: Source, target: Target, workspace: WorkspaceOption, by: By = None, seen: Seen = None) -> None:
    """Merge a new entity into another, or fold it into a background entity."""
    _correct(workspace, "merge", by, seen, source=source, target=target)


@correct.command()
def split(
    entity: Id,
    workspace: WorkspaceOption,
    mention: Mentions = None,
    spelling: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="All mentions written so.")] = None,
    alike: Alike = False,
    by: By = None,
    seen: Seen = None,
) -> None:
    """Part some mentions from the rest of an entity. The larger part keeps the id."""
    part = {"mention_ids": mention or [], "spellings": spelling or [], "alike": alike}
    _correct(workspace, "split", by, seen, entity=entity, **part)


@correct.command()
def relink(
    mention_ids: Annotated[list[int], typer.Argument(metavar="MENTION_ID", show_default=False)],
    target: Annotated[str, typer.Argument(metavar="TARGET_ID", help="An entity, or `new:` for one of their own.")],
    workspace: WorkspaceOption,
    alike: Alike = False,
    by: By = None,
    seen: Seen = None,
) -> None:
    """Give mentions to another entity."""
    _correct(workspace, "relink", by, seen, mention_ids=mention_ids, target=target, alike=alike)


@correct.command()
def reject(
    workspace: WorkspaceOption,
    entity: OptionalId = None,
    mention: Mentions = None,
    alike: Alike = False,
    by: By = None,
    seen: Seen = None,
) -> None:
    """Say that a new entity, or some mentions, name no entity."""
    _correct(workspace, "reject", by, seen, entity=entity, mention_ids=mention or [], alike=alike)


@correct.command()
def confirm(
    workspace: WorkspaceOption,
    entity: OptionalId = None,
    mention: Mentions = None,
    alike: Alike = False,
    by: By = None,
    seen: Seen = None,
) -> None:
    """Vouch for an entity with all its mentions, or for some mentions."""
    _correct(workspace, "confirm", by, seen, entity=entity, mention_ids=mention or [], alike=alike)


@correct.command()
def separate(source: Source, target: Target, workspace: WorkspaceOption, by: By = None, seen: Seen = None) -> None:
    """Say that two entities are not the same, so that they are never merged."""
    _correct(workspace, "separate", by, seen, source=source, target=target)


@correct.command()
def rename(entity: Id, title: str, workspace: WorkspaceOption, by: By = None, seen: Seen = None) -> None:
    """Give an entity another title."""
    _correct(workspace, "rename", by, seen, entity=entity, title=title)


@correct.command()
def mark(
    doc_id: Annotated[str, typer.Argument(metavar="DOC_ID", show_default=False)],
    start: Annotated[int, typer.Argument(metavar="START", help="In code points, from 0.")],
    end: Annotated[int, typer.Argument(metavar="END", help="Exclusive.")],
    workspace: WorkspaceOption,
    kind: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="Also a new one; else that of the mention replaced.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="TARGET_ID", help="An entity, or `new:` for its own; else the linker decides.")
    ] = None,
    by: By = None,
    seen: Seen = None,
) -> None:
    """Add a missed mention, mend its edges or give it a type. It replaces the mentions that it overlaps."""
    _correct(workspace, "mark", by, seen, doc_id=doc_id, start=start, end=end, type=kind, target=target)


@correct.command()
def answer(
    doc_id: Annotated[str, typer.Argument(metavar="DOC_ID", show_default=False)],
    start: Annotated[int, typer.Argument(metavar="START", help="Of the passage, in code points, from 0.")],
    end: Annotated[int, typer.Argument(metavar="END", help="Exclusive.")],
    workspace: WorkspaceOption,
    kind: Annotated[str, typer.Option("--type", metavar="TYPE", help="The type that is being taught.")],
    span: Annotated[
        list[str] | None, typer.Option(metavar="START:END", help="A mention, by its place in the document; repeatable.")
    ] = None,
    by: By = None,
    seen: Seen = None,
) -> None:
    """Give all the mentions of a type in a passage that `streamer teach` offers. Without --span, it has none."""
    spans = [given.split(":") for given in span or ()]
    for edges in spans:
        if len(edges) != 2 or not all(edge.isdecimal() for edge in edges):
            raise InputError(f"--span takes START:END, such as 10:17, and not {':'.join(edges)!r}")
    _correct(workspace, "answer", by, seen, doc_id=doc_id, start=start, end=end, type=kind, spans=spans)


@correct.command()
def undo(
    correction: Annotated[int, typer.Argument(help="Its number, as `list` shows it.")],
    workspace: WorkspaceOption,
    by: By = None,
) -> None:
    """Take back a correction, with what it has taught since."""
    _correct(workspace, "undo", by, None, correction=correction)


@correct.command("list")
def list_(workspace: WorkspaceOption, as_json: JsonOption = False) -> None:
    """Show every correction, oldest first."""
    from streamer.store.corrections import list_corrections
    from streamer.store.folder import Folder

    with Folder(workspace).connect() as database:
        rows = list_corrections(database)
        if as_json:
            print(json.dumps({"corrections": rows}))
            return
        lines = []
        for row in rows:
            undone = f"  (undone by {row['undone_by']})" if row["undone_by"] else ""
            lines.append((str(row["id"]), row["time"], row["by"], _describe(row, database) + undone))
    if lines:
        print(table([], lines, "rlll"))
    else:
        note("There are no corrections yet.")


@correct.command("export")
def export_(file: File, workspace: WorkspaceOption) -> None:
    """Write the standing corrections in a form that another workspace can import."""
    from streamer.api import Workspace

    note(f"Exported {counted(Workspace(workspace).export_corrections(file), 'correction')}.")


@correct.command("import")
def import_(file: File, workspace: WorkspaceOption) -> None:
    """Apply exported corrections to the documents that this workspace has. Repeating it is harmless."""
    from streamer.api import Workspace

    tally = Workspace(workspace).import_corrections(file)
    print(f"Applied {counted(tally['applied'], 'decision')} on mentions and titles; {tally['present']:,} already held.")
    if tally["missing"]:
        note(f"{tally['missing']:,} concern documents or entities that are not here; import again once they are.")
    if tally["conflicts"]:
        note(f"{tally['conflicts']:,} were left out, because a person decided otherwise here.")


def _correct(workspace: Path, kind: str, by: str | None, seen: int | None, **fields: Any) -> None:
    from streamer.api import Workspace
    from streamer.store.folder import Folder

    done = Workspace(workspace).correct(kind, by=by, seen=seen, **fields)
    with Folder(workspace).connect() as database:
        print(f"Correction {done['id']}: {_describe(done, database)}")
    if done["left"] and kind in ("relink", "reject"):
        note(f"{counted(done['left'], 'other mention')} of the same name stayed, as a namesake; --alike takes all.")
    if kind != "undo":
        note(f"To take it back: streamer correct undo {done['id']} {typed(workspace)}")


def _describe(row: dict[str, Any], database: "Database") -> str:
    from streamer.store.ledger import title_of
    from streamer.store.lessons import describe_answer
    from streamer.store.marks import describe_mark

    def named(entity_id: str | None) -> str:
        title = title_of(database, entity_id)
        return f"{entity_id} ({title})" if title else entity_id or "no entity"

    def worded(text: str, kind: str | None) -> str:
        return f"{text!r} as {kind}" if kind else repr(text)

    if row["kind"] == "answer":
        if not (own := describe_answer(database, row["id"])):
            return "answer on a passage that its document no longer has"
        names = ", ".join(repr(own["text"][left - own["start"] : right - own["start"]]) for left, right in own["spans"])
        return f"answer {own['type']} in {own['doc_id']!r} {own['start']}..{own['end']}: {names or 'none'}"
    if span := describe_mark(database, row["id"]):
        replaced = ", ".join(worded(*old) for old in span["replaced"])
        place = f"{worded(span['text'], span['type'])} in {span['doc_id']!r}"
        return f"mark {place} -> {named(row['target'])}" + (f", in place of {replaced}" if replaced else "")
    ends = dict.fromkeys(named(row[end]) for end in ("source", "target"))
    joined = (" from " if row["kind"] == "separate" else " -> ").join(ends)
    return f"{row['kind']} {joined}" + (f", {counted(row['mentions'], 'mention')}" if row["mentions"] else "")
