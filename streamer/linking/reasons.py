"""Says in words why a chain was decided as it was.

A decision stores short notes on its best candidates. They quote the chain's own document alone, so they go with it.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from streamer.linking.features.weighing import WEIGHING, Contest
from streamer.linking.profiles import Frequencies
from streamer.linking.weigh import Weighed
from streamer.text.names import words_of
from streamer.vectors import Floats

_WORD = re.compile(r"[^\W_]+")
EXPLAINED = 2  # the best candidates of each KB that get notes
_QUOTED = 3  # shared names or words
_TELLING = 0.3  # the least weight of one that is quoted
_RELATED, _UNRELATED = 0.4, 0.15  # cosines
_SAME_MEANING = 0.8
_WORTH_NAMING = 0.01  # the least probability of a runner-up

# By the feature or the note that calls for them.
_AGREEMENTS = {
    "same_name": "The names are the same.",
    "all_paired": "The names have the same parts.",
    "by_nickname": "One name is a nickname for the other.",
    "by_initial": "The initials fit.",
    "by_transliterated": "The names are transliterations of each other.",
    "by_respelt": "The names are spelt almost alike.",
    "middle_name": "The names differ only by a middle name.",
    "initials": "The mention is made of its initials.",
    "short_is_name": "The document gives another name, which is also the entity's.",
    "shared_code": "The model number or code is the same.",
    "learnt_count": "Labelled documents call it so.",
    "similar_meaning": "The names mean much the same.",
    "contained": "Every word of the mention is in its names.",
    "names": "Both occur with {}.",
    "words": "Both occur near the words {}.",
    "described_alike": "It is described as the text describes the mention.",
    "same_subject": "The passage is on the same subject.",
    "same_birth": "The year of birth is the same.",
}
_CONFLICTS = {
    "given_names_differ": "The given names or initials differ.",
    "surnames_differ": "The surnames differ.",
    "final_s": "The names differ by a final s.",
    "genders_differ": "One is a woman and the other a man.",
    "generations_differ": "One is Jr. and the other Sr.",
    "markers_differ": "The numbers or letters in the names differ.",
    "opposites": "The names hold opposite words.",
    "negated": "Only one of the names is negated.",
    "signs_differ": "The names differ by a sign.",
    "branch": "One name looks like a parent or a branch of the other.",
    "other_words": "Each name has words that the other lacks.",
    "other_type": "The types differ.",
    "ages_differ": "The stated ages differ.",
    "births_differ": "The years of birth differ.",
    "child_and_adult": "Only one of them is a child.",
    "described_otherwise": "The text describes something else.",
    "nothing_shared": "Others bear the name too, and no name or rare word around it is shared.",
}
_WORDINGS = {**_AGREEMENTS, **_CONFLICTS}


class Explanation(NamedTuple):
    """What spoke for and against the entity `about`: the chosen one, or else the nearest miss."""

    about: str | None
    agreed: list[str]
    conflicts: list[str]
    runner_up: str  # why not the next best; empty if there was none to speak of


def notes_on_names(features: Floats, names: tuple[str, ...]) -> list[str]:
    """Note what a row of features, whose columns are `names`, says of two names."""
    row = dict(zip(names, features.tolist(), strict=True))
    notes = [name for name in _flags(names) if row[name] > 0]
    if row.get("same_type") == 0:
        notes.append("other_type")
    if row.get("same_key") or row.get("is_bare_title"):
        return ["same_name", *notes]
    if row.get("unexplained_by_all_names") == 0 and not row["all_paired"]:
        notes.append("contained")
    if row.get("name_cosine", 0) >= _SAME_MEANING and not notes:
        notes.append("similar_meaning")
    if row["unpaired"] and row["other_unpaired"] and _CONFLICTS.keys().isdisjoint(notes):
        notes.append("other_words")
    return notes


def notes_on_profiles(contest: Contest, weighed: Weighed, frequencies: Frequencies) -> list[str]:
    """Note what the profiles of a chain and a candidate share, and in what they conflict."""
    one, other = contest.subject, weighed.option.profile
    row = dict(zip(WEIGHING, weighed.features.tolist(), strict=True))
    names = _rarest(one.names & other.names, frequencies)
    words = _rarest((one.words & other.words).difference(*map(str.split, names)), frequencies)
    found = {
        "same_name": weighed.option.same_name,
        f"names:{', '.join(names)}": names,
        f"words:{', '.join(words)}": words,
        "described_alike": row["descriptions"] >= _RELATED,
        "same_subject": row["passages"] >= _RELATED and not weighed.option.same_name,
        "same_birth": row["births_differ"] == 0,
        "genders_differ": row["woman_and_man"],
        "described_otherwise": row["descriptions"] < _UNRELATED,
        "nothing_shared": contest.namesakes > 1 and weighed.option.same_name and not (names or words),
    }
    return [note for note, holds in found.items() if holds] + [name for name in _flags(WEIGHING) if row[name] > 0]


def explain(stored: Mapping[str, Any], title: Callable[[str], str], text: str) -> Explanation:
    """Put a decision's stored reasons into words. `title` gives an entity's title, and `text` is the document's."""
    ranked = sorted([*stored["kb"], *stored["new"]], key=lambda candidate: -candidate[1])
    first = stored.get(stored["outcome"]) or ranked
    if not first:
        return Explanation(None, [], ["No known entity has a name like it."], "")
    about = first[0][0]
    # The first release stored no notes, and signals for the best background candidate alone.
    notes = stored.get("notes", {stored["kb"][0][0]: ["same_name"]} if stored["signals"].get("same_key") else {})
    agreed, conflicts = (_worded(notes.get(about, ()), side, text) for side in (_AGREEMENTS, _CONFLICTS))
    rival = next((other for other, probability in ranked if other != about and probability >= _WORTH_NAMING), None)
    if rival is None:
        return Explanation(about, agreed, conflicts, "")
    against = " ".join(_worded(notes.get(rival, ()), _CONFLICTS, text)) or "Less speaks for it."
    return Explanation(about, agreed, conflicts, f"Not {title(rival) or rival}: {against[0].lower()}{against[1:]}")


def _worded(notes: Sequence[str], wordings: Mapping[str, str], text: str) -> list[str]:
    parts = dict(note.partition(":")[::2] for note in notes)
    if "same_name" in parts:
        parts.pop("all_paired", None)
    return [wording.format(_as_written(parts[kind], text)) for kind, wording in wordings.items() if kind in parts]


def _as_written(terms: str, text: str) -> str:
    """Give clues, which have lost their case, accents and plural endings, the document's spelling."""
    return _WORD.sub(lambda word: _spellings(text).get(word[0], word[0]), terms)


@lru_cache(maxsize=1)
def _spellings(text: str) -> dict[str, str]:
    return {"".join(words_of(word)): word for word in dict.fromkeys(reversed(_WORD.findall(text)))}


def _rarest(terms: frozenset[str], frequencies: Frequencies) -> list[str]:
    ranked = sorted(zip(frequencies.weights(terms), terms, strict=True), key=lambda pair: (-pair[0], pair[1]))
    return [term for weight, term in ranked[:_QUOTED] if weight >= _TELLING]


@cache
def _flags(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name in _WORDINGS and "{}" not in _WORDINGS[name]]
