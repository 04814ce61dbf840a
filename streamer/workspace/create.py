"""Makes a workspace on first use, and holds later commands to the KB and settings that it remembers."""

import logging
import shlex
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from streamer.detection.custom import import_detector
from streamer.errors import InputError
from streamer.files.cache import cached, digest
from streamer.kb.table import TABLE, table_digest, without_extras, write_table
from streamer.linking.linker import check_fitted
from streamer.models.prepare import fingerprint_of, pinned, prepare
from streamer.readers import FileOptions, ReadOptions, read_kb
from streamer.readers.kb_rows import kb_version
from streamer.records import Entity
from streamer.settings import Settings, revise
from streamer.store.folder import Folder
from streamer.store.versions import Setup
from streamer.workspace.client import send
from streamer.workspace.commands.configure import Configure, check_change
from streamer.workspace.known_types import warn_of_unknown_types
from streamer.workspace.pending import announce_pending

logger = logging.getLogger(__name__)

Kb = Path | list[Entity]  # a file, or entities that have been checked

_READING = 2  # raise it when a KB file would be read differently


def parse_kb(path: Kb | None, options: ReadOptions) -> Path:
    """Return the cache's folder with this KB as a table. A file is parsed once; no file makes an empty KB."""
    if path is None:
        return cached("kbs/empty", lambda draft: write_table((), draft))
    if not isinstance(path, Path):
        key = digest([entity.model_dump(mode="json") for entity in path], _READING)
        return cached(f"kbs/{key}", partial(write_table, path))
    key = digest(kb_version(path), path.suffixes, options.kb.model_dump(mode="json"), _READING)
    return cached(f"kbs/{key}", lambda draft: write_table(read_kb(path, options), draft))


def open_workspace(
    path: Path, kb: Kb | None, changes: Mapping[str, Any], options: ReadOptions, *, to_fit: bool = False
) -> tuple[Folder, Settings]:
    """Open or make a workspace, and return it with its settings after `changes`. Bad input is refused beforehand.

    With `to_fit`, the changes that concern linking are left for the fitted linker to bring with it.
    """
    folder = Folder(path.absolute())
    changes = {key: _absolute(value) if key in ("tagger", "encoder") else value for key, value in changes.items()}
    if folder.exists():
        announce_pending(folder)
        with folder.connect() as database:
            before, remembered = Setup.read(database).settings, database.meta.kb
    else:
        before, remembered = Settings(), None
    wanted = revise(before, changes)
    now = revise(wanted, before.linking()) if to_fit else wanted
    for name in set(now.custom_detectors) - set(before.detectors):
        import_detector(name)
    if remembered is None:
        check_fitted(now, None)
    else:
        if kb:
            _check_same_kb(kb, options, remembered, path)
        with folder.connect() as database:
            check_change(database, wanted)
    table = parse_kb(kb, options) if remembered is None else None
    named = [now.encoder] if table else []
    if now.tagger != before.tagger:
        prepare(now.tagger, "tagger", now.runtime)
        named.append(now.tagger)
    commits = {name: pinned(name) for name in named if not Path(name).is_dir()}
    if table:
        encoder = fingerprint_of(prepare(now.encoder, "encoder", now.runtime))
        folder.create(now, table / TABLE, table_digest(table), encoder, commits)
    elif now != before:
        send(folder, Configure(settings=now, pinned_models=commits))
    if "types" in changes:
        warn_of_unknown_types(folder)
    return folder, wanted


def _check_same_kb(kb: Kb, options: ReadOptions, remembered: str, workspace: Path) -> None:
    """Refuse a KB other than the workspace's. Columns that the workspace never kept do not make it another."""
    found = table_digest(parse_kb(kb, options))
    flags = " with the same --column and --read flags" if options.kb != FileOptions() else ""
    name, remedy = "this", "call `sync_kb` with it"
    if isinstance(kb, Path):
        command = shlex.join(["streamer", "kb", "sync", str(kb), "--workspace", str(workspace)])
        name, remedy = str(kb), f"run `{command}`{flags}"
    if remembered not in (found, without_extras(found)):
        raise InputError(f"{name} is not the KB of the workspace {workspace}; to move to it, {remedy}")
    if remembered != found:
        logger.warning("%s has further columns that the workspace lacks. To take them in, %s.", name, remedy)


def _absolute(model: object) -> object:
    """A folder is remembered by its absolute path, so that later commands find it from anywhere."""
    return str(Path(model).resolve()) if isinstance(model, str | Path) and Path(model).is_dir() else model
