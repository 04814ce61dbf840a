"""Gathers what a text says of an entity apart from its name: the words and names around it, and stated facts."""

import json
import re
import sys
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from streamer.text import vocabulary
from streamer.text.english import FUNCTION_WORDS, is_ordinary
from streamer.text.given_names import Gender, is_given_name
from streamer.text.names import words_of
from streamer.text.parts import codes_in

Place = tuple[int, int]  # a mention's start and end

_REACH = 250  # characters on each side of a mention
_MENTIONS = 3  # of a chain, at which roles and facts are looked for
_MOST_WORDS = 48
_MOST_NAMES = 16
_MOST_DESCRIBED = 2_000  # characters of a KB entity's description and fields
_DEFLATE = -10  # no header, and a window of 1 KB
_CHILD = 10  # the age that stands for a child's
_CAPITALISED = regex.compile(r"(?:\p{Lu}\.[ -]?)*\p{Lu}[\p{L}'-]+(?: (?:\p{Lu}\.[ -]?)*\p{Lu}[\p{L}'-]+)+")
_DEFINITION = re.compile(r"(?:,| is| was) (an? [^.;:()\n]{3,100})")
_ADJECTIVE = re.compile(r".*(?:-\w+|ed|ive|ous|ful|ish|small|large|young|old|big|new|tall|local|private)")
_CLAUSE = re.compile(r" (?:who|which|that|from|of|in|with|based|at|for|on) ")
_BRACKETS = re.compile(r" ?\(((?:[^()]|\([^()]*\)){3,200})\)")
_ROLE = re.compile(r"(?:\b(?:[Tt]he|[Aa]n?) ((?:[\w-]+ ){1,3})|(?:^|[.!?] )([A-Z][a-z]+ ))$")
_ADDRESS = re.compile(r"\b(\w+)[.,]? $")
_AGE_BESIDE = re.compile(r", (?:aged )?(\d\d?)(?:,|\.(?!\d))| \((?:aged )?(\d\d?)\)")
_AGE_LATER = re.compile(r"[^.;]{0,80}?\b(?:aged|at the age of) (\d\d?)\b")
_YEARS_OLD = re.compile(r"\b(\w+)[- ]years?[- ]old\b")
_BORN = re.compile(r"(?:\b[Bb]orn\b|\bb\.|\bDOB\b|[Dd]ate of birth)[^;()]{0,30}?\b(1[5-9]\d\d|20\d\d)\b")
_BIRTH_FIELD = re.compile(r"birth|born|\b[dy]ob\b", re.IGNORECASE)
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_GENDERS: dict[str, Gender] = {"f": "female", "female": "female", "m": "male", "male": "male"}


class Clues(NamedTuple):
    """A bounded account of what one document, or a KB, says of an entity."""

    words: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # others that occur with it, each as its first and last word
    label: tuple[str, ...] = ()  # the words that are attached to the name: a role, a definition, brackets
    age: int | None = None
    born: int | None = None
    gender: Gender = ""

    def packed(self) -> bytes:
        """Give the form in which a workspace stores them: deflated JSON, or nothing where there are none."""
        if not any(self):
            return b""
        packer = zlib.compressobj(wbits=_DEFLATE, memLevel=3)  # with more memory, it takes longer to start than to run
        return packer.compress(json.dumps(self, ensure_ascii=False, separators=(",", ":")).encode()) + packer.flush()

    @classmethod
    def unpacked(cls, packed: bytes) -> "Clues":
        if not packed:
            return cls()
        words, names, label, *facts = json.loads(zlib.decompress(packed, _DEFLATE))
        return cls(tuple(map(sys.intern, words)), tuple(map(sys.intern, names)), tuple(map(sys.intern, label)), *facts)


def clues_around(text: str, places: Sequence[Place], others: Iterable[str], year: int | None) -> Clues:
    """Read the clues around a chain's mentions. `others` are the names near it, and `year` is the document's."""
    places = places[:_MENTIONS]
    own = set(words_of(" ".join(text[start:end] for start, end in places)))
    sides = [_sides(text, place) for place in places]
    labels = [definition(text, places)]
    for before, after in sides:
        labels += [found[1] or found[2] for found in (_ROLE.search(before[-50:]), _BRACKETS.match(after)) if found]
    around = " . ".join(sides[0][::-1])
    label = " ".join(labels)
    age = next(filter(None, (_stated_age(after) for _, after in sides)), None) or _described_age(label)
    born = next((int(found[1]) for _, after in sides if (found := _BORN.search(after[:70]))), None)
    return Clues(
        _content(around, own)[:_MOST_WORDS],
        _names([*_proper_names(_BRACKETS.sub(",", around)), *others], own)[:_MOST_NAMES],
        _content(label, own)[:_MOST_NAMES],
        age,
        born or (year - age if year and age else None),
        next(filter(None, (addressed_as(text, start) for start, _ in places)), ""),
    )


def described_clues(title: str, description: str, fields: Mapping[str, object]) -> Clues:
    """Read the clues in a KB entity's description and other fields."""
    clues = _described(title, " . ".join([description, *map(str, fields.values())])[:_MOST_DESCRIBED])
    for name, value in fields.items():
        if _BIRTH_FIELD.search(name) and (year := _YEAR.search(str(value))):
            clues = clues._replace(born=int(year[0]))
        elif name.casefold() in ("sex", "gender"):
            clues = clues._replace(gender=_GENDERS.get(str(value).casefold(), ""))
    return clues


def definition(text: str, places: Sequence[Place]) -> str:
    """Find what the text says that a name is, as in 'Mercury, a bakery'. A vague one, such as 'a firm', is none."""
    for found in filter(None, (_DEFINITION.match(text, end) for _, end in places)):
        phrase, *rest = found[1].split(",")
        while rest and _ADJECTIVE.fullmatch(phrase):  # the comma is inside a list of adjectives
            phrase += rest.pop(0)
        if _CLAUSE.split(phrase)[0].split()[-1] not in vocabulary.VAGUE_NOUNS:
            return phrase
    return ""


def addressed_as(text: str, start: int) -> Gender:
    """Give the gender of a title or a word of kinship just before `start`, as in 'Mrs Quill' or 'his aunt Ada'."""
    found = _ADDRESS.search(text[max(0, start - 30) : start])
    word = found[1].lower() if found else ""
    return vocabulary.TITLES.get(word) or vocabulary.RELATIVES.get(word, "")


@lru_cache(maxsize=2_000)
def _described(title: str, text: str) -> Clues:
    own, opening = set(words_of(title)), re.split(r"(?<=\w{3})\. ", text[:200])[0]
    born = _BORN.search(text)
    names = _names(_proper_names(text), own)
    return Clues(
        _content(text, own), names, _content(opening, own), _described_age(opening), int(born[1]) if born else None
    )


def _sides(text: str, place: Place) -> tuple[str, str]:
    """Give the text before and after a mention, without the words that the reach cuts in two."""
    start, end = place
    before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH]
    return (
        before.partition(" ")[2] if start > _REACH else before,
        after.rpartition(" ")[0] if end + _REACH < len(text) else after,
    )


def _content(text: str, own: set[str]) -> tuple[str, ...]:
    words = [word for word in words_of(text) if len(word) > 2 and not word.isdigit()]
    words += [code for code in codes_in(text) if not _YEAR.fullmatch(code)]
    return tuple(word[:40] for word in dict.fromkeys(words) if word not in FUNCTION_WORDS and word not in own)


def _proper_names(text: str) -> list[str]:
    """Find the runs of capitalised words, but not headings, which are mostly made of ordinary words."""
    runs = ((run, [word for word in words_of(run) if len(word) > 1]) for run in _CAPITALISED.findall(text))
    return [
        run
        for run, words in runs
        if words and (is_given_name(words[0]) or 2 * sum(map(_is_plain, words)) <= len(words))
    ]


def _is_plain(word: str) -> bool:
    return len(word) > 4 and is_ordinary(word)


def _names(texts: Iterable[str], own: set[str]) -> tuple[str, ...]:
    kept = (words for words in map(_name_words, texts) if 0 < len(words) <= 4 and not own.issuperset(words))
    return tuple(dict.fromkeys(f"{words[0]} {words[-1]}" if len(words) > 1 else words[0] for words in kept))


@lru_cache(maxsize=2_000)
def _name_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in words_of(name) if word not in FUNCTION_WORDS)


def _stated_age(after: str) -> int | None:
    found = _AGE_BESIDE.match(after) or _AGE_LATER.match(after)
    return int(found[found.lastindex or 0]) if found else None


def _described_age(label: str) -> int | None:
    label = label.lower()
    if (found := _YEARS_OLD.search(label)) and (years := vocabulary.NUMBERS.get(found[1], found[1])).isdecimal():
        return int(years[:3])
    return None if vocabulary.CHILDREN.isdisjoint(label.split()) else _CHILD
