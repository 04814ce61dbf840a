"""What every inbox command is, what it works with, and what comes of it."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from pydantic import BaseModel

from streamer import errors
from streamer.newkb.core import NewKb
from streamer.records import Entity
from streamer.resources import Resources
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.ledger import Author
from streamer.store.versions import Setup


class Desk:
    """The writer's view of its workspace."""

    def __init__(self, folder: Folder, database: Database, resources: Resources) -> None:
        self.folder = folder
        self.db = database
        self.resources = resources

    @cached_property
    def newkb(self) -> NewKb:
        setup = Setup.read(self.db)
        return NewKb(self.db, self.resources.overlay(setup), self.resources.rules(setup))

    def find(self, entity_id: str) -> Entity | None:
        """The background entity that an id stands for. It does not load the NEW-KB, which may take long."""
        if "newkb" in vars(self):
            entry = self.newkb.overlay.find(entity_id)
        else:
            entry = self.resources.overlay(replace(Setup.read(self.db), linker=0)).find(entity_id)
        return entry.entity if entry else None

    def reindex(self, entity_ids: list[str]) -> None:
        """Take up a change to these new entities, if the NEW-KB is loaded."""
        if "newkb" in vars(self):
            self.newkb.index.refresh(entity_ids)

    def reload(self) -> None:
        """Drop what is held in memory, after a rollback or a change of settings or linker."""
        vars(self).pop("newkb", None)

    def reload_overlay(self) -> None:
        """Take up a change to `kb_changes` or `learnt`."""
        self.newkb.overlay = self.resources.overlay(Setup.read(self.db))


class Command(BaseModel):
    """A change to a workspace. `kind` and the fields are stored in the inbox, so they are part of the format."""

    kind: ClassVar[str]
    preview: bool = False  # give the result, and undo the changes

    def apply(self, desk: Desk, author: Author) -> dict[str, Any]:
        """Runs in a transaction of its own. Raising undoes it. The result is JSON, with no text of a document."""
        raise NotImplementedError


class Outcome(BaseModel):
    result: dict[str, Any] = {}
    error: str | None = None  # the name of a class in streamer.errors
    message: str = ""

    @classmethod
    def of(cls, error: Exception) -> "Outcome":
        if isinstance(error, errors.StreamerError):
            return cls(error=type(error).__name__, message=str(error))
        return cls(error="StreamerError", message=f"the command failed and changed nothing: {error!r}")

    def unwrap(self) -> dict[str, Any]:
        if self.error:
            raise getattr(errors, self.error, errors.StreamerError)(self.message)
        return self.result
