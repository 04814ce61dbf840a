"""Copies a workspace while it is in use, and makes a workspace from such a copy."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from streamer.cache import file_digest, sync
from streamer.drafts import drafted
from streamer.errors import InputError
from streamer.store.folder import BACKUP_MANIFEST, Folder, check_lasting
from streamer.store.inbox import Inbox

_SUFFIX = ".backup"  # on the databases, so that no command takes a backup for a workspace and changes it
_TRANSIENT = shutil.ignore_patterns("*.db", "*.db-*", "*.lock", "*draft*", ".*")


def back_up(folder: Folder, target: Path) -> None:
    """It holds everything that was acknowledged before the call, and appears whole or not at all."""
    if target.resolve().is_relative_to(folder.path.resolve()):
        raise InputError(f"{target} lies inside the workspace; keep a backup elsewhere")
    with folder.connect() as main, closing(Inbox.open(folder)) as inbox, _drafted(target) as draft:
        # In this order: what leaves the inbox meanwhile is in the database, and the files that it names exist.
        for database, path in ((inbox.database, folder.inbox), (main, folder.database)):
            with closing(sqlite3.connect(draft / f"{path.name}{_SUFFIX}")) as copy:
                database.connection.backup(copy)
        shutil.copytree(folder.path, draft, ignore=_TRANSIENT, dirs_exist_ok=True)
        digests = {path.relative_to(draft).as_posix(): file_digest(path) for path in _files(draft)}
        (draft / BACKUP_MANIFEST).write_text(json.dumps(digests, indent=1))


def restore(backup: Path, folder: Folder) -> None:
    """Refuses a damaged backup, and a folder that is not empty."""
    try:
        digests = dict(json.loads((backup / BACKUP_MANIFEST).read_text()))
    except (OSError, ValueError, TypeError):
        raise InputError(f"{backup} is not a backup: it has no readable {BACKUP_MANIFEST}") from None
    present = {path.relative_to(backup).as_posix(): path for path in _files(backup)}
    with _drafted(folder.path) as draft:
        for name, expected in digests.items():
            if name not in present or file_digest(present[name]) != expected:
                raise InputError(f"the backup is damaged: {backup / name} is missing or has changed")
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(present[name], draft / name.removesuffix(_SUFFIX))
        Folder(draft).connect(write=True).close()  # refuses a format that is too new


@contextmanager
def _drafted(target: Path) -> Iterator[Path]:
    target = target.absolute()
    check_lasting(target)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} is not empty; give a new or empty folder")
    with drafted(target) as draft:
        draft.mkdir()
        yield draft
    sync(target.parent)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())
