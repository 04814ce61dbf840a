"""Groups the mentions of one document that plainly name the same thing, under their fullest name."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from streamer.models.tagger import Span
from streamer.names import MAX_LENGTH, Name, kind_of, name_of

_OPENING = re.compile(r"\s?[(\[][\"\u201c]?$")
_CODE = re.compile(r"[A-Z][A-Za-z]{0,3}[- ]?\d[\d,-]+[A-Za-z]?")  # as in "SC-48334"
_PLURAL_ACRONYM = re.compile(r"(?<=[A-Z]{2})s$|(?<=[A-Z]\d{3})s$")
_MOST_RIVALS = 50
_LETTERS = re.compile(r"[^\W_]+")


@dataclass
class Group:
    """`members` index the document's spans. `short` is an acronym or a synonym by which some of them go."""

    name: str
    members: list[int]
    short: str = ""
    type: str | None = None


def apart(text: str, spans: Sequence[Span]) -> list[Group]:
    """Every mention by itself."""
    return [Group(_spelling(text, span), [at], type=span.type) for at, span in enumerate(spans)]


def corefer(text: str, spans: Sequence[Span]) -> list[Group]:
    """Join equal spellings, acronyms with what they stand for, surnames with the full name, and stated synonyms."""
    groups: dict[str, Group] = {}
    for single in apart(text, spans):
        singular = _PLURAL_ACRONYM.sub("", single.name)
        groups.setdefault(_identity(name_of(singular)), Group(singular, [])).members.extend(single.members)
    for group in groups.values():
        group.type = Counter(spans[at].type for at in group.members).most_common(1)[0][0]
    ends = {span.end: span for span in reversed(spans)}  # the longest that ends there
    by_initials = _sole([(name_of(g.name).initials, g) for g in groups.values() if _is_phrase(g)])
    by_part = _sole([(part, g) for g in groups.values() for part in _parts_of_person(g)])
    by_first_letter: defaultdict[str, list[Group]] = defaultdict(list)
    for group in groups.values():
        if not name_of(group.name).is_acronym:
            by_first_letter[group.name[:1].lower()].append(group)
    joined: dict[int, Group] = {}

    def join(group: Group, target: Group, short: str) -> None:
        while id(target) in joined:
            target = joined[id(target)]
        if target is not group:
            joined[id(group)] = target
            target.members, group.members = sorted(target.members + group.members), []
            target.short = target.short or short

    for group in list(groups.values()):
        name = name_of(group.name)
        if full := next(filter(None, (_defined(text, spans[at], ends) for at in group.members)), None):
            join(group, groups.setdefault(_identity(name_of(full)), Group(full, [], type=group.type)), group.name)
        elif name.is_acronym and name.key in by_initials:
            join(group, by_initials[name.key], group.name)
        elif _is_person(group) and name.key in by_part:
            join(group, by_part[name.key], "")
    for group in groups.values():
        if group.members and (spelt_out := _contracted(group, by_first_letter)):
            join(group, spelt_out, group.name)
    owners = {at: group for group in groups.values() for at in group.members}
    for at, (one, other) in enumerate(pairwise(spans)):
        if _are_synonyms(text, one, other):
            plain, rare = sorted((owners[at], owners[at + 1]), key=_rarity)
            if rare.members:
                join(rare, plain, rare.name)
    return sorted((group for group in groups.values() if group.members), key=lambda group: group.members[0])


def _spelling(text: str, span: Span) -> str:
    return " ".join(text[span.start : min(span.end, span.start + MAX_LENGTH)].split())


def _identity(name: Name) -> str:
    """Case tells short names apart: NO is not No."""
    return name.key.upper() if len(name.key) <= 2 and name.is_acronym else name.key


def _sole(pairs: Sequence[tuple[str, Group]]) -> dict[str, Group]:
    counts = Counter(key for key, _ in pairs)
    return {key: group for key, group in pairs if counts[key] == 1}


def _is_phrase(group: Group) -> bool:
    return len(name_of(group.name).words) > 1 and not name_of(group.name).is_acronym


def _contracted(short: Group, by_first_letter: Mapping[str, Sequence[Group]]) -> Group | None:
    """The one name of the same type that an undefined 'QTP' can be a contraction of: 'quetiapine'."""
    if short.type is None or len(short.name) < 3 or not (short.name.isalpha() and name_of(short.name).is_acronym):
        return None
    fitting = [
        group
        for group in by_first_letter.get(short.name[0].lower(), ())[:_MOST_RIVALS]
        if group.type == short.type
        and not group.short
        and not name_of(group.name).is_capitalised  # 'USA' is not 'Uppsala'
        and _abbreviated(short.name, group.name) == group.name
    ]
    return fitting[0] if len(fitting) == 1 else None


def _are_synonyms(text: str, one: Span, other: Span) -> bool:
    """'adrenaline (epinephrine)'. Between two proper names, brackets more often say where than what."""
    if one.type is None or one.type != other.type or other.start != one.end + 2:
        return False
    bracketed = text[one.end : other.start] == " (" and text[other.end : other.end + 1] == ")"
    return bracketed and not all(name_of(_spelling(text, span)).is_capitalised for span in (one, other))


def _rarity(group: Group) -> tuple[bool, bool, int]:
    """Of two synonyms, a formula, a code or a brand is less likely to be the usual name."""
    name = name_of(group.name)
    return name.is_acronym or any(map(str.isdigit, name.words)), name.is_capitalised, len(name.key)


def _is_person(group: Group) -> bool:
    return kind_of(group.type) == "person"


def _parts_of_person(group: Group) -> set[str]:
    words = name_of(group.name).words
    return {words[0], words[-1], "".join(words[1:])} if _is_person(group) and len(words) > 1 else set()


def _defined(text: str, span: Span, ends: dict[int, Span]) -> str | None:
    """The long form, where this mention is the short one in 'Norland Rail Authority (NRA)'."""
    short = text[span.start : span.end]
    if len(short) > 14 or short.count(" ") > 1 or not _LETTERS.search(short):
        return None
    opening = _OPENING.search(text, max(0, span.start - 3), span.start)
    if not opening or text[span.end : span.end + 1] not in (")", "]", ",", ";", ":", '"', "\u201d"):
        return None
    if before := ends.get(opening.start()):
        full = _spelling(text, before)
        # A marked long form needs less proof: 'acetaminophen (APAP)'.
        loosely = _CODE.fullmatch(short) or (name_of(short).is_acronym and _shares_letters(short, full))
        if len(full) > len(short) and ((loosely and before.type == span.type) or _abbreviated(short, full)):
            return full
    if not name_of(short).is_acronym:
        return None
    words = text[max(0, opening.start() - MAX_LENGTH) : opening.start()].split()
    found = _abbreviated(short, " ".join(words[-min(len(short) + 5, 2 * len(short)) :]))
    return found if found and len(found) > len(short) + 1 else None


def _shares_letters(short: str, full: str) -> bool:
    letters = {letter for letter in short.lower() if letter.isalpha()}
    return 3 * len(letters & set(full.lower())) >= 2 * len(letters)


def _abbreviated(short: str, phrase: str) -> str | None:
    """The end of `phrase` that holds the letters of `short` in order, the first at the start of a word.

    This is the rule of Schwartz and Hearst (2003).
    """
    letters = "".join(_LETTERS.findall(short.removesuffix("s"))).lower()
    at = len(phrase)
    for index, letter in reversed(list(enumerate(letters))):
        at -= 1
        while at >= 0 and (phrase[at].lower() != letter or (index == 0 and at > 0 and phrase[at - 1].isalnum())):
            at -= 1
        if at < 0:
            return None
    return phrase[phrase.rfind(" ", 0, at) + 1 :]
