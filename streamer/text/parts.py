"""Reads a name into its parts: words in plain ASCII, numerals, titles, generation, legal form, signs and codes.

A name's key, which workspaces store, only evens out spelling. This reading goes further, and is never stored.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from anyascii import anyascii

from streamer.text import vocabulary
from streamer.text.given_names import Gender, gender_of, is_given_name, other_forms
from streamer.text.names import MAX_LENGTH, name_of

_GREEK_LETTER = re.compile("(?<![\u0386-\u03ce])[\u0391-\u03c9\u00b5](?![\u0386-\u03ce])")
_POSSESSIVE = re.compile(r"(?<=\w)'[sS]\b|'")
_DOTTED = re.compile(r"(?:\b[A-Za-z]\.){2,}$")
_TOKEN = re.compile(r"\d+(?:\.\d+)?(?:(?:st|nd|rd|th)\b)?|[A-Za-z]+")
_SIGN = re.compile(r"(?<=\w)[+#]+(?!\w)|\([+-]\)")
_CODE = re.compile(r"[a-z\d]+(?:[-./][a-z\d]+)*")
_DIGIT = re.compile(r"\d")
_INVERTED = re.compile(r"([^,\d]+), ([A-Z][^,\d]*)")
_UMLAUTS = str.maketrans({"\u00e4": "ae", "\u00f6": "oe", "\u00fc": "ue", "\u00f8": "oe", "\u00e5": "aa"})
_ARABIC = {value: numeral for numeral, value in vocabulary.ROMAN.items()}
_AMERICAN = {"ae": "e", "oe": "e", "our": "or", "sulph": "sulf", "isation": "ization"}
_BRITISH = re.compile(r"ae(?=[a-z]{2})|oe(?=[a-z]{3}|a\b)|(?<=[a-z]{3})our|sulph|isation")
_MOST_VARIANTS = 8


@dataclass(frozen=True, slots=True)
class Parts:
    """A name taken apart. `words` has numerals as digits, a person's surname last, and none of the other parts."""

    words: tuple[str, ...]
    is_personal: bool  # it has the shape of a person's name
    gender: Gender
    generation: str  # 'jr', 'sr' or empty
    legal_form: str
    signs: str  # as in 'Disney+'
    codes: tuple[str, ...]  # model numbers and the like, without their hyphens
    joined: str  # all its letters and digits


@lru_cache(maxsize=20_000)
def parts_of(text: str) -> Parts:
    """Take a name apart."""
    plain = _POSSESSIVE.sub("", anyascii(_spell_greek(text[:MAX_LENGTH])))
    plain = _DOTTED.sub(_undot_legal_form, plain)
    words = _TOKEN.findall(plain.lower())
    generation = ""
    while len(words) > 2 and (words[-1] in vocabulary.GENERATIONS or words[-1] in vocabulary.DEGREES):
        generation = vocabulary.GENERATIONS.get(words.pop(), generation)
    if (inverted := _INVERTED.fullmatch(plain)) and len(words) <= 5:
        cut = len(_TOKEN.findall(inverted[1]))
        if cut < len(words) and (len(words[cut]) == 1 or is_given_name(words[cut])):
            words = words[cut:] + words[:cut]
    titles = []
    while len(words) > 1 and words[0] in vocabulary.TITLES:
        titles.append(vocabulary.TITLES[words.pop(0)])
    given = 1 < len(words) <= 5 and (is_given_name(words[0]) or len(words[0]) == 1) and len(words[-1]) > 1
    forms: list[str] = []
    while len(words) > 1 and _is_legal_form(words[-1], plain):
        forms.append(vocabulary.LEGAL_FORMS[words.pop()])
    personal = (bool(titles) or given) and not forms and all(map(str.isalpha, words))
    kept = [word for word in words if len(word) == 1 or word not in vocabulary.LINKING_WORDS] or words
    return Parts(
        tuple(_standard(word, place, personal) for place, word in enumerate(kept)),
        personal,
        next(filter(None, titles), gender_of(words[0]) if personal and len(words) > 1 else ""),
        generation,
        forms[0] if forms else "",
        "".join(_SIGN.findall(plain)),
        codes_in(plain),
        "".join(filter(str.isalnum, plain.lower())),
    )


def codes_in(text: str) -> tuple[str, ...]:
    """Find the model numbers and like codes in a text: runs of four or more characters that hold a digit."""
    if not _DIGIT.search(text):
        return ()
    runs = ("".join(filter(str.isalnum, run)) for run in _CODE.findall(text.lower()) if not run.isalpha())
    return tuple(dict.fromkeys(run for run in runs if len(run) >= 4 and not run.isalpha()))


@lru_cache(maxsize=20_000)
def variants(text: str) -> tuple[str, ...]:
    """List other ways in which a KB may write this name, for an exact search to try."""
    parts, words = parts_of(text), name_of(text).words
    found = [" ".join(parts.words), text.replace("&", " and "), text.replace(" and ", " ")]
    found.append(" ".join(vocabulary.ROMAN.get(word) or _ARABIC.get(word, word) for word in words))
    found.append(_BRITISH.sub(lambda spelt: _AMERICAN[spelt[0]], text.lower()))
    if not text.isascii():
        found += [anyascii(_spell_greek(text)), text.lower().translate(_UMLAUTS)]
    if name_of(text).is_capitalised and len(parts.words) == 2:
        found.append(" ".join(parts.words[::-1]))
    if parts.is_personal and len(parts.words) > 1:
        found += [f"{given} {parts.words[-1]}" for given in (parts.words[0], *other_forms(parts.words[0]))]
    by_key = {name_of(variant).key: variant for variant in found if variant}
    by_key.pop(name_of(text).key, None)
    return tuple(by_key.values())[:_MOST_VARIANTS]


@lru_cache(maxsize=20_000)
def variant_keys(text: str) -> frozenset[str]:
    return frozenset(name_of(variant).key for variant in variants(text))


@lru_cache(maxsize=20_000)
def loose_keys(text: str) -> tuple[str, ...]:
    """List keys that a name shares with its likely variants: its sorted parts, a person's surname, its longest code."""
    parts = parts_of(text)
    keys = ["".join(sorted(parts.words))]
    if parts.is_personal and len(parts.words) > 1:
        keys.append(f"{parts.words[-1]}.")
    keys += sorted(parts.codes, key=len)[-1:]
    return tuple(f"~{key}" for key in keys if key)


def _spell_greek(text: str) -> str:
    """Write out each Greek letter that stands by itself, as in the name of a protein."""

    def spell(letter: re.Match[str]) -> str:
        name = unicodedata.name(unicodedata.normalize("NFKC", letter[0]), "").rpartition(" ")[2]
        return f" {name.lower().replace('lamda', 'lambda')} "

    return text if text.isascii() else _GREEK_LETTER.sub(spell, text)


def _undot_legal_form(dotted: re.Match[str]) -> str:
    letters = dotted[0].replace(".", "")
    return letters if letters.lower() in vocabulary.LEGAL_FORMS and "," not in dotted.string else dotted[0]


def _is_legal_form(word: str, text: str) -> bool:
    """A rare form, such as 'Vos' or 'Spa', may be a name unless it is in capitals."""
    return word in vocabulary.LEGAL_FORMS and (word in vocabulary.PLAIN_LEGAL_FORMS or word.upper() in text)


def _standard(word: str, place: int, personal: bool) -> str:
    if word[0].isdigit():
        return word.rstrip("stndrh")
    if word in vocabulary.ROMAN and place and not (personal and len(word) == 1):
        return vocabulary.ROMAN[word]
    return vocabulary.NUMBERS.get(word) or vocabulary.ABBREVIATIONS.get(word, word)
