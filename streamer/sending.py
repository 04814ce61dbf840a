"""Sends a command to a workspace, whether or not something is writing to it."""

import getpass
import time
from contextlib import closing
from typing import Any

from streamer.commands.base import Command, Outcome
from streamer.errors import StreamerError
from streamer.progress import Progress, silent
from streamer.store.folder import Folder
from streamer.store.inbox import Inbox
from streamer.store.status import is_ingesting
from streamer.writer import WorkspaceBusy, Writer

_POLL_SECONDS = 0.05
_READER_SECONDS = 30


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "user"


class Sender:
    """A running writer applies a command between two batches. If there is none, this process becomes the writer.

    It stays so, with all that it has loaded, until it is closed or an ingestion wants the workspace.
    """

    def __init__(self, folder: Folder, progress: Progress = silent) -> None:
        self._folder = folder
        self._progress = progress
        self._writer: Writer | None = None

    def send(self, command: Command, by: str | None = None) -> dict[str, Any]:
        """Returns the command's result, or raises its error, once it has been applied."""
        with self._folder.connect() as database:
            with closing(Inbox.open(self._folder)) as inbox:
                number = inbox.send(command.kind, command.model_dump_json(), by or current_user())
            while (outcome := database.value("SELECT outcome FROM outcomes WHERE command = ?", number)) is None:
                self.nudge()
        return Outcome.model_validate_json(outcome).unwrap()

    def nudge(self) -> None:
        """Do what is waiting for the writer, or wait a moment if another process is the writer."""
        try:
            self._writer = self._writer or Writer.open(self._folder, wait=0, progress=self._progress)
        except WorkspaceBusy:
            time.sleep(_POLL_SECONDS)
            return
        self._writer.apply_inbox()
        if is_ingesting(self._folder):
            self.close()
            time.sleep(4 * _POLL_SECONDS)  # its writer only polls for the lock

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None


def send(folder: Folder, command: Command, by: str | None = None, progress: Progress = silent) -> dict[str, Any]:
    with closing(Sender(folder, progress)) as sender:
        return sender.send(command, by)


def await_erasure(folder: Folder) -> None:
    """Return once no file holds what was forgotten."""
    deadline = time.monotonic() + _READER_SECONDS
    with folder.connect() as database, closing(Sender(folder)) as sender:
        while stage := database.get("scrub"):
            if stage == "rewrite":
                deadline = time.monotonic() + _READER_SECONDS
            elif time.monotonic() > deadline:
                raise StreamerError(
                    "the documents are deleted, but a reader of the workspace keeps their old pages on disk; "
                    "run the same command again when it has finished"
                )
            sender.nudge()
