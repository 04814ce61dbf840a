"""`streamer ingest`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from jobs.options import (
    AddressOption,
    ConfigOption,
    EncoderOption,
    EngineOption,
    KbOption,
    PresetOption,
    WorkspaceOption,
    setting_changes,
)
from jobs.reading import ColumnOption, ReadOption, read_options
from streamer.errors import InputError


def ingest(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Files or folders of documents.")],
    workspace: WorkspaceOption,
    kb: KbOption = None,
    batch_size: Annotated[int | None, typer.Option(metavar="DOCS", help="Documents in a batch; 32 at first.")] = None,
    detect: Annotated[bool, typer.Option("--detect", help="Tag every document, also one with given mentions.")] = False,
    tagger: Annotated[str | None, typer.Option(metavar="MODEL", help="A token classifier: hub name or folder.")] = None,
    encoder: EncoderOption = None,
    preset: PresetOption = None,
    config: ConfigOption = None,
    engine: EngineOption = "ray",
    address: AddressOption = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve /metrics and /healthz on this port.")
    ] = None,
    column: ColumnOption = None,
    read: ReadOption = None,
) -> None:
    """Find mentions, link them, and grow the NEW-KB. Run it again to resume."""
    from jobs.driver import drive
    from jobs.metrics import Metrics
    from jobs.server import serving
    from streamer.loop import sole_ingestion
    from streamer.opening import open_workspace
    from streamer.sources.finite import FileSource
    from streamer.store.folder import Folder

    if address and engine == "local":
        raise InputError("--address names a Ray cluster, so it cannot go with --engine local")
    changes = setting_changes(config, preset=preset, batch_size=batch_size, tagger=tagger, encoder=encoder)
    options = read_options(column, read)
    source = FileSource(inputs, options, detect=detect)
    total = source.survey()
    metrics = Metrics()
    with serving(port, metrics), ExitStack() as held:
        # A second ingestion must not get as far as changing the settings of the first.
        if existed := Folder(workspace).exists():
            held.enter_context(sole_ingestion(Folder(workspace)))
        folder, settings = open_workspace(workspace, kb, changes, options)
        if not existed:
            held.enter_context(sole_ingestion(folder))
        drive(folder, settings, source, total, metrics, engine=engine, address=address)
