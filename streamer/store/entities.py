"""Writes what is derived for entities: their titles and types, and the centroids of the NEW-KB's index."""

from streamer.store.database import Database
from streamer.text.names import name_of


def describe_by_chain(database: Database, entity_id: str, chain: int) -> None:
    """Give a new entity the type of this chain, and its name too, unless a person has given a title."""
    database.execute(
        """UPDATE entities SET title = coalesce(given_title, name), type = chains.type FROM chains
           WHERE chains.id = ? AND entities.id = ?
           AND (title, entities.type) IS NOT (coalesce(given_title, name), chains.type)""",
        (chain, entity_id),
    )


def title_chain(database: Database, entity_id: str) -> int | None:
    """Find a chain of a new entity whose name is its title, unless a person has given that title."""
    title = database.value(
        "SELECT title FROM entities WHERE id = ? AND source = 'new' AND given_title IS NULL", entity_id
    )
    query = "SELECT chain FROM mentions m JOIN chains c ON c.id = chain WHERE entity = ? AND key = ? AND name = ?"
    chain: int | None = title and database.value(query, entity_id, name_of(title).key, title)
    return chain or None


def clear_description(database: Database, entity_id: str) -> None:
    """Erase an emptied entity's title, and its type if a person may have typed it, as `forget` cannot later."""
    query = "UPDATE entities SET title = '', type = iif(?, NULL, type) WHERE id = ?"
    database.execute(query, (database.meta.has_marks, entity_id))


def restore_title(database: Database, entity_id: str, own_title: str) -> None:
    """Give an entity the title of its last rename that has not been undone, or else `own_title`."""
    query = "SELECT title FROM corrections WHERE target = ? AND title NOT NULL AND undone_by IS NULL ORDER BY id DESC"
    database.execute(
        "UPDATE entities SET given_title = ?1, title = coalesce(?1, ?2) WHERE id = ?3",
        (database.value(query, entity_id), own_title, entity_id),
    )


def replace_centroids(database: Database, centroids: bytes, vectors: int) -> None:
    """Store the centroids that were learnt when the index held this many vectors."""
    database.execute("DELETE FROM centroids")
    database.insert("centroids", vectors=vectors, centroids=centroids)
