"""Names in the form in which they are compared: without case, accents, punctuation or plural endings."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache

import regex

MAX_LENGTH = 200  # of a name, as far as comparing goes

# C++ and C# are not C. Marks stay, since many scripts spell vowels with them.
_WORD = regex.compile(r"\p{N}+|[\p{L}\p{M}]+(?:\+\+|#)?")
_ASCII_WORD = re.compile(r"[a-z]+(?:\+\+|#)?|[0-9]+")  # the same for ASCII in lower case, and quicker
_ACCENT = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d]")
_POSSESSIVE = re.compile("(?<=\\w)['\u2019]s\\b")
_QUALIFIED = re.compile(r"(.+?) \(([^()]+)\)|([^,]+), (.+)")
_KINDS = {
    spelling: kind
    for kind, spellings in {
        "person": "per pers people persons human individual author",
        "place": "loc location locations places gpe geo country city town state region",
        "organization": "org orgs organisation organisations organizations company corporation institution firm",
    }.items()
    for spelling in spellings.split()
}
KINDS = frozenset(_KINDS.values())
_ROMAN = frozenset(["ii", "iii", "iv", "vi", "vii", "viii", "ix", "xi", "xii"])
_SMALL_WORDS = frozenset(["a", "an", "and", "at", "de", "for", "in", "of", "on", "the", "to"])


@dataclass(frozen=True)
class Name:
    """A name, split into words. `key` is equal for names that differ only in spelling conventions."""

    text: str
    key: str
    words: tuple[str, ...]

    @cached_property
    def sorted_key(self) -> str:
        """The words in order of the alphabet: the same for 'Kidney Failure, Acute' and 'acute kidney failure'."""
        return " ".join(sorted(self.words)) or self.key

    @cached_property
    def initials(self) -> str:
        return "".join(word[0] for word in self.words if word not in _SMALL_WORDS)

    @cached_property
    def is_acronym(self) -> bool:
        capitals = sum(map(str.isupper, self.text.removeprefix("The ")))
        return 2 <= len(self.key) <= 8 and capitals >= 2 and 2 * capitals >= len(self.key)

    @cached_property
    def is_capitalised(self) -> bool:
        """Whether it is written as a proper name. The last word decides, since the first may open a sentence."""
        return not self.text.rpartition(" ")[2][:1].islower()

    @cached_property
    def numbers(self) -> list[str]:
        """Numerals and single letters, which tell 'type II' from 'type I' and 'hepatitis B' from 'C'."""
        return sorted(word for word in self.words if word.isdigit() or len(word) == 1 or word in _ROMAN)

    @cached_property
    def grams(self) -> frozenset[str]:
        padded = [f" {word} " for word in self.words]
        return frozenset([word[start : start + 3] for word in padded for start in range(len(word) - 2)])


def words_of(text: str) -> list[str]:
    """Split a text into words without case, accents, possessives or plural endings."""
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    text = text.casefold()
    if "'" in text or "\u2019" in text:
        text = _POSSESSIVE.sub("", text)
    words = _ASCII_WORD.findall(text) if text.isascii() else _WORD.findall(text)
    return [_singular(word) if word[-1] == "s" else word for word in words]


@lru_cache(maxsize=20_000)
def name_of(text: str) -> Name:
    words = words_of(text[:MAX_LENGTH])
    if len(words) > 1 and words[0] == "the":
        del words[0]
    # Numbers stay apart: 1.25 is not 12.5. A name of symbols alone is its own key.
    key = "".join(f"{word}." if word.isdigit() else word for word in words) or text[:MAX_LENGTH].strip()
    return Name(text, key, tuple(words))


def kind_of(type_name: str | None) -> str:
    """Give a type as a plain word, such as 'person' for PER. It is empty for no type."""
    lowered = (type_name or "").casefold()
    return _KINDS.get(lowered, lowered)


def types_clash(one: str | None, other: str | None) -> bool:
    """Tell whether two types differ. No type, or "miscellaneous", fits any."""
    kinds = {kind_of(name) or "misc" for name in (one, other)}
    return len(kinds) == 2 and "misc" not in kinds


def split_qualifier(title: str) -> tuple[str, str]:
    """Split 'Mercury (planet)' or 'Paris, Texas' into a name and what tells it from its namesakes."""
    if match := _QUALIFIED.fullmatch(title[:MAX_LENGTH]):
        return match[1] or match[3], match[2] or match[4]
    return title, ""


def _singular(word: str) -> str:
    if len(word) <= 4 or word.endswith(("ss", "us", "is")):
        return word
    return word[:-3] + "y" if word.endswith("ies") else word[:-1]
