"""Commands that change the settings or the models in use. They apply from the next batch."""

from typing import Any, ClassVar

from streamer.commands.base import Command, Desk
from streamer.errors import InputError
from streamer.linking.linker import check_fitted
from streamer.resources import read_linker
from streamer.settings import Settings, revise
from streamer.store.database import Database
from streamer.store.ledger import Author
from streamer.store.versions import Kind, Setup, add_version, version_body


def check_change(database: Database, settings: Settings) -> None:
    """Refuse settings under which new vectors would not compare with the stored ones."""
    before = Setup.read(database).settings
    fixed = ["encoder", "runtime", *(["window"] if database.value("SELECT 1 FROM chains") else [])]
    for name in fixed:
        if getattr(settings, name) != getattr(before, name):
            raise InputError(
                f"this workspace's vectors were made with {name} = {getattr(before, name)!r}; "
                f"{getattr(settings, name)!r} needs a new workspace"
            )


def _adopt(desk: Desk, settings: Settings) -> None:
    check_change(desk.db, settings)
    check_fitted(settings, read_linker(desk.db, desk.db.get("linker", 0)))
    desk.db.put("settings", settings.model_dump())
    desk.reload()


class Configure(Command):
    """Naming another tagger makes it a new version."""

    kind: ClassVar[str] = "configure"
    settings: Settings

    def apply(self, desk: Desk, author: Author) -> dict[str, Any]:
        if self.settings.tagger != Setup.read(desk.db).settings.tagger:
            version = add_version(desk.db, "tagger", {"model": self.settings.tagger})
            Promote(model="tagger", version=version).apply(desk, author)
        _adopt(desk, self.settings)
        return {}


class Promote(Command):
    """Put a version in use. Without `version`, roll back to the one that was in use before."""

    kind: ClassVar[str] = "promote"
    model: Kind
    version: int | None = None

    def apply(self, desk: Desk, author: Author) -> dict[str, Any]:
        database = desk.db
        active, earlier = database.get(self.model, 0), database.get(f"earlier_{self.model}s", [])
        if self.version is None and not earlier:
            raise InputError(f"there is nothing to roll back to: {self.model} version {active} is the first in use")
        version = earlier.pop() if self.version is None else self.version
        body = version_body(database, self.model, version)
        if self.version not in (None, active):
            earlier.append(active)
        database.put(f"earlier_{self.model}s", earlier)
        database.put(self.model, version)
        if self.model == "linker":
            _adopt(desk, revise(Setup.read(database).settings, body["settings"]))
        elif body["model"]:  # a learnt version keeps the name, so that the command which first gave it can be run again
            database.put("settings", database.get("settings") | {"tagger": body["model"]})
        return {"version": version, "was": active}
