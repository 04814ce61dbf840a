"""A document's headline in a column of its own, which is searched for mentions only if it is joined to the text."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from streamer.readers.columns import listing, plain
from streamer.readers.values import as_text, is_missing
from streamer.records import BadRecord, Document

logger = logging.getLogger(__name__)

_USUAL_NAMES = ("headline", "title", "subject")


def with_headline(text: str, values: Mapping[str, Any], column: str) -> str:
    """Return the text under the headline that `values` has in `column`. A record may lack one."""
    headline = next((value for name, value in values.items() if plain(name) == plain(column)), None)
    if is_missing(headline) or not (headline := as_text(headline, "headline").strip()):
        return text
    return f"{headline}\n\n{text}"


def warning_of_headlines(
    records: Iterator[Document | BadRecord], file: str, column: str | None
) -> Iterator[Document | BadRecord]:
    """Pass a file's records on. Warn if they have headlines that are not searched, or lack the `column` for them."""
    names, settled = {plain(column)} if column else _USUAL_NAMES, column == ""
    for record in records:
        if not settled and isinstance(record, Document) and record.mentions is None:
            found = {name: value for name, value in record.extra.items() if plain(name) in names}
            if column:
                settled = bool(found)
            elif unread := [name for name, own in found.items() if isinstance(own, str) and own not in record.text]:
                settled = True
                message = "%s: %s is kept, but not searched for names. To search it, pass --column headline=NAME"
                logger.warning(message, file, listing(unread[:1]))
        yield record
    if column and not settled:
        logger.warning("%s: no document without mentions has the column %r for its headline.", file, column)
