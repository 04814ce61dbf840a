"""The versions of a workspace's tagger and linker, and which are in use."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from streamer.errors import InputError
from streamer.settings import Settings
from streamer.store.database import Database, now

Kind = Literal["linker", "tagger"]


@dataclass(frozen=True)
class Setup:
    """What a batch is processed with. Work done ahead under another is done again."""

    settings: Settings
    linker: int
    tagger: int

    @classmethod
    def read(cls, database: Database) -> "Setup":
        return cls(Settings(**database.get("settings")), database.get("linker", 0), database.get("tagger", 0))


def add_version(database: Database, kind: Kind, body: object, report: Mapping[str, Any] | None = None) -> int:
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
    body = database.value("SELECT body FROM models WHERE kind = ? AND version = ?", kind, version)
    if body is None:
        raise InputError(f"there is no {kind} version {version}; `streamer models list` shows them")
    return json.loads(body)


def list_versions(database: Database) -> list[dict[str, Any]]:
    rows = database.rows("SELECT kind, version, time, report FROM models ORDER BY kind, version")
    return [
        {**row, "active": row["version"] == database.get(row["kind"], 0), "report": json.loads(row["report"])}
        for row in rows
    ]
