"""The `meta` table: a workspace's single values, each with a name, a type and a default."""

import json
import sqlite3
from copy import copy
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class _Key(Generic[Value]):
    """One row of the table, stored as JSON under the attribute's name."""

    def __init__(self, default: Value) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, meta: "Meta", owner: type) -> Value:
        row = meta.connection.execute("SELECT value FROM meta WHERE key = ?", (self._name,)).fetchone()
        value: Value = json.loads(row[0]) if row else copy(self._default)
        return value

    def __set__(self, meta: "Meta", value: Value) -> None:
        query = "INSERT OR REPLACE INTO meta (key, value) VALUES (?, ?)"
        meta.connection.execute(query, (self._name, json.dumps(value)))


class Meta:
    """Reading an attribute queries the database, and assigning one writes it. The names are part of the format."""

    __slots__ = ("connection",)

    settings = _Key[dict[str, Any]]({})  # `Setup.read` gives them as a record
    encoder = _Key("")  # the fingerprint of version 0 of the encoder
    pinned_models = _Key[dict[str, str]]({})  # by hub name: NAME@COMMIT, as it was when the name was first given
    runtimes = _Key[list[str]]([])  # that have run the encoder
    snapshot_kb = _Key("")  # the digest of kb.arrow
    indexed_changes = _Key("")  # the digest of the entities in `kb_indexed`; empty until the KB is indexed again
    kb = _Key("")  # the digest of the KB release that was last given or synced to

    linker = _Key(0)  # the version in use
    tagger = _Key(0)
    encoder_version = _Key(0)
    earlier_linkers = _Key[list[int]]([])  # the versions that were in use before, for rolling back
    earlier_taggers = _Key[list[int]]([])
    earlier_encoders = _Key[list[int]]([])
    next_encoder = _Key[int | None](None)  # the version whose vectors are in the columns `next_vectors`
    reencoded_chain = _Key(0)  # the last chain that has them

    issued = _Key(0)  # the number in the latest new entity's id
    revision = _Key(0)  # counts the writer's transactions
    last_commit = _Key[dict[str, Any] | None](None)  # the latest batch's `token` and `report`
    inbox_position = _Key(0)  # the number of the last command that was taken from the inbox
    kb_command = _Key[int | None](None)  # the number of the last command that changed the KB
    has_marks = _Key(False)  # whether a person has ever marked a mention
    scrub = _Key[str | None](None)  # while an erasure is unfinished: "due", or what held up the last try

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
