"""The index of full-text search: a row for each document and each code of its words.

It is a plain table, since FTS5 before SQLite 3.42 keeps a deleted document's words until the whole index is rewritten,
which `forget` cannot wait for. Rows are grouped by blocks of documents, so that a commit or a deletion touches one
block, and a search reads the newest block first.
"""

import sys
from collections.abc import Collection, Iterator
from itertools import islice

from streamer.store.database import Database, as_list
from streamer.store.migrations import FORMAT, format_of
from streamer.text.search_words import document_codes, search_words, word_codes

_BLOCK = 512  # documents; migrations/0002.sql and stand_ins.py repeat it
_MOST_CODES = 12  # of a query, that the index is asked for
_ALSO = " AND EXISTS (SELECT 1 FROM document_words WHERE (block, document) = (w.block, w.document) AND code = ?)"


def index_document(database: Database, key: int, doc_id: str, text: str) -> None:
    query = "INSERT INTO document_words (block, code, document) SELECT ?, value, ? FROM json_each(?)"
    database.execute(query, (key // _BLOCK, key, as_list(document_codes(doc_id, text))))


def unindex_document(database: Database, key: int) -> None:
    database.execute("DELETE FROM document_words WHERE block = ? AND document = ?", (key // _BLOCK, key))


def documents_with(database: Database, codes: Collection[int], before: int) -> Iterator[int]:
    """Yield the keys, below `before` and in falling order, of the documents that may have all these codes."""
    if not codes:
        return
    if format_of(database) < FORMAT:  # there is no index yet
        yield from (
            key for (key,) in database.execute("SELECT key FROM documents WHERE key < ? ORDER BY 1 DESC", (before,))
        )
        return
    last = min(before, database.value("SELECT coalesce(max(key), 0) FROM documents")) // _BLOCK
    count = "SELECT count(*) FROM document_words WHERE block IN (?1, ?1 - 1) AND code = ?2"
    rarest = sorted(codes, key=lambda code: (database.value(count, last, code), code))[:_MOST_CODES]
    query = f"""SELECT document FROM document_words w WHERE block = ? AND document < ? AND code = ?
                {_ALSO * (len(rarest) - 1)} ORDER BY document DESC"""
    for block in range(last, -1, -1):
        yield from (key for (key,) in database.execute(query, (block, before, *rarest)))


def as_phrase(text: str) -> str:
    """Return a text's words as search compares them. A text has a phrase if that holds of these two forms."""
    return f" {' '.join(search_words(text))} "


def documents_holding(database: Database, phrase: str, most_read: int | None = None) -> Iterator[int]:
    """Yield the keys of the documents that have a phrase, newest first, among the first `most_read` that may."""
    wanted = as_phrase(phrase)
    for key in islice(documents_with(database, word_codes(wanted.split()), sys.maxsize), most_read):
        if wanted in as_phrase(database.value("SELECT text FROM documents WHERE key = ?", key)):
            yield key
