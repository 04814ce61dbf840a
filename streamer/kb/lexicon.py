"""Word statistics from a KB's names: which words are rare, which are optional, and which are synonyms.

Two names of one entity that differ by a word show that it can be dropped ('Ltd', 'hydrochloride')
or swapped for another ('renal', 'kidney').
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path

from pydantic import BaseModel

from streamer.text.names import Name

_FILE = "lexicon.json"
_MOST = 30_000  # entries of each kind
_NAMES = 30  # of an entity, to compare with each other


class Lexicon(BaseModel):
    """Scores from 0 to 1, by word or, for `swaps`, by pair of words."""

    rarities: dict[str, float] = {}
    drops: dict[str, float] = {}
    swaps: dict[str, float] = {}

    @classmethod
    def of_names(cls, entities: Iterable[Sequence[Name]]) -> "Lexicon":
        """Learn from the names of each entity."""
        used, dropped, swapped = Counter[str](), Counter[str](), Counter[str]()
        count = 0
        for own in entities:
            count += 1
            names = {frozenset(name.words) for name in own[:_NAMES]}
            used.update(frozenset().union(*names))
            if len(names) < 2:
                continue
            edits = {(one - other, other - one) for one, other in combinations(names, 2) if one & other}
            sizes = [(len(lost) + len(gained), lost, gained) for lost, gained in edits]
            dropped.update({word for size, lost, gained in sizes if size == 1 for word in lost | gained})
            swapped.update({_pair(*lost, *gained) for size, lost, gained in sizes if size == 2 and len(lost) == 1})
        return cls(
            rarities={word: round(1 - math.log(n) / math.log(count + 1000), 3) for word, n in _commonest(used)},
            drops={word: round(n / (used[word] + 3), 3) for word, n in _commonest(dropped)},
            swaps={
                pair: round(n / (min(map(used.__getitem__, pair.split())) + 3), 3) for pair, n in _commonest(swapped)
            },
        )

    @classmethod
    def read(cls, folder: Path) -> "Lexicon":
        return cls.model_validate_json((folder / _FILE).read_bytes())

    def write(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(self.model_dump_json().encode())

    def rarity(self, word: str) -> float:
        """Return 1 for a word in the names of at most one entity, and nearly 0 for a word in the names of all."""
        return self.rarities.get(word, 1.0)

    def optional(self, words: Iterable[str]) -> float:
        """Return the lowest rate at which one of these words is left out of a name; NaN for no words."""
        return min((self.drops.get(word, 0.0) for word in words), default=math.nan)

    def synonymy(self, words: Iterable[str], others: Sequence[str]) -> float:
        """Return the highest rate at which one of `words` is swapped for one of `others`; NaN for no pair."""
        return max((self.swaps.get(_pair(word, other), 0.0) for word in words for other in others), default=math.nan)


def _pair(word: str, other: str) -> str:
    return f"{word} {other}" if word < other else f"{other} {word}"


def _commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    repeated = [(term, count) for term, count in counts.items() if count > 1]
    return sorted(repeated, key=lambda item: (-item[1], item[0]))[:_MOST]
