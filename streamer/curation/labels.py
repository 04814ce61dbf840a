"""What people decided, as labels for `fit`."""

from streamer.records import Document, Mention
from streamer.store.database import Database
from streamer.store.ledger import VOUCHED


def labelled_documents(database: Database) -> list[Document]:
    """The documents in which a person gave a mention its entity. Only such mentions have an `entity_id`.

    A rejected span is left out. So is the label of a mention of which a person only said what it is not.
    """
    documents = []
    for key, doc_id, text in database.rows(
        f"""SELECT key, id, text FROM documents WHERE key IN (
               SELECT document FROM mentions WHERE pinned IS NOT NULL AND entity IS NOT NULL AND confidence >= {VOUCHED}
           ) ORDER BY key"""
    ):
        rows = database.rows(
            f"""SELECT start, "end", type,
                       iif(pinned IS NOT NULL AND confidence >= {VOUCHED}, entity, NULL) AS entity_id
                FROM mentions WHERE document = ? AND (pinned IS NULL OR entity IS NOT NULL)""",
            key,
        )
        documents.append(Document(id=doc_id, text=text, mentions=tuple(Mention(**row) for row in rows)))
    return documents
