"""The features that say in what two names agree and conflict, once they are taken apart and their words paired."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz.distance import Indel, Prefix

from streamer.linking.features.table import Feature, Features
from streamer.text.alignment import Alignment, is_marker
from streamer.text.parts import Parts, parts_of
from streamer.text.vocabulary import BRANCHES
from streamer.vectors import Floats


def longest_code_in(codes: Sequence[str], joined: str) -> float:
    """Give the length of the longest of these codes that `joined` holds; unknown if there are no codes."""
    return max((len(code) * (code in joined) for code in codes), default=math.nan)


def _longest_missing(one: Parts, other: Parts) -> float:
    return max(len(code) * (code not in other.joined) for code in one.codes) if one.codes else math.nan


def _closest_codes(pair: Alignment, similarity: Callable[[str, str], float]) -> float:
    if not (pair.one.codes and pair.other.codes):
        return math.nan
    return max(similarity(a, b) for a in pair.one.codes for b in pair.other.codes)


def _shared_code(pair: Alignment) -> float:
    if not (pair.one.codes or pair.other.codes):
        return math.nan
    sides = (pair.one, pair.other), (pair.other, pair.one)
    return max(longest_code_in(one.codes, other.joined) for one, other in sides if one.codes)


def _needs(relation: str, meaning: str) -> Feature[Alignment]:
    return Feature(f"by_{relation}", meaning, lambda a: relation in a.relations and a.is_nested)


AGREEMENT = Features[Alignment](
    Feature("all_paired", "Every word of both names has a partner.", lambda a: not (a.left or a.other_left)),
    Feature("unpaired", "The name's words without a partner.", lambda a: len(a.left)),
    Feature("other_unpaired", "The other name's words without one.", lambda a: len(a.other_left)),
    Feature(
        "personal", "How many have the shape of a person's name.", lambda a: a.one.is_personal + a.other.is_personal
    ),
    _needs("nickname", "They agree if a nickname stands for a given name."),
    _needs("initial", "They agree if an initial stands for a word."),
    _needs("transliterated", "They agree if a word is transliterated in two ways."),
    _needs("respelt", "They agree if a word is spelt a little differently."),
    _needs("shortened", "They agree if a word is cut short."),
    Feature("final_s", "A person's name differs by a final s.", lambda a: a.personal and "plural" in a.relations),
    Feature("middle_name", "They differ by a middle name that only one has.", lambda a: a.middle_name_is_left_out),
    Feature("given_names_differ", "They share a surname, and other names differ.", lambda a: a.given_names_differ),
    Feature("surnames_differ", "They share a given name, and the surnames differ.", lambda a: a.surnames_differ),
    Feature("genders_differ", "One is a woman's and one a man's.", lambda a: a.genders_differ),
    Feature("generations_differ", "One is Jr. and the other Sr.", lambda a: a.generations_differ),
    Feature("one_generation", "Only one says Jr. or Sr.", lambda a: bool(a.one.generation) != bool(a.other.generation)),
    Feature("markers_differ", "Each has a numeral or letter that the other lacks.", lambda a: a.both_leave(is_marker)),
    Feature("one_marker", "Only one has such a numeral or letter.", lambda a: a.one_leaves(is_marker)),
    Feature("opposites", "They hold words that exclude each other.", lambda a: a.has_opposites),
    Feature("negated", "Only one is negated.", lambda a: a.one_is_negated),
    Feature("signs_differ", "They differ by a sign, such as + or #.", lambda a: a.one.signs != a.other.signs),
    Feature(
        "branch",
        "One is the other with a word that names a parent or a branch.",
        lambda a: a.is_nested and a.one_leaves(BRANCHES.__contains__),
    ),
    Feature(
        "legal_forms_differ",
        "They have different legal forms.",
        lambda a: bool(a.one.legal_form and a.other.legal_form) and a.one.legal_form != a.other.legal_form,
    ),
    Feature("shared_code", "The length of the longest model number or code that both hold.", _shared_code),
    Feature("missing_code", "That of the longest which the other lacks.", lambda a: _longest_missing(a.one, a.other)),
    Feature("other_code", "That of the longest which only the other has.", lambda a: _longest_missing(a.other, a.one)),
    Feature(
        "code_edit", "The similarity of their closest codes.", lambda a: _closest_codes(a, Indel.normalized_similarity)
    ),
    Feature(
        "code_prefix", "The longest beginning that two codes share.", lambda a: _closest_codes(a, Prefix.similarity)
    ),
)


@lru_cache(maxsize=20_000)
def agreement(name: str, other: str) -> Floats:
    """Compute (AGREEMENT,) for two names."""
    row: Floats = AGREEMENT.rows([Alignment(parts_of(name), parts_of(other))])[0]
    return row


def agreements(pairs: Iterable[tuple[str, str]]) -> Floats:
    """Compute (pairs, AGREEMENT)."""
    return np.array([agreement(*pair) for pair in pairs], dtype=np.float32).reshape(-1, len(AGREEMENT.names))
