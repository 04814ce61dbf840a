"""Dates and times in their usual spellings, as ISO 8601."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time

from dateutil import parser

from streamer.readers.options import DateOrder
from streamer.readers.values import as_text, is_missing

_NO_TIME = {"n/a", "na", "nan", "nat", "null", "none", "-", "#n/a", "\\n"}
# Universal time, and the names that RFC 2822 fixes for mail and feeds.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "UT": 0, "Z": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5,
               "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}  # fmt: skip
_NUMERIC_DATE = re.compile(r"(?<![\d:])(\d{1,4})([-/. ]) ?(\d{1,2})\2 ?(\d{1,4})(?![\d:])")
_MONTH = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_EPOCH = re.compile(r"\d{9,10}(\.\d+)?|(\d{12,13})")


class AmbiguousDateError(ValueError):
    """The year is plain, but day and month could be either way round."""


def as_time(value: object, order: DateOrder | None) -> str | None:
    """Raises ValueError for what is no date, or could be two."""
    if is_missing(value):
        return None
    if isinstance(value, date):
        return _iso(value)
    text = as_text(value, "time").strip()
    if text.casefold() in _NO_TIME:
        return None
    with suppress(_NotADateError, OverflowError):
        return _parse(text, order)
    raise ValueError(
        f"the time {text[:60]!r} is not a date; write it as 2024-03-31, "
        "or name another column with --column time=NAME (no NAME for none)"
    )


def order_shown(value: object) -> DateOrder | None:
    """The order that a date such as 25/03/2024 has to be in."""
    match = _NUMERIC_DATE.search(value[:80]) if isinstance(value, str) else None
    if not match or len(match[4]) != 4 or match[2] == ".":  # with dots the day comes first, whatever the others do
        return None
    first, second = int(match[1]), int(match[3])
    return "dmy" if 1 <= second <= 12 < first <= 31 else "mdy" if 1 <= first <= 12 < second <= 31 else None


class _NotADateError(Exception):
    pass


def _parse(text: str, order: DateOrder | None) -> str:
    if len(text) > 80:
        raise _NotADateError
    if re.fullmatch(r"[12][0-9]{3}(-(0[1-9]|1[0-2]))?", text):
        return text
    if epoch := _EPOCH.fullmatch(text):
        return _iso(datetime.fromtimestamp(float(text) / (1000 if epoch[2] else 1), UTC))
    with suppress(ValueError):
        return _iso(datetime.fromisoformat(text))
    # Left to itself, dateutil would make a date of almost any digits.
    if not _NUMERIC_DATE.search(text) and not _MONTH.search(text):
        raise _NotADateError
    text = _NUMERIC_DATE.sub(lambda match: _reorder(match, order), text, count=1)
    # dateutil takes GMT+2 the POSIX way, as two hours behind.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", text)
    try:
        # What differs between two defaults is not in the text.
        one, other = (
            parser.parse(text, default=default, tzinfos=_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
        one.utcoffset()  # raises for an offset of a day or more
    except (ValueError, ArithmeticError):
        raise _NotADateError from None
    if (one.year, one.month) != (other.year, other.month):
        raise _NotADateError
    return _iso(one) if one.day == other.day else one.isoformat()[:7]


def _reorder(match: re.Match[str], order: DateOrder | None) -> str:
    first, mark, second, third = match.groups()
    if len(first) == 4:
        order = "ymd"
    elif order is None and len(third) == 4:
        if mark == "." or int(first) > 12 or int(first) == int(second):
            order = "dmy"
        elif int(second) > 12:
            order = "mdy"
    if order is None:
        raise (AmbiguousDateError if len(third) == 4 else ValueError)(
            f"the date {match[0]!r} can be read in more than one way; "
            "give the order of day, month and year with --read dates=dmy, mdy or ymd"
        )
    parts = dict(zip(order, (first, second, third), strict=True))
    try:
        year = "%y" if len(parts["y"]) == 2 else "%Y"
        return datetime.strptime(f"{parts['y']} {parts['m']} {parts['d']}", f"{year} %m %d").date().isoformat()
    except ValueError:
        raise _NotADateError from None


def _zone(name: str | None, offset: int | None) -> int | None:
    if offset is not None or name is None:
        return offset
    if name not in _ZONE_HOURS:
        raise _NotADateError
    return _ZONE_HOURS[name] * 3600


def _iso(moment: date) -> str:
    # Spreadsheets and data frames store a day as its midnight.
    if isinstance(moment, datetime) and moment.tzinfo is None and moment.time() == time():
        moment = moment.date()
    return moment.isoformat()
