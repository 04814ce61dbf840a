"""The command line. Commands import what they need when they run, so that --help answers at once."""

import logging
import signal
import sqlite3
import sys
from typing import Annotated

import typer

from jobs.benchmark_types import benchmark_types
from jobs.convert import convert
from jobs.curate import correct
from jobs.evaluate import build, evaluate
from jobs.fit import fit, relink
from jobs.ingest import ingest
from jobs.kb import kb
from jobs.learn import learn, retag
from jobs.models import models
from jobs.operate import backup, restore
from jobs.serve import serve
from jobs.terminal import note
from jobs.workspace import export, forget, status
from streamer.errors import InputError, StreamerError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
benchmark = typer.Typer(help="Build and run the two papers' benchmarks.", no_args_is_help=True)

for command in (ingest, export, status, forget, fit, relink, evaluate, learn, retag, serve, convert, backup, restore):
    app.command()(command)
app.add_typer(correct, name="correct")
app.add_typer(kb, name="kb")
app.add_typer(models, name="models")
app.add_typer(benchmark, name="benchmark")
benchmark.command("types")(benchmark_types)
benchmark.command()(build)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("entity-streamer"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Link the mentions in a stream of documents, and grow a knowledge base from the entities that nobody listed."""


def main() -> None:
    """Exits with 0 when done or stopped cleanly, 2 for bad usage or input, and 1 for any other failure."""
    logging.getLogger("streamer").addHandler(logging.StreamHandler())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="streamer")
    except (StreamerError, OSError, sqlite3.DatabaseError) as error:
        note(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)


if __name__ == "__main__":
    main()
