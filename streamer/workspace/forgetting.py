"""`forget` as its caller sees it: it erases documents and waits until no file holds them, or says what would go."""

import logging
import shlex
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from streamer.errors import InputError, StreamerError
from streamer.progress import Progress, silent
from streamer.store.database import AMONG, Database, as_list
from streamer.store.erasure import DUE
from streamer.store.folder import Folder
from streamer.workspace.client import Client
from streamer.workspace.commands.forget import Forget
from streamer.workspace.traces import find_traces

logger = logging.getLogger(__name__)

_LISTED = 10
_READER_SECONDS = 30
_RETRY_SECONDS = 0.1


def forget(
    folder: Folder, doc_ids: Sequence[str], *, dry_run: bool = False, progress: Progress = silent
) -> dict[str, Any]:
    """Erase documents for good, and return how many `documents` were named.

    With `dry_run` nothing changes, and the result also counts what would go. Unknown ids raise InputError, once the
    others are erased.
    """
    doc_ids = list(dict.fromkeys(doc_ids))
    if dry_run:
        with folder.connect() as database, database.transaction("DEFERRED"):
            result = _would_go(folder, database, doc_ids)
    else:
        with closing(Client(folder, progress)) as client:
            result = client.send(Forget(doc_ids=doc_ids))
        await_erasure(folder)
    _warn_of_parts(folder, doc_ids)
    if unknown := [repr(doc_ids[place]) for place in result.pop("unknown")]:
        rest = "; the others are forgotten" if len(unknown) < len(doc_ids) and not dry_run else ""
        raise InputError(f"the workspace has no document {', '.join(unknown)}{rest}")
    return {"documents": len(doc_ids), **result}


def _warn_of_parts(folder: Folder, doc_ids: Sequence[str]) -> None:
    """Name the documents that lie within these, as attachments do. An id is no proof of that, so they are kept."""
    query = "SELECT d.id FROM json_each(?) j CROSS JOIN documents d ON d.id > j.value || '/' AND d.id < j.value || '0'"
    with folder.connect() as database:
        parts = sorted(set(database.column(query, as_list(doc_ids))).difference(doc_ids))
    if parts:
        listed = shlex.join(parts[:_LISTED]) + (f" and {len(parts) - _LISTED:,} more" if parts[_LISTED:] else "")
        logger.warning("Attachments and other documents within them stay, unless you forget those too: %s", listed)


def await_erasure(folder: Folder) -> None:
    """Return once no file holds what was forgotten."""
    deadline = time.monotonic() + _READER_SECONDS
    with folder.connect() as database, closing(Client(folder)) as client:
        while state := database.meta.scrub:
            if state == DUE:
                deadline = time.monotonic() + _READER_SECONDS
            elif time.monotonic() > deadline:
                raise StreamerError(
                    f"the documents are deleted, but {state}. An ingestion keeps trying to clear that; "
                    "without one, run the same command again later"
                )
            else:
                time.sleep(_RETRY_SECONDS)
            client.take_turn()


def _would_go(folder: Folder, database: Database, doc_ids: Sequence[str]) -> dict[str, Any]:
    traces = [find_traces(folder, database, doc_id) for doc_id in doc_ids]
    keys = as_list(found.key for found in traces if found.key is not None)
    entities = database.rows(
        f"""SELECT entities.id, title FROM mentions JOIN entities ON entities.id = entity
            WHERE document {AMONG} AND source = 'new' GROUP BY number HAVING count(*) = mentions ORDER BY number""",
        keys,
    )
    return {
        "unknown": [place for place, found in enumerate(traces) if not found.is_known],
        "mentions": database.value(f"SELECT count(*) FROM mentions WHERE document {AMONG}", keys),
        "entities": [dict(row) for row in entities],
        "bad_records": len({number for found in traces for number in found.bad_records}),
        "learnt_aliases": sum(found.learnt_aliases for found in traces),
        "queued": sum(found.is_queued for found in traces),
    }
