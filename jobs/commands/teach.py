"""`streamer teach` begins a lesson, and prints the head of its queue."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from jobs.commands.options import JsonOption, WorkspaceOption
from jobs.tables import table
from jobs.terminal import counted, note, typed
from streamer.errors import InputError


def teach(
    workspace: WorkspaceOption,
    kind: Annotated[
        str | None, typer.Argument(metavar="TYPE", help="Without it, the lessons are listed.", show_default=False)
    ] = None,
    example: Annotated[
        list[str] | None, typer.Option("--example", "-e", metavar="NAME", help="A name of the type; repeatable.")
    ] = None,
    kb_type: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Take the KB's names of this type as examples.")
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", help="How many passages to offer.")] = 10,
    skip: Annotated[list[str] | None, typer.Option(metavar="ID", help="A passage to leave out; repeatable.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Offer the stored passages that are most worth labelling for a type. `correct answer` answers one."""
    from streamer.api import Workspace

    if kind is None:
        if example or kb_type:
            raise InputError("name the TYPE to teach, as in: streamer teach SHIP --example Skarven")
        _show_lessons(Workspace(workspace).lessons(), as_json)
        return
    offers = Workspace(workspace).teach(kind, example or (), kb_type=kb_type, count=count, skip=skip or ())
    if as_json:
        print(json.dumps(offers))
        return
    for passage in offers["items"]:
        print(f"{passage['id']}  {_bracketed(passage)}\n  {_command(passage, workspace)}\n")
    lesson = offers["lesson"]
    answered = f"{counted(lesson['passages'], 'passage')} answered, with {counted(lesson['names'], 'name')}"
    note(f"{lesson['type']}: {answered}; about {lesson['advised']} passages are advisable.")
    if not offers["items"]:
        note("No stored passage is left to offer; ingest more documents.")
    if lesson["trainable"]:
        note(f"To train: streamer learn --corrections {typed(workspace)}")


def _show_lessons(lessons: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"lessons": lessons}))
    elif lessons:
        rows = [
            (own["type"], own["passages"], own["names"], own["kb_type"] or "", _line(", ".join(own["examples"][:5])))
            for own in lessons
        ]
        print(table(["type", "passages", "names", "KB type", "examples"], rows, "lrrll"))
    else:
        note("There are no lessons yet. Begin one with: streamer teach TYPE --example NAME")


def _bracketed(passage: dict[str, Any]) -> str:
    """Put the guess in brackets."""
    text, offset = passage["text"], passage["start"]
    for start, end in reversed(passage["spans"]):
        text = f"{text[: start - offset]}[{text[start - offset : end - offset]}]{text[end - offset :]}"
    return _line(text)


def _line(text: str) -> str:
    """Put a text on one line, without the characters that would steer a terminal."""
    return "".join(char if char.isprintable() else " " for char in " ".join(text.split()))


def _command(passage: dict[str, Any], workspace: Path) -> str:
    """Write the command that accepts the guess."""
    spans = "".join(f" --span {start}:{end}" for start, end in passage["spans"])
    place = "-- " * passage["doc_id"].startswith("-") + _quoted(passage["doc_id"])
    flags = f"{typed(workspace)} --type {_quoted(passage['type'])}{spans}"
    return f"streamer correct answer {flags} {place} {passage['start']} {passage['end']}"


def _quoted(word: str) -> str:
    """Quote a word for a shell. What a terminal cannot show is written as bytes, in `$'...'`."""

    def escaped(char: str) -> str:
        return char if char.isprintable() and char not in "\\'" else "".join(f"\\x{byte:02x}" for byte in char.encode())

    return shlex.quote(word) if word.isprintable() else f"$'{''.join(map(escaped, word))}'"
