"""From the paths that a user names to the files to read."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from streamer.errors import InputError

_OWN_FOLDERS = {"a workspace": ["streamer.db"], "a folder of parts": ["_progress.json", "changes"]}
_HIDDEN_PREFIXES = (".", "~$")
_HIDDEN_NAMES = ("Thumbs.db", "desktop.ini", "__MACOSX")


@dataclass(frozen=True, slots=True)
class InputFile:
    """A file to read. `name` labels it in messages, and is the id of a text file's document."""

    path: Path
    name: str

    @classmethod
    def from_path(cls, path: Path) -> Self:
        """Name a file by its path as typed: any shorter name could belong to two files."""
        return cls(path.absolute(), os.fsencode(path.as_posix()).decode(errors="backslashreplace"))


def find_files(inputs: Sequence[Path], skipped: list[OSError] | None = None) -> list[InputFile]:
    """List the files in `inputs`, each once, with folders expanded in sorted order.

    Hidden files, and the folders that Streamer wrote, are passed over. So is a folder inside that cannot be listed, if
    there is a list `skipped` to take its error.
    """
    seen: set[str] = set()
    files: list[InputFile] = []
    for path in inputs:
        try:
            if not path.exists():
                raise InputError(f"{path}: no such file or folder")
            if own := _own_folder(path):
                raise InputError(f"{path} is {own}; name the files or folders that hold your data")
            if not (path.is_dir() or path.is_file()):
                raise InputError(f"{path} is not a regular file; save its content to a file and name that")
            files.extend(map(InputFile.from_path, _walk(path, seen, skipped)))
        except OSError as error:
            raise InputError(f"{error.filename or path}: {error.strerror}") from error
    return files


def one_file(path: Path) -> InputFile:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name one file")
    return find_files([path])[0]


def _own_folder(path: Path) -> str | None:
    return next((what for what, marks in _OWN_FOLDERS.items() if all((path / each).exists() for each in marks)), None)


def _walk(path: Path, seen: set[str], skipped: list[OSError] | None) -> Iterator[Path]:
    real = os.path.realpath(path)
    if real in seen:
        return
    seen.add(real)
    if not path.is_dir():
        # A dangling link is listed, so that reading it reports what is missing.
        if path.is_file() or not path.exists():
            yield path
    elif not _own_folder(path):
        for child in sorted(path.iterdir()):
            if not child.name.startswith(_HIDDEN_PREFIXES) and child.name not in _HIDDEN_NAMES:
                try:
                    yield from _walk(child, seen, skipped)
                except OSError as error:
                    if skipped is None:
                        raise
                    skipped.append(error)
