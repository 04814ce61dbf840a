"""The versions of a workspace's tagger, linker and encoder, and which are in use."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from streamer.errors import InputError
from streamer.settings import Settings
from streamer.store.database import Database, now

Kind = Literal["linker", "tagger", "encoder"]

# The keys in `meta` of each kind's version in use, and of those that were in use before.
_IN_USE = {"linker": "linker", "tagger": "tagger", "encoder": "encoder_version"}
_EARLIER = {"linker": "earlier_linkers", "tagger": "earlier_taggers", "encoder": "earlier_encoders"}


@dataclass(frozen=True)
class Setup:
    """The settings and model versions with which a batch is processed. A batch begun under others is begun again."""

    settings: Settings
    linker: int
    tagger: int
    encoder: int = 0
    indexed_changes: str = ""  # names the KB's snapshot

    @classmethod
    def read(cls, database: Database) -> "Setup":
        meta = database.meta
        return cls(Settings.stored(meta.settings), meta.linker, meta.tagger, meta.encoder_version, meta.indexed_changes)


def active_version(database: Database, kind: Kind) -> int:
    return int(getattr(database.meta, _IN_USE[kind]))


def chosen_version(database: Database, kind: Kind, version: int | None) -> int:
    """Return `version`, or for None the one to roll back to."""
    if version is not None:
        return version
    if not (earlier := getattr(database.meta, _EARLIER[kind])):
        active = active_version(database, kind)
        raise InputError(f"there is nothing to roll back to: {kind} version {active} is the first in use")
    return int(earlier[-1])


def activate(database: Database, kind: Kind, version: int | None) -> int:
    """Put a version in use, or with None the one that was in use before. Returns the version."""
    chosen, active = chosen_version(database, kind, version), active_version(database, kind)
    earlier = getattr(database.meta, _EARLIER[kind])
    if version is None:
        earlier.pop()
    elif version != active:
        earlier.append(active)
    setattr(database.meta, _IN_USE[kind], chosen)
    setattr(database.meta, _EARLIER[kind], earlier)
    return chosen


def add_version(database: Database, kind: Kind, body: object, report: Mapping[str, Any] | None = None) -> int:
    """Store the next version of a model, without putting it in use. Returns its number."""
    version: int = database.value("SELECT count(*) FROM models WHERE kind = ?", kind)
    database.insert(
        "models",
        kind=kind,
        version=version,
        time=now(),
        report=json.dumps(report or {}),
        body=json.dumps(body),
    )
    return version


def version_body(database: Database, kind: Kind, version: int) -> Any:
    """Read what `add_version` stored as the body of this version."""
    body = database.value("SELECT body FROM models WHERE kind = ? AND version = ?", kind, version)
    if body is None:
        raise InputError(f"there is no {kind} version {version}; `streamer models list` shows them")
    return json.loads(body)


def list_versions(database: Database) -> list[dict[str, Any]]:
    rows = database.rows("SELECT kind, version, time, report FROM models ORDER BY kind, version")
    return [
        {**row, "active": row["version"] == active_version(database, row["kind"]), "report": json.loads(row["report"])}
        for row in rows
    ]
