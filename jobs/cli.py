"""The command line. Commands import what they need when they run, so that --help answers at once."""

import inspect
import logging
import signal
import sqlite3
import sys
from collections import deque
from collections.abc import Callable
from typing import Annotated

import typer

from jobs.commands.adapt import adapt
from jobs.commands.backup import backup
from jobs.commands.benchmark_build import build
from jobs.commands.benchmark_types import benchmark_types
from jobs.commands.convert import convert
from jobs.commands.correct import correct
from jobs.commands.evaluate import evaluate
from jobs.commands.export import export
from jobs.commands.fit import fit
from jobs.commands.forget import forget
from jobs.commands.ingest import ingest
from jobs.commands.kb import kb
from jobs.commands.learn import learn
from jobs.commands.models import models
from jobs.commands.pending import pending
from jobs.commands.relink import relink
from jobs.commands.restore import restore
from jobs.commands.retag import retag
from jobs.commands.serve import serve
from jobs.commands.status import status
from jobs.commands.teach import teach
from jobs.terminal import note
from streamer.errors import InputError, StreamerError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
benchmark = typer.Typer(
    help="Build a data set for incremental linking, or benchmark the learning of types.", no_args_is_help=True
)

for command in (
    ingest,
    export,
    status,
    pending,
    forget,
    fit,
    relink,
    evaluate,
    adapt,
    teach,
    learn,
    retag,
    serve,
    convert,
    backup,
    restore,
):
    app.command()(command)
app.add_typer(correct, name="correct")
app.add_typer(kb, name="kb")
app.add_typer(models, name="models")
app.add_typer(benchmark, name="benchmark")
benchmark.command("types")(benchmark_types)
benchmark.command()(build)


def _list_in_full(group: typer.Typer) -> None:
    """Make lists of commands show whole descriptions, which Typer would cut off at the line's end."""
    for info in group.registered_commands:
        info.short_help = inspect.getdoc(info.callback)
    for member in group.registered_groups:
        if member.typer_instance:
            member.short_help = member.typer_instance.info.help
            _list_in_full(member.typer_instance)


_list_in_full(app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("entity-streamer"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Link the mentions in a stream of documents, and grow a knowledge base from the entities that nobody listed.

    Start with: streamer ingest FILE --kb KB_FILE --workspace DIR
    """


def _once_for_each_file() -> Callable[[logging.LogRecord], bool]:
    """Return a log filter that drops a reader's repeated messages, since a file is read more than once."""
    said: deque[str] = deque(maxlen=1000)

    def is_news(record: logging.LogRecord) -> bool:
        if not record.name.startswith("streamer.readers"):
            return True
        if record.getMessage() in said:
            return False
        said.append(record.getMessage())
        return True

    return is_news


def main() -> None:
    """Run a command. Exit with 0 when done or stopped cleanly, 2 for bad usage or input, and 1 for other failures."""
    handler = logging.StreamHandler()
    handler.addFilter(_once_for_each_file())
    logging.getLogger("streamer").addHandler(handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="streamer")
    except (StreamerError, OSError, sqlite3.DatabaseError) as error:
        note(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)


if __name__ == "__main__":
    main()
