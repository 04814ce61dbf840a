"""The features that say how alike two names are in spelling."""

from collections.abc import Collection, Iterable, Sequence

from rapidfuzz.distance import Indel, Prefix

from streamer.kb.lexicon import Lexicon
from streamer.linking.features.table import Feature, Features
from streamer.text.names import Name


class NamePair:
    """Two names to compare. Unexplained words are those that only `name` has; surplus ones, only `other`."""

    def __init__(self, name: Name, other: Name, lexicon: Lexicon) -> None:
        self.name = name
        self.other = other
        self.lexicon = lexicon
        self.unexplained = left_over(name.words, other.words)
        self.surplus = left_over(other.words, name.words)


LIKENESS = Features[NamePair](
    Feature("same_key", "The names differ in spelling conventions at most.", lambda p: p.name.key == p.other.key),
    Feature("same_text", "The names are equal letter for letter.", lambda p: p.name.text == p.other.text),
    Feature("same_words", "They have the same words, in any order.", lambda p: p.name.sorted_key == p.other.sorted_key),
    Feature("edit", "Their similarity by edits.", lambda p: Indel.normalized_similarity(p.name.key, p.other.key)),
    Feature(
        "grams",
        "The Dice coefficient of their character trigrams.",
        lambda p: 2 * len(p.name.grams & p.other.grams) / max(1, len(p.name.grams) + len(p.other.grams)),
    ),
    Feature(
        "unexplained",
        "The share of the name that is unexplained, weighed by rarity.",
        lambda p: share(p.unexplained, p.name.words, p.lexicon),
    ),
    Feature(
        "rarest_unexplained",
        "The rarity of the rarest unexplained word.",
        lambda p: max(map(p.lexicon.rarity, p.unexplained), default=0),
    ),
    Feature(
        "unexplained_optional",
        "How readily the KB's names leave out the unexplained words.",
        lambda p: p.lexicon.optional(p.unexplained),
    ),
    Feature(
        "surplus",
        "The share of the other name that is surplus, weighed by rarity.",
        lambda p: share(p.surplus, p.other.words, p.lexicon),
    ),
    Feature(
        "rarest_surplus",
        "The rarity of the rarest surplus word.",
        lambda p: max(map(p.lexicon.rarity, p.surplus), default=0),
    ),
    Feature(
        "surplus_optional",
        "How readily the KB's names leave out the surplus words.",
        lambda p: p.lexicon.optional(p.surplus),
    ),
    Feature(
        "synonymy",
        "How readily the KB's names swap an unexplained word for a surplus one.",
        lambda p: p.lexicon.synonymy(p.unexplained, p.surplus),
    ),
    Feature("numbers_differ", "Their numerals or single letters differ.", lambda p: p.name.numbers != p.other.numbers),
    Feature("starts", "The other name starts with this.", lambda p: p.other.words[: len(p.name.words)] == p.name.words),
    Feature("ends", "The other name ends with this.", lambda p: p.other.words[-len(p.name.words) :] == p.name.words),
    Feature(
        "common_prefix",
        "The share of the longer name that both begin with.",
        lambda p: Prefix.normalized_similarity(p.name.key, p.other.key),
    ),
    Feature(
        "initials",
        "The name is an acronym made of the other's initials.",
        lambda p: p.name.is_acronym and p.other.initials == p.name.key,
    ),
    Feature("case_differs", "Only one is written as an acronym.", lambda p: p.name.is_acronym != p.other.is_acronym),
)


def left_over(words: Iterable[str], others: Collection[str]) -> list[str]:
    """List the words that are not among `others`, even with another ending."""
    return [word for word in words if word not in others and not _inflects(word, others)]


def share(some: Sequence[str], words: Sequence[str], lexicon: Lexicon) -> float:
    """Give the part of `words` that `some` of them make up, weighed by rarity."""
    return sum(map(lexicon.rarity, some)) / sum(map(lexicon.rarity, words)) if some else 0


def _inflects(word: str, others: Iterable[str]) -> bool:
    """Tell whether one of `others` differs only in its last few letters, as 'psychotic' does from 'psychosis'."""
    if len(word) < 5:
        return False
    stem = word[: max(5, len(word) - 3)]
    for other in others:  # noqa: SIM110 (a generator takes twice as long, and this runs for every word of every pair)
        if other.startswith(stem) and len(other) <= len(stem) + 5:
            return True
    return False
