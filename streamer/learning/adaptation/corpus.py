"""Gathers the unlabelled text that `adapt` learns from."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from streamer.errors import InputError
from streamer.readers import ReadOptions, find_files, read_documents
from streamer.records import BadRecord

logger = logging.getLogger(__name__)

MOST_CHARACTERS = 1_000_000
NO_TEXT = "there is no text to learn from; ingest some documents, or give --text"


def read_texts(inputs: Sequence[Path], options: ReadOptions) -> list[str]:
    """Read the first MOST_CHARACTERS of these files and folders. Labels are ignored, and bad records passed over."""
    bad: list[BadRecord] = []

    def texts() -> Iterator[str]:
        for file in find_files(inputs):
            for record in read_documents(file, options):
                if isinstance(record, BadRecord):
                    bad.append(record)
                else:
                    yield record.text

    read = first_characters(texts())
    cause = f"{bad[0].file}, line {bad[0].line}: {bad[0].reason}" if bad else ""
    if not read:
        raise InputError(cause or f"there is no text in {', '.join(map(str, inputs))}")
    if bad:
        logger.warning("Records passed over: %d. The first is %s", len(bad), cause)
    return read


def first_characters(texts: Iterable[str]) -> list[str]:
    """Return the distinct texts that are not blank, up to MOST_CHARACTERS in all. The rest is not read."""
    kept: dict[str, None] = {}
    room = MOST_CHARACTERS
    for text in texts:
        if text.strip() and text not in kept:
            kept[text[:room]] = None
            if (room := room - len(text)) <= 0:
                break
    return list(kept)
