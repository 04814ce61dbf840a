"""The text of a file, in lines of bounded length whose ends are left as they are."""

import io
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from streamer.readers import limits
from streamer.readers.files import InputFile
from streamer.readers.rows import Row, UnreadableError
from streamer.readers.unpacking import READ_ERRORS, open_bytes, read_failure
from streamer.records import MAX_RAW

logger = logging.getLogger(__name__)

_PIECE = 2**20
_UNDECODED = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[\x80-\ud7ff\ue000-\U0010ffff]")
# Western text has an accent here and there; other scripts, and bytes unused in 1252, give this away.
_NOT_WESTERN = re.compile("[\udca1-\udcff]{4}|[\udc82\udc83][\udc80-\udcff]|[\udc81\udc8d\udc8f\udc90\udc9d]")


class Line(NamedTuple):
    number: int
    text: str
    fault: str | None = None


class TextFile:
    """Reads UTF-8, UTF-16, UTF-32, Windows-1252 or a named encoding. `head` is how the text begins."""

    def __init__(self, file: InputFile, head: bytes, encoding: str | None, prefix: str) -> None:
        self.file = file
        self._remedy = f"save it as UTF-8, or name its encoding with --read {prefix}encoding=NAME"
        marked = json.detect_encoding(head)
        self._encoding = encoding if encoding and marked == "utf-8" else marked
        self._wide = self._encoding.startswith(("utf-16", "utf-32"))
        self._errors = "surrogatepass" if self._wide else "surrogateescape"
        self.head = head.decode(self._encoding, "replace" if self._wide else self._errors)
        # Unknown until the first character outside ASCII, which may lie far into the file.
        self._western: bool | None = None if self._encoding == "utf-8" and not encoding else False
        whole_characters = self.head[:-3]  # the head may end in the middle of one
        if self._western is None and not whole_characters.isascii():
            self._settle(whole_characters)
        if self._western:
            self.head = head.decode("cp1252", "replace")

    def decode(self, text: str) -> str:
        """Finish decoding a part of `pieces`. Raises ValueError for bytes that do not fit the file."""
        if self._wide or text.isascii():
            return text
        if self._western is None:
            self._settle(text)
        if not _UNDECODED.search(text):
            return text
        if not self._western or _NOT_WESTERN.search(text):
            raise ValueError(f"the text is not valid {self._encoding.removesuffix('-sig')}; {self._remedy}")
        return text.encode(errors="surrogateescape").decode("cp1252", "replace")

    def pieces(self) -> Iterator[Line]:
        """The text in parts that are a line or less, each still to be passed to `decode`."""
        number, after_return = 1, False
        try:
            with (
                open_bytes(self.file.path) as stream,
                io.TextIOWrapper(stream, self._encoding, self._errors, newline="") as text,
            ):
                while piece := text.readline(_PIECE):
                    if after_return and piece == "\n":  # a CRLF that fell on the edge of a piece
                        number -= 1
                    yield Line(number, piece)
                    after_return = piece[-1] == "\r"
                    number += piece[-1] in "\r\n"
        except UnicodeError as error:
            reason = f"the file is cut short or is not valid {self._encoding}; {self._remedy}"
            raise UnreadableError(reason, number) from error
        except READ_ERRORS as error:
            raise UnreadableError(read_failure(error), number) from error

    def lines(self) -> Iterator[Line]:
        pending = Pending()
        number = 1
        for number, piece, _ in self.pieces():
            if piece[-1] not in "\r\n":
                pending.add(piece)
            elif pending.size:
                pending.add(piece)
                yield self.finish(number, pending)
            else:
                yield self._decoded(number, piece)
        if pending.size:
            yield self.finish(number, pending)

    def finish(self, number: int, pending: "Pending") -> Line:
        """Empty `pending` into a decoded line."""
        if pending.size > limits.MAX_RECORD:
            return Line(number, pending.take(), limits.too_long())
        return self._decoded(number, pending.take())

    def _decoded(self, number: int, text: str) -> Line:
        try:
            return Line(number, self.decode(text))
        except ValueError as error:
            return Line(number, text, str(error))

    def _settle(self, text: str) -> None:
        self._western = _UNDECODED.subn("", text)[1] > _DECODED.subn("", text)[1]
        if self._western and not _NOT_WESTERN.search(text):
            logger.warning(
                "%s is not UTF-8 and is read as Windows-1252. If that is wrong, %s.",
                self.file.name,
                self._remedy,
            )


class Pending:
    """The parts of an unfinished record. Past the limit, they are counted but not kept."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self.size = 0

    def add(self, text: str) -> None:
        if self.size <= limits.MAX_RECORD:
            self._parts.append(text)
        self.size += len(text)

    def take(self) -> str:
        text = "".join(self._parts)
        if self.size > limits.MAX_RECORD:
            text = text[:MAX_RAW]
        self._parts, self.size = [], 0
        return text


def blocks(lines: Iterable[Line], opens: Callable[[str], object]) -> Iterator[list[Line]]:
    """Group lines into records, which end at a blank line or before a line that `opens` one."""
    block: list[Line] = []
    size = 0
    for line in lines:
        blank = not line.fault and line.text.isspace()
        if block and (blank or opens(line.text)):
            yield block
            block, size = [], 0
        if not blank and size <= limits.MAX_RECORD:
            size += len(line.text) + 16  # so that very many tiny lines reach the limit too
            block.append(line if size <= limits.MAX_RECORD else line._replace(fault=limits.too_long()))
    if block:
        yield block


def whole_text(source: TextFile) -> Iterator[Row]:
    """A text file is one document, with the file's name as its id."""
    pending = Pending()
    for piece in source.pieces():
        pending.add(piece.text)
        if pending.size > limits.MAX_TEXT:
            break
    line = source.finish(1, pending)
    yield Row(1, {"id": source.file.name, "text": line.text}, line.text, line.fault, fixed=True)
