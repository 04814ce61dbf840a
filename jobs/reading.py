"""The two flags with which every command is told how to read a file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamer.errors import InputError

if TYPE_CHECKING:
    from streamer.readers import ReadOptions

_KEYS = ("format", "encoding", "delimiter", "separator", "sheet", "dates")

ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="FIELD=NAME",
        help="The column that holds a field, as in text=abstract or kb.id=code. Repeatable.",
        show_default=False,
    ),
]
ReadOption = Annotated[
    list[str] | None,
    typer.Option(
        "--read",
        metavar="KEY=VALUE",
        help=f"What a file's content does not tell: {', '.join(_KEYS)}. "
        "As in dates=dmy, or kb.encoding=cp1250 for the KB. Repeatable.",
        show_default=False,
    ),
]


def read_options(column: Sequence[str] | None = None, read: Sequence[str] | None = None) -> "ReadOptions":
    """Turn the flags into options. A key that starts with `kb.` is about the knowledge base."""
    from streamer.readers import ReadOptions
    from streamer.readers.rows import reason_of

    documents: dict[str, Any] = {"columns": {}}
    kb: dict[str, Any] = {"columns": {}}
    for flag, form, pairs in (("--column", "FIELD=NAME", column), ("--read", "KEY=VALUE", read)):
        for pair in pairs or ():
            key, equals, value = pair.partition("=")
            if not equals:
                raise InputError(f"{flag} takes {form}, not {pair!r}")
            settings, name = kb if key.startswith("kb.") else documents, key.removeprefix("kb.")
            if flag == "--column":
                settings = settings["columns"]
            elif name not in _KEYS:
                raise InputError(f"--read has no key {key!r}; the keys are {', '.join(_KEYS)}")
            if settings.setdefault(name, value) != value:
                raise InputError(f"{flag} {key} is given twice; keep one")
    try:
        return ReadOptions.model_validate({**documents, "kb": kb})
    except ValueError as error:
        raise InputError(f"bad --column or --read: {reason_of(error)}") from error
