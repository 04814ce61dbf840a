"""`streamer adapt` fits the workspace's models to its KB and to the user's text, without labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.commands.options import (
    AddressOption,
    ConfigOption,
    DeviceOption,
    EngineOption,
    KbOption,
    WorkspaceOption,
    check_engine,
    setting_changes,
)
from jobs.commands.read_options import ColumnOption, ReadOption, read_options
from jobs.commands.training import engine_trainer, show_version
from jobs.tables import table
from jobs.terminal import shown_progress, typed
from streamer.errors import InputError

if TYPE_CHECKING:
    from streamer.learning.adaptation.distilling_step import DistilledTagger
    from streamer.learning.adaptation.encoder_step import AdaptedEncoder
    from streamer.learning.adaptation.tagger_step import AdaptedTagger

_EXAMPLES = 4


def adapt(
    workspace: WorkspaceOption,
    kb: KbOption = None,
    text: Annotated[
        list[Path] | None,
        typer.Option(metavar="INPUT", help="A file or folder of text to learn from; else the stored documents."),
    ] = None,
    types: Annotated[
        str | None, typer.Option(metavar="LIST", help="The KB's types to teach; else the text's commonest.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="N", help="About how long to train the tagger on one core; 15 by default.")
    ] = None,
    encoder_minutes: Annotated[
        float | None, typer.Option(metavar="N", help="The same for the encoder; 10 by default. 0 skips either model.")
    ] = None,
    distil: Annotated[
        bool,
        typer.Option("--distil", help="Teach no types, but train a small, fast tagger to imitate the present one."),
    ] = False,
    config: ConfigOption = None,
    engine: EngineOption = "ray",
    address: AddressOption = None,
    device: DeviceOption = None,
    column: ColumnOption = None,
    read: ReadOption = None,
) -> None:
    """Learn from the KB and unlabelled text to find and link more names. Run it again to resume."""
    check_engine(engine, address)
    from streamer.learning.adaptation.adapt import adapt_workspace
    from streamer.learning.adaptation.budget import checked_minutes
    from streamer.learning.adaptation.corpus import read_texts
    from streamer.store.folder import Folder, check_lasting
    from streamer.workspace.create import open_workspace

    minutes, encoder_minutes = checked_minutes(minutes, encoder_minutes, distil=distil)
    if not (kb or Folder(workspace).exists()):
        raise InputError(f"there is no workspace at {workspace}; to make one, give --kb")
    check_lasting(workspace)
    options = read_options(column, read)
    texts = read_texts(text, options) if text else None
    folder, settings = open_workspace(workspace, kb, setting_changes(config, device=device), options)
    wanted = [name.strip() for name in (types or "").split(",") if name.strip()]
    with engine_trainer(engine, address, settings.stage_timeout) as trainer, shown_progress() as shown:

        def progress(task: str, done: int, total: int | None) -> None:
            shown(task[0].upper() + task[1:], done, total)

        done = adapt_workspace(
            folder,
            texts,
            trainer,
            progress,
            minutes=minutes,
            encoder_minutes=encoder_minutes,
            types=wanted,
            distil=distil,
        )
    if isinstance(done.tagger, str):
        print(f"The tagger stays as it is: {done.tagger}.")
    else:
        _show_tagger(done.tagger)
        show_version(done.tagger.version, done.tagger.verdict, folder.tagger(done.tagger.version), workspace)
    if not isinstance(done.encoder, str):
        _show_encoder(done.encoder, workspace)
    elif encoder_minutes or not distil:
        print(f"The encoder stays as it is: {done.encoder}.")


def _show_encoder(adapted: "AdaptedEncoder", workspace: Path) -> None:
    tried = adapted.comparison
    rows = [
        ("held-out synonyms linked to their entity", f"{tried.linked_before}%", f"{tried.linked_after}%"),
        ("hidden entities linked to another", f"{tried.false_before}%", f"{tried.false_after}%"),
    ]
    print(table([f"of {tried.synonyms:,} each", "old encoder", "new encoder"], rows, "lrr"))
    if adapted.version is None:
        print("The encoder stays as it is: the new one is not clearly better. More --encoder-minutes may help.")
    else:
        print(f"Encoder version {adapted.version} is in use from the next batch.")
        print(f"Next:\n  streamer relink {typed(workspace)}   # shows which stored mentions would move")
        print(f"  streamer models rollback encoder {typed(workspace)}")


def _show_tagger(adapted: "AdaptedTagger | DistilledTagger") -> None:
    from streamer.learning.adaptation.distilling_step import DistilledTagger

    if isinstance(adapted, DistilledTagger):
        print(f"The new tagger does {1 / adapted.times_smaller:.0%} of the old one's arithmetic.")
    else:
        rows = [(own.type, own.matched, len(own.guessed), ", ".join(own.guessed[:_EXAMPLES])) for own in adapted.types]
        print(table(["type", "names in the KB", "other names", "such as"], rows, "lrrl"))
    old = [score for score in adapted.verdict.scores if score.measure == "agreement" and score.mentions]
    if old:
        print("Agreement with the old tagger:", ", ".join(f"{score.type} {score.after:.0f}%" for score in old))
