"""Holds the vectors of the next encoder beside those in use, until all are made and can be swapped in at once.

They lie in the rows that they belong to, so whatever deletes or replaces a row also drops its next vectors.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from streamer.store.database import Database

Table = Literal["chains", "learnt", "kb_changes"]

_FIRST_MENTION = "SELECT id FROM mentions WHERE chain = chains.id ORDER BY start, id LIMIT 1"


def begin(database: Database, encoder: int) -> None:
    """Get ready to take this version's vectors. Those that an unfinished switch made for another are dropped."""
    if database.meta.next_encoder != encoder:
        for table in get_args(Table) if database.meta.next_encoder is not None else ():
            database.execute(f"UPDATE {table} SET next_vectors = NULL WHERE next_vectors IS NOT NULL")
        database.meta.next_encoder, database.meta.reencoded_chain = encoder, 0


def waiting_chains(database: Database, limit: int) -> list[sqlite3.Row]:
    """Return the next chains to encode, each with its document's key and the span of its first mention."""
    return database.rows(
        f"""SELECT chains.id, chains.document, name, start, "end", definition IS NOT NULL AS defined
            FROM chains JOIN mentions ON mentions.id = ({_FIRST_MENTION})
            WHERE chains.id > ? ORDER BY chains.id LIMIT ?""",
        database.meta.reencoded_chain,
        limit,
    )


def waiting_aliases(database: Database, limit: int) -> list[sqlite3.Row]:
    return database.rows("SELECT rowid, text FROM learnt WHERE next_vectors IS NULL LIMIT ?", limit)


def waiting_entities(database: Database, limit: int) -> list[sqlite3.Row]:
    query = "SELECT rowid, entity FROM kb_changes WHERE entity IS NOT NULL AND next_vectors IS NULL LIMIT ?"
    return database.rows(query, limit)


def count_waiting(database: Database) -> int:
    """Count the rows that still lack their next vectors."""
    sources = ("chains WHERE", "learnt WHERE", "kb_changes WHERE entity IS NOT NULL AND")
    return sum(database.value(f"SELECT count(*) FROM {source} next_vectors IS NULL") for source in sources)


def save(database: Database, table: Table, rows: Sequence[sqlite3.Row], vectors: Iterable[bytes]) -> None:
    """Store the next vectors of rows that were waiting. A chain's are its name's, passage's and any definition's."""
    pairs = zip(vectors, (row[0] for row in rows), strict=True)
    database.executemany(f"UPDATE {table} SET next_vectors = ? WHERE rowid = ?", pairs)
    if table == "chains" and rows:
        database.meta.reencoded_chain = rows[-1][0]


def swap_in(database: Database) -> None:
    """Put the next vectors in place of those in use. The NEW-KB's centroids go, and are learnt again."""
    size = "(length(next_vectors) / (2 + (definition IS NOT NULL)))"
    database.execute(
        f"""UPDATE passages SET context = substr(next_vectors, {size} + 1, {size})
            FROM chains WHERE passages.id = passage AND next_vectors IS NOT NULL"""
    )
    of_chain = f"""vector = substr(next_vectors, 1, {size}),
                   definition = iif(definition IS NULL, NULL, substr(next_vectors, 2 * {size} + 1))"""
    for table, assignments in (
        ("chains", of_chain),
        ("learnt", "vector = next_vectors"),
        ("kb_changes", "vectors = next_vectors"),
    ):
        database.execute(f"UPDATE {table} SET {assignments}, next_vectors = NULL WHERE next_vectors IS NOT NULL")
    database.execute("DELETE FROM centroids")
    database.meta.next_encoder = None
