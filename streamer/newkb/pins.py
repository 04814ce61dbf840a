"""Carries what people decided from a document over to its next version: the spans that they marked, and their pins."""

import sqlite3
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Mapping, Sequence

import regex
from rapidfuzz.distance import Indel

from streamer.detection.spans import PERSON, MentionSpan, replaced_by
from streamer.store.database import Database
from streamer.store.documents import Pin
from streamer.store.ledger import LIVE
from streamer.store.marks import DocumentMarks, Offsets, replaced_by_mark

_AROUND = 60
_PIN = "id AS mention, entity, confidence, pinned, overruled, vouched"
_IN_WORD = regex.compile(r"(?<=[\w--\p{Han}])[\w--\p{Han}]", regex.VERSION1)

_Passage = tuple[str, str, str]  # a span's words, between the text on its two sides


class CarriedMarks:
    """The marks of a stored document, found again in `text`, which is that of its next version.

    `spans` has those that stand, with their corrections. A mark whose words have gone gives way to what it replaced.
    """

    def __init__(self, database: Database, document: int | None, text: str) -> None:
        self._db = database
        self._rows = DocumentMarks.read(database, document) if document else DocumentMarks()
        self.spans: dict[MentionSpan, int] = {}
        self._pins: dict[Offsets, Pin] = {}
        self._moved: Mapping[Offsets, Offsets] = {}
        if not self._rows.marks:
            return
        before = database.value("SELECT text FROM documents WHERE key = ?", document)
        self._moved = find_again(before, self._rows.offsets, text)
        query = f'SELECT {_PIN}, start, "end", type, marked FROM mentions WHERE document = ? AND marked IS NOT NULL'
        lost: deque[int] = deque()
        for row in database.rows(query, document):
            if offsets := self._moved.get((row["start"], row["end"])):
                self._carry(row, offsets)
            else:
                lost.append(row["marked"])
        while lost:
            for row in replaced_by_mark(database, lost.popleft()):
                offsets = self._moved.get((row["start"], row["end"]))
                if offsets and not any(span.start < offsets[1] and offsets[0] < span.end for span in self.spans):
                    self._carry(row, offsets)
                elif row["marked"]:
                    lost.append(row["marked"])

    def _carry(self, row: sqlite3.Row, offsets: Offsets) -> None:
        """Keep the mark and the pin of a mention, stored or replaced. The entity of a replaced one may have ended."""
        if row["marked"]:
            self.spans[MentionSpan(*offsets, row["type"], found_by=PERSON)] = row["marked"]
        status = self._db.value("SELECT status FROM entities WHERE id = ?", row["entity"])
        if row["pinned"] and (row["entity"] is None or status in LIVE):
            decided = (row[name] for name in ("mention", "entity", "confidence", "pinned", "overruled", "vouched"))
            self._pins[offsets] = Pin(*decided)

    def pins(self, spans: Sequence[MentionSpan]) -> dict[MentionSpan, Pin]:
        """Return the pins of the new version's spans that are marked, or that a lost mark had replaced."""
        return {span: pin for span in spans if (pin := self._pins.get((span.start, span.end)))}

    def over(self, found: Sequence[MentionSpan]) -> list[MentionSpan]:
        """Return the new version's spans, in order, with the marked ones in place of those that they replace."""
        offsets = [(span.start, span.end) for span in found]
        gone = {place for mark in self.spans for place in replaced_by(mark.start, mark.end, offsets)}
        kept = (span for place, span in enumerate(found) if place not in gone)
        return sorted([*self.spans, *kept], key=lambda span: (span.start, span.end))

    def save(self, document: int) -> None:
        """Store the marks under the new version's key, once the old version is withdrawn."""
        self._rows.save(self._db, document, self._moved)


def carry_pins(database: Database, document: int, text: str, spans: Sequence[MentionSpan]) -> dict[MentionSpan, Pin]:
    """Find the decided spans that are still there in `text`, though an edit may have shifted them.

    Marked ones are left to `CarriedMarks`.
    """
    old = database.rows(
        f"""SELECT {_PIN}, start, "end" FROM mentions WHERE document = ?1 AND marked IS NULL
            AND text IN (SELECT text FROM mentions WHERE document = ?1 AND pinned IS NOT NULL) ORDER BY id""",
        document,
    )
    if not old:
        return {}
    before = database.value("SELECT text FROM documents WHERE key = ?", document)
    rows = {(row["start"], row["end"]): row for row in old}
    new = {(span.start, span.end): span for span in spans if span.found_by != PERSON}
    paired = _pair_off(before, rows, text, new)
    return {new[now]: Pin(*rows[was][:6]) for was, now in paired.items() if rows[was]["pinned"]}


def find_again(before: str, spans: Collection[Offsets], after: str) -> dict[Offsets, Offsets]:
    """Find spans of one text in its next version. No detector need find them, so every occurrence takes part."""
    if before == after:
        return {span: span for span in spans}
    wordings = sorted({(before[start:end], _cuts(before, start, end)) for start, end in spans})

    def occurrences(text: str) -> list[Offsets]:
        return [
            match.span()
            for wording, cuts in wordings
            for match in regex.finditer(regex.escape(wording), text, overlapped=True)
            if _cuts(text, *match.span()) == cuts
        ]

    return _pair_off(before, occurrences(before), after, occurrences(after))


def _cuts(text: str, start: int, end: int) -> tuple[bool, bool]:
    """Tell for each edge of a span whether it lies inside a word, so that 'Ann' is not found again in 'Annex'."""
    return bool(_IN_WORD.match(text, start)), bool(_IN_WORD.match(text, end))


def _pair_off(before: str, old: Collection[Offsets], after: str, new: Collection[Offsets]) -> dict[Offsets, Offsets]:
    """Pair off old and new spans that have the same wording, those with the most alike surroundings first."""
    # Most are untouched by an edit, and comparing each with each would take long for a common word.
    sole_before, sole_after = _by_passage(before, old), _by_passage(after, new)
    paired = {was: sole_after[passage] for passage, was in sole_before.items() if passage in sole_after}
    taken = set(paired.values())
    worded: defaultdict[str, list[Offsets]] = defaultdict(list)
    for start, end in set(new) - taken:
        worded[after[start:end]].append((start, end))
    pairs = [
        (_distance(_passage(before, was), _passage(after, now)), abs(was[0] - now[0]), was, now)
        for was in set(old) - paired.keys()
        for now in worded[before[was[0] : was[1]]]
    ]
    for _, _, was, now in sorted(pairs):
        if was not in paired and now not in taken:
            paired[was] = now
            taken.add(now)
    return paired


def _by_passage(text: str, spans: Collection[Offsets]) -> dict[_Passage, Offsets]:
    """Index the spans whose words and surroundings no other has."""
    passages = {span: _passage(text, span) for span in spans}
    counts = Counter(passages.values())
    return {passage: span for span, passage in passages.items() if counts[passage] == 1}


def _passage(text: str, span: Offsets) -> _Passage:
    start, end = span
    return text[max(0, start - _AROUND) : start], text[start:end], text[end : end + _AROUND]


def _distance(one: _Passage, other: _Passage) -> float:
    return Indel.normalized_distance(one[0], other[0]) + Indel.normalized_distance(one[2], other[2])
