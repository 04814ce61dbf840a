"""Stores the gold labels that come with documents. They feed the metrics, and never a decision."""

from collections.abc import Iterable

from streamer.records import Document
from streamer.store.database import Database


def save_gold(database: Database, documents: Iterable[Document]) -> None:
    """Give stored documents' mentions their labels, and keep apart each label that no mention can carry."""
    for document in documents:
        if not (labelled := [mention for mention in document.mentions or () if mention.entity_id]):
            continue
        for key, batch in database.rows("SELECT key, batch FROM documents WHERE id = ?", document.id):
            rows = database.rows('SELECT start, "end", id, first_entity, gold FROM mentions WHERE document = ?', key)
            free = {(start, end): (mention_id, stored) for start, end, mention_id, _, stored in rows}
            given = {(start, end): first_entity for start, end, _, first_entity, _ in rows}
            database.execute("DELETE FROM unmatched_gold WHERE document = ?", (key,))
            for mention in reversed(labelled):
                span, gold = (mention.start, mention.end), mention.entity_id
                if span in free:
                    mention_id, stored = free.pop(span)
                    if stored != gold:
                        database.execute("UPDATE mentions SET gold = ? WHERE id = ?", (gold, mention_id))
                else:
                    database.insert(
                        "unmatched_gold", document=key, gold=gold, batch=batch, first_entity=given.get(span)
                    )
