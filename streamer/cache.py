"""The user's cache folder: prepared models and KB indexes, each a folder named by what it was made from.

Everything here can be made again, and none of it comes from a document.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

MANIFEST = "manifest.json"


def cache_root() -> Path:
    named = os.environ.get("XDG_CACHE_HOME")
    return Path(named, "streamer") if named else user_cache_path("streamer")


def digest(*parts: object) -> str:
    """A short name for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def link_or_copy(source: Path, target: Path) -> None:
    target.unlink(missing_ok=True)
    try:
        target.hardlink_to(source.resolve())
    except OSError:
        shutil.copyfile(source, target)


def sync(path: Path) -> None:
    """Make a file, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def file_sizes(folder: Path) -> dict[str, int]:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


def is_whole(folder: Path) -> bool:
    """Whether the folder was finished and no file of it has since been lost or cut short."""
    try:
        return bool(json.loads((folder / MANIFEST).read_text()) == file_sizes(folder))
    except (OSError, ValueError):
        return False


def cached(key: str, build: Callable[[Path], None]) -> Path:
    """The cache's folder `key`, which `build` fills first unless it is whole.

    One process builds at a time. A build that was cut short finds its earlier files and may resume.
    """
    folder = cache_root() / key
    if is_whole(folder):
        return folder
    draft = folder.with_name(f"{folder.name}.draft")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not is_whole(folder):
            shutil.rmtree(folder, ignore_errors=True)
            draft.mkdir(exist_ok=True)
            build(draft)
            sizes = file_sizes(draft)
            for name in sizes:
                sync(draft / name)
            (draft / MANIFEST).write_text(json.dumps(sizes))
            draft.rename(folder)
    return folder


def key_of(folder: Path) -> str:
    return folder.relative_to(cache_root()).as_posix()
