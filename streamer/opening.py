"""Makes a workspace on first use, and holds later commands to the KB and settings that it remembers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from streamer.cache import cached, digest, file_digest
from streamer.commands.configure import Configure, check_change
from streamer.errors import InputError
from streamer.kb.table import TABLE, table_digest, write_table
from streamer.linking.linker import check_fitted
from streamer.models.prepare import fingerprint_of, prepare
from streamer.readers import FileOptions, ReadOptions, read_kb
from streamer.sending import send
from streamer.settings import Settings, revise
from streamer.store.folder import Folder
from streamer.store.versions import Setup

_READING = 1  # raise it when a KB file would be read differently


def parse_kb(path: Path | None, options: ReadOptions) -> Path:
    """The cache's folder with this KB as a table. A file is parsed once; no file makes an empty KB."""
    if path is None:
        return cached("kbs/empty", lambda draft: write_table((), draft))
    try:
        key = digest(file_digest(path), path.suffixes, options.kb.model_dump(mode="json"), _READING)
    except OSError as error:
        raise InputError(f"the KB {path} cannot be read: {error.strerror}") from None
    return cached(f"kbs/{key}", lambda draft: write_table(read_kb(path, options), draft))


def open_workspace(
    path: Path, kb: Path | None, changes: Mapping[str, Any], options: ReadOptions, *, to_fit: bool = False
) -> tuple[Folder, Settings]:
    """The workspace, and its settings with `changes`. Whatever is wrong is refused before anything is written.

    With `to_fit`, the changes that concern linking are left for the fitted linker to bring with it.
    """
    folder = Folder(path.absolute())
    changes = {key: _pinned_down(value) if key in ("tagger", "encoder") else value for key, value in changes.items()}
    if folder.exists():
        with folder.connect() as database:
            before, remembered = Setup.read(database).settings, database.get("kb")
    else:
        before, remembered = Settings(), None
    wanted = revise(before, changes)
    now = revise(wanted, before.linking()) if to_fit else wanted
    if remembered is None:
        check_fitted(now, None)
    elif kb and table_digest(parse_kb(kb, options)) != remembered:
        raise InputError(
            f"{kb} is not the KB of the workspace {path}; to move to it, run `streamer kb sync {kb} --workspace {path}`"
            + (" with the same --column and --read flags" if options.kb != FileOptions() else "")
        )
    else:
        with folder.connect() as database:
            check_change(database, wanted)
    table = parse_kb(kb, options) if remembered is None else None
    if now.tagger != before.tagger:
        prepare(now.tagger, "tagger", now.runtime)
    if table:
        encoder = fingerprint_of(prepare(now.encoder, "encoder", now.runtime))
        folder.create(now, table / TABLE, table_digest(table), encoder)
    elif now != before:
        send(folder, Configure(settings=now))
    return folder, wanted


def _pinned_down(model: object) -> object:
    """A folder is remembered by its absolute path, so that later commands find it from anywhere."""
    return str(Path(model).resolve()) if isinstance(model, str | Path) and Path(model).is_dir() else model
