"""Sends a command to a workspace, whether or not something is writing to it."""

import getpass
import time
from typing import Any

from streamer.commands.base import Command, Outcome
from streamer.errors import StreamerError
from streamer.progress import Progress, silent
from streamer.store.folder import Folder
from streamer.store.inbox import Inbox
from streamer.writer import WorkspaceBusy, Writer

_POLL_SECONDS = 0.05
_READER_SECONDS = 30


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "user"


def send(folder: Folder, command: Command, by: str | None = None, progress: Progress = silent) -> dict[str, Any]:
    """Returns the command's result, or raises its error, once it has been applied.

    A running writer applies it between two batches. If there is none, this process becomes the writer.
    """
    with folder.connect() as database:
        inbox = Inbox.open(folder)
        try:
            number = inbox.send(command.kind, command.model_dump_json(), by or current_user())
        finally:
            inbox.close()
        while (outcome := database.value("SELECT outcome FROM outcomes WHERE command = ?", number)) is None:
            if not _nudge(folder, progress):
                time.sleep(_POLL_SECONDS)
    return Outcome.model_validate_json(outcome).unwrap()


def await_erasure(folder: Folder) -> None:
    """Return once no file holds what was forgotten."""
    deadline = time.monotonic() + _READER_SECONDS
    with folder.connect() as database:
        while stage := database.get("scrub"):
            if stage == "rewrite":
                deadline = time.monotonic() + _READER_SECONDS
            elif time.monotonic() > deadline:
                raise StreamerError(
                    "the documents are deleted, but a reader of the workspace keeps their old pages on disk; "
                    "run the same command again when it has finished"
                )
            if not _nudge(folder):
                time.sleep(_POLL_SECONDS)


def _nudge(folder: Folder, progress: Progress = silent) -> bool:
    """Do what is waiting for the writer, unless there is one. Returns whether there was none."""
    try:
        writer = Writer.open(folder, wait=0, progress=progress)
    except WorkspaceBusy:
        return False
    with writer:
        writer.apply_inbox()
    return True
