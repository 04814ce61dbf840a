"""Pairs off the words of two names, to find in what they agree and in what they conflict."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from rapidfuzz.distance import OSA

from streamer.text import vocabulary
from streamer.text.given_names import are_nicknames, gender_of, is_given_name
from streamer.text.parts import Parts

# Spellings that transliterations swap for each other, with the one that stands for them.
_SOUNDS = {"tsch": "ch", "tch": "ch", "sch": "sh", "kh": "h", "ph": "f", "ck": "k", "tz": "ts", "x": "ks", "q": "k"}
_SOUNDS |= {"ae": "a", "oe": "o", "ue": "u", "ou": "u", "ee": "i", "w": "v", "y": "i", "j": "i"}
_SOUND = re.compile("|".join(_SOUNDS))
_DOUBLED = re.compile(r"(.)\1+")
_INNER_VOWELS = re.compile(r"(?<=.)[aeiou]+(?=.)")


class Alignment:
    """The words of two names, paired off by the closest relation first. `left` and `other_left` found no partner.

    `relations` holds the names of those that were needed, from: `transliterated`, `plural`, `nickname`, `initial`,
    `respelt` and `shortened`.
    """

    def __init__(self, one: Parts, other: Parts) -> None:
        self.one = one
        self.other = other
        self.personal = one.is_personal or other.is_personal or _is_given_name(one) or _is_given_name(other)
        self.relations: set[str] = set()
        self.left, self.other_left = list(one.words), []
        for word in other.words:
            if word in self.left:
                self.left.remove(word)
            else:
                self.other_left.append(word)
        if "".join(self.left) == "".join(self.other_left):  # as in 'K.L.T.' and 'KLT'
            self.left, self.other_left = [], []
        elif len(self.left) * len(self.other_left) <= 16:
            self._pair_off()

    def _pair_off(self) -> None:
        for word in list(self.left):
            for partner in self.other_left:
                if found := relation(word, partner, self.personal):
                    self.relations.add(found)
                    self.left.remove(word)
                    self.other_left.remove(partner)
                    break

    def both_leave(self, test: Callable[[str], bool]) -> bool:
        """Tell whether each name has a word without a partner that passes the test."""
        return any(map(test, self.left)) and any(map(test, self.other_left))

    def one_leaves(self, test: Callable[[str], bool]) -> bool:
        """Tell whether exactly one of the names has such a word."""
        return any(map(test, self.left)) != any(map(test, self.other_left))

    def pairs(self, place: int) -> bool:
        """Tell whether the word at this place has a partner, in both names."""
        words, others = self.one.words, self.other.words
        return bool(words and others) and words[place] not in self.left and others[place] not in self.other_left

    @property
    def is_nested(self) -> bool:
        """Every word of one name has a partner."""
        return not (self.left and self.other_left)

    @property
    def middle_name_is_left_out(self) -> bool:
        return self.personal and self.is_nested and self.pairs(0) and self.pairs(-1) and self.left != self.other_left

    @property
    def surnames_differ(self) -> bool:
        return self.personal and self.pairs(0) and not self.pairs(-1) and not self.is_nested

    @property
    def given_names_differ(self) -> bool:
        """Two people's names with one surname, as relatives have."""
        return self.personal and self.pairs(-1) and self.both_leave(str.isalpha)

    @property
    def genders_differ(self) -> bool:
        return {self.one.gender, self.other.gender} == {"female", "male"}

    @property
    def generations_differ(self) -> bool:
        return {self.one.generation, self.other.generation} == {"jr", "sr"}

    @property
    def has_opposites(self) -> bool:
        return any(are_opposites(word, other) for word in self.left[:8] for other in self.other_left[:8])

    @property
    def one_is_negated(self) -> bool:
        return self.one_leaves(vocabulary.NEGATIONS.__contains__)


def _is_given_name(parts: Parts) -> bool:
    return len(parts.words) == 1 and is_given_name(parts.words[0])


def is_marker(word: str) -> bool:
    """Tell whether a word numbers one of a series: a numeral, a single letter or a Greek letter."""
    return word[0].isdigit() or len(word) == 1 or word in vocabulary.GREEK


@lru_cache(maxsize=50_000)
def relation(word: str, other: str, personal: bool) -> str:
    """Name the way in which two unequal words may stand for each other; empty if there is none."""
    short, long = (word, other) if len(word) <= len(other) else (other, word)
    if not (short.isalpha() and long.isalpha()):
        return ""
    if len(short) == 1:
        return "initial" if personal and long[0] == short else ""
    if personal and {gender_of(word), gender_of(other)} == {"female", "male"}:
        return ""
    if personal and are_nicknames(word, other):
        return "nickname"
    if long[-1] == "s" and long in (f"{short}s", f"{short}es", f"{short[:-1]}ies"):
        return "plural"
    if len(short) < 3 or are_opposites(word, other):
        return ""
    sound, other_sound = _sound(word), _sound(other)
    if sound == other_sound:
        return "transliterated"
    if len(short) >= 5 and _consonants(sound) == _consonants(other_sound):
        return "respelt"
    if personal and is_given_name(word) and is_given_name(other):
        return ""
    if len(short) >= 5 and OSA.distance(sound, other_sound, score_cutoff=2) <= 1 + (len(short) >= 10):
        return "respelt"
    return "shortened" if len(short) >= 4 and long.startswith(short) else ""


def are_opposites(word: str, other: str) -> bool:
    """Tell whether two words exclude each other, as 'north' and 'south' or 'hypotension' and 'hypertension' do."""
    if word in vocabulary.ALTERNATIVES and other in vocabulary.ALTERNATIVES:
        related = word.startswith(other) or other.startswith(word)
        return vocabulary.ALTERNATIVES[word] == vocabulary.ALTERNATIVES[other] and not related
    if word[-3:] != other[-3:] or min(len(word), len(other)) < 5:
        return False
    short, long = sorted((word, other), key=len)
    negated = long.endswith(short) and long[: -len(short)] in vocabulary.NEGATING
    return negated or any(
        _opposed((word, other), order) for a, b in vocabulary.OPPOSITE_PREFIXES for order in ((a, b), (b, a))
    )


def _opposed(words: Sequence[str], prefixes: Sequence[str]) -> bool:
    (word, other), (prefix, opposite) = words, prefixes
    return word.startswith(prefix) and other == opposite + word[len(prefix) :]


@lru_cache(maxsize=50_000)
def _sound(word: str) -> str:
    return _DOUBLED.sub(r"\1", _SOUND.sub(lambda found: _SOUNDS[found[0]], re.sub("ff$", "v", word)))


@lru_cache(maxsize=50_000)
def _consonants(sound: str) -> str:
    return _INNER_VOWELS.sub("", sound)
