"""How alike two names are, as features."""

from collections.abc import Collection, Iterable, Sequence

from rapidfuzz.distance import Indel, Prefix

from streamer.kb.lexicon import Lexicon
from streamer.names import Name

LIKENESS = (
    "same_key",
    "same_text",
    "same_words",
    "edit",
    "grams",
    "unexplained",
    "rarest_unexplained",
    "unexplained_optional",
    "surplus",
    "rarest_surplus",
    "surplus_optional",
    "synonymy",
    "numbers_differ",
    "starts",
    "ends",
    "common_prefix",
    "initials",
    "case_differs",
)


def likeness(name: Name, other: Name, lexicon: Lexicon) -> tuple[float, ...]:
    """The LIKENESS features. Unexplained words are those that only `name` has; surplus ones, only `other`."""
    size = len(name.words)
    unexplained, surplus = left_over(name.words, other.words), left_over(other.words, name.words)
    return (
        name.key == other.key,
        name.text == other.text,
        name.sorted_key == other.sorted_key,
        Indel.normalized_similarity(name.key, other.key),
        2 * len(name.grams & other.grams) / max(1, len(name.grams) + len(other.grams)),
        share(unexplained, name.words, lexicon),
        max(map(lexicon.rarity, unexplained), default=0),
        lexicon.optional(unexplained),
        share(surplus, other.words, lexicon),
        max(map(lexicon.rarity, surplus), default=0),
        lexicon.optional(surplus),
        lexicon.synonymy(unexplained, surplus),
        name.numbers != other.numbers,
        other.words[:size] == name.words,
        other.words[-size:] == name.words,
        Prefix.normalized_similarity(name.key, other.key),
        name.is_acronym and other.initials == name.key,
        name.is_acronym != other.is_acronym,
    )


def left_over(words: Iterable[str], others: Collection[str]) -> list[str]:
    """The words that are not among `others`, even with another ending."""
    return [word for word in words if word not in others and not _inflects(word, others)]


def share(some: Sequence[str], words: Sequence[str], lexicon: Lexicon) -> float:
    """The part of `words` that `some` of them make up, weighed by rarity."""
    return sum(map(lexicon.rarity, some)) / sum(map(lexicon.rarity, words)) if some else 0


def _inflects(word: str, others: Iterable[str]) -> bool:
    """'psychotic' and 'psychosis': all but the last few letters agree."""
    if len(word) < 5:
        return False
    stem = word[: max(5, len(word) - 3)]
    return any(other.startswith(stem) and len(other) <= len(stem) + 5 for other in others)
