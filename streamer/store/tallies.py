"""Adds new mentions to the counts that pages and reports read, a whole batch with each statement.

When a mention is later moved or deleted, the triggers in schema.sql keep the counts right.
"""

from streamer.store.database import DAY, Database

_NEW = "mentions NOT INDEXED WHERE id >= ?1 AND entity IS NOT NULL"
_SPELLINGS = f"""
INSERT INTO spellings (entity, key, synonym, text, mentions)
SELECT entity, key, synonym, text, count(*) FROM {_NEW} GROUP BY 1, 2, 3, 4
ON CONFLICT DO UPDATE SET mentions = mentions + excluded.mentions"""
_DOUBTS = f"""
INSERT INTO doubts (entity, key, synonym, mentions, errors)
SELECT entity, key, synonym, count(*), total(1 - confidence) FROM {_NEW} AND confidence < 0.99 GROUP BY 1, 2, 3
ON CONFLICT DO UPDATE SET mentions = mentions + excluded.mentions, errors = errors + excluded.errors"""
# Each entity in each document. `earlier` is the best confidence among its mentions there that are counted already.
_HITS = """
SELECT entity, document, count(*) AS mentions, max(seq) AS seq, (
    SELECT max(confidence) FROM mentions WHERE document = m.document AND entity = m.entity AND id < ?1
) AS earlier FROM mentions m NOT INDEXED WHERE id >= ?1 AND entity IS NOT NULL"""
_ENTITIES = f"""
UPDATE entities SET mentions = mentions + more, documents = documents + further, seq = max(seq, latest) FROM (
    SELECT entity, sum(mentions) AS more, sum(earlier IS NULL) AS further, max(seq) AS latest
    FROM ({_HITS} GROUP BY 1, 2) GROUP BY 1
) WHERE id = entity"""
_DAYS = f"""
INSERT INTO entity_days (entity, day, mentions, documents)
SELECT entity, {DAY}, sum(mentions), sum(earlier IS NULL)
FROM ({_HITS} AND (SELECT {DAY} FROM documents d WHERE key = document) IS NOT NULL GROUP BY 1, 2)
CROSS JOIN documents d ON key = document GROUP BY 1, 2
ON CONFLICT DO UPDATE SET mentions = mentions + excluded.mentions, documents = documents + excluded.documents"""
_CONFIDENT_DAYS = f"""
INSERT INTO confident_days (level, entity, day, mentions, documents)
SELECT ?2, entity, coalesce({DAY}, ''), sum(mentions), sum(coalesce(earlier, 0) < ?2)
FROM ({_HITS} AND confidence >= ?2 GROUP BY 1, 2) CROSS JOIN documents d ON key = document GROUP BY 2, 3
ON CONFLICT DO UPDATE SET mentions = mentions + excluded.mentions, documents = documents + excluded.documents"""


def count_mentions(database: Database, first: int) -> None:
    """Count the mentions from the id `first` on, which have just been stored."""
    for statement in (_SPELLINGS, _DOUBTS, _ENTITIES, _DAYS):
        database.execute(statement, (first,))
    for level in database.column("SELECT level FROM confidence_levels"):
        database.execute(_CONFIDENT_DAYS, (first, level))
