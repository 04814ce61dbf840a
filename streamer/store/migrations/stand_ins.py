"""Lets a reader query a database of an older format as if it had been migrated, without writing to the file.

SQLite looks a name up among a connection's temporary objects first, so a temporary view can stand in for a table.
A column that the older format lacks shows its default, and a table that it lacks is empty, unless `_DERIVED_COLUMNS`
or `_DERIVED_TABLES` says how to compute what the migration would store. A test compares the two row by row.
"""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from streamer.store.database import DAY, Database
from streamer.store.migrations import FORMAT, format_of

# 0002.sql explains how format 1 stored a synonym and a person's word.
_CUT = "length(rtrim(key, replace(key, '=', '')))"
_JOINED = f"instr(key, '=') AND {_CUT} > 1 AND length(key) - {_CUT} >= 5"
_NAME = f"iif({_JOINED}, substr(key, 1, {_CUT} - 1), key)"
_SPLIT_KEY = {"key": _NAME, "synonym": f"iif({_JOINED}, substr(key, {_CUT} + 1), '')"}
_VOUCHED = {"vouched": "pinned IS NOT NULL AND confidence >= 0.99"}
_DATED = "main.mentions m JOIN main.documents d ON d.key = m.document"
_SEEN = {
    "first_seen": f"(SELECT min({DAY}) FROM {_DATED} WHERE m.entity = entities.id)",
    "last_seen": f"(SELECT max({DAY}) FROM {_DATED} WHERE m.entity = entities.id)",
}
_TITLED = {
    "titled": """id IN (WITH RECURSIVE heirs (id) AS (
                            SELECT target FROM main.corrections WHERE title IS NOT NULL
                            UNION SELECT merged_into FROM main.entities JOIN heirs USING (id)
                        ) SELECT id FROM heirs WHERE id NOT NULL)"""
}

# By older format and table: for each column, an SQL expression over that table's stored columns.
_DERIVED_COLUMNS: dict[int, dict[str, dict[str, str]]] = {
    1: {
        "mentions": {"found_by": "iif(tagger_version IS NULL, NULL, 'tagger')"} | _SPLIT_KEY | _VOUCHED,
        "chains": {"passage": "id"},
        "mentions_before": _VOUCHED,
        "entities": _SEEN | _TITLED,
        "spellings": _SPLIT_KEY,
        "doubts": _SPLIT_KEY,
        "terms": {"key": _NAME},
    }
}
# By older format and table: a query that gives the table's columns in order. It may read the other stand-ins.
_DERIVED_TABLES: dict[int, dict[str, str]] = {
    1: {
        "days": f"SELECT {DAY} AS day, count(*) FROM main.documents d WHERE day NOT NULL GROUP BY day",
        "entity_days": f"""SELECT entity, {DAY} AS day, count(*), count(DISTINCT document) FROM {_DATED}
                           WHERE entity NOT NULL AND day NOT NULL GROUP BY entity, day""",
        "passages": "SELECT id, document, context FROM main.chains",
        "confidence_levels": "VALUES (0.5), (0.7), (0.9)",
        "confident_days": f"""SELECT level, entity, coalesce({DAY}, '') AS day, count(*), count(DISTINCT document)
                              FROM {_DATED} JOIN confidence_levels ON level <= confidence
                              WHERE entity NOT NULL GROUP BY level, entity, day""",
        "confident_totals": "SELECT level, entity, sum(documents) FROM confident_days GROUP BY level, entity",
        "document_words": """SELECT d.key / 512, value, d.key
                             FROM documents d, json_each(document_codes(d.id, d.text))""",
        "bad_record_codes": """SELECT value, b.id FROM main.bad_records b, json_each(record_codes(b.raw))
                               WHERE doc_id IS NULL""",
    }
}

CreateTables = Callable[[Database], None]


class OlderDatabase(Database):
    """A read-only connection with stand-ins. It drops them in its first transaction after the file is migrated."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(connection)
        self.execute = self._execute_without_hints

    def _execute_without_hints(self, query: str, parameters: Any = (), /) -> sqlite3.Cursor:
        """A view has no index that a query could name."""
        return self.connection.execute(re.sub(r"\bINDEXED BY \w+", "", query), parameters)

    @classmethod
    def over(cls, database: Database, create_tables: CreateTables) -> "OlderDatabase":
        """Take over an open connection. `create_tables` gives an empty database the tables that readers expect."""
        older = cls(database.connection)
        with older._changing_stand_ins(), database.transaction("DEFERRED"):
            if (stored := format_of(older)) < FORMAT:
                for statement in list(_stand_ins(older, stored, _model(create_tables))):
                    older.execute(statement)
        return older

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        with super().transaction(mode):
            if format_of(self) == FORMAT:
                with self._changing_stand_ins():
                    for kind, name in self.rows("SELECT type, name FROM temp.sqlite_master WHERE type != 'index'"):
                        self.execute(f'DROP {kind} IF EXISTS temp."{name}"')
            yield

    @contextmanager
    def _changing_stand_ins(self) -> Iterator[None]:
        self.execute("PRAGMA query_only = OFF")
        try:
            yield
        finally:
            self.execute("PRAGMA query_only = ON")


@cache
def _model(create_tables: CreateTables) -> dict[str, tuple[str, list[sqlite3.Row]]]:
    """The definition and the columns of each table in the present format."""
    with Database.connect(":memory:", write=True) as empty:
        create_tables(empty)
        tables = empty.rows(
            """SELECT name, sql FROM sqlite_master JOIN pragma_table_list USING (name)
               WHERE pragma_table_list.type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'"""
        )
        return {name: (definition, _columns(empty, name)) for name, definition in tables}


def _columns(database: Database, table: str) -> list[sqlite3.Row]:
    return database.rows("SELECT name, dflt_value FROM pragma_table_info(?, 'main')", table)


def _stand_ins(database: Database, stored: int, model: dict[str, tuple[str, list[sqlite3.Row]]]) -> Iterator[str]:
    for table, (definition, columns) in model.items():
        present = {name for name, _ in _columns(database, table)}
        derived = _DERIVED_COLUMNS.get(stored, {}).get(table, {})
        query = _DERIVED_TABLES.get(stored, {}).get(table)
        if not query and definition.startswith("CREATE VIRTUAL TABLE "):
            if not present:
                yield definition.replace("TABLE ", "TABLE temp.", 1)
            continue
        if not query and (derived or present != {name for name, _ in columns}):
            values = (
                derived.get(name, f'"{name}"' if name in present else default or "NULL") for name, default in columns
            )
            query = f"SELECT {', '.join(values)} " + (f'FROM main."{table}"' if present else "WHERE 0")
        if query:
            names = ", ".join(f'"{name}"' for name, _ in columns)
            yield f'CREATE TEMP VIEW "{table}" ({names}) AS {query}'
