"""Quotes the sentence around a mention."""

import re

_AROUND = 160  # the most characters that a quote has on each side of the mention
_ABBREVIATION = re.compile(r"(\.\w|\b([A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|Gen|Sen|Rep|Gov|Capt|Col|Lt|No|Fig|vs?))\Z")
_BREAK = re.compile(r"""[.!?]["'\u2019\u201d)]*\s+|[\u3002\uff01\uff1f]|\n\s*\n|\u2029""")
_LONG_LINE = 150  # characters; a text that has such a line is not wrapped


def quote(text: str, start: int, end: int) -> str:
    """Quote the sentence around a span, on one line. An ellipsis marks where a long one is cut."""
    offset = max(0, start - _AROUND)
    nearby = text[max(0, start - 3 * _AROUND) : end + 3 * _AROUND]
    breaks = [offset + place for place in sentence_starts(text[offset : end + _AROUND], is_wrapped(nearby))]
    if earlier := [place for place in breaks if place <= start]:
        before = text[earlier[-1] : start]
    else:
        before = text[offset:start]
        before = "…" + (before.partition(" ")[2] or before) if offset else before
    if later := [place for place in breaks if place >= end]:
        after = text[end : later[0]]
    else:
        after = text[end : end + _AROUND]
        after = (after.rpartition(" ")[0] or after) + "…" if end + _AROUND < len(text) else after
    return " ".join(f"{before}{text[start:end]}{after}".split())


def is_wrapped(text: str) -> bool:
    """Tell whether a text's line breaks may fall within its sentences."""
    return all(len(line) < _LONG_LINE for line in text.split("\n"))


def sentence_starts(text: str, wrapped: bool) -> list[int]:
    """Find where sentences begin. A full stop ends none after an abbreviation, or before a small letter.

    A single line break ends one, such as a headline, unless the text is wrapped into lines.
    """
    return [
        found.end()
        for found in _BREAK.finditer(text if wrapped else text.replace("\n", "\u2029"))
        if found[0][0] != "."
        or "\u2029" in found[0]
        or found[0].count("\n") > 1
        or not (_ABBREVIATION.search(text, 0, found.start()) or text[found.end() : found.end() + 1].islower())
    ]
