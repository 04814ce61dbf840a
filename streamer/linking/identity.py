"""Judges whether chains that are outside the KB name one entity."""

from collections.abc import Sequence

import numpy as np

from streamer.kb.lexicon import Lexicon
from streamer.linking.chains import Evidence, Profile
from streamer.linking.likeness import LIKENESS, likeness
from streamer.linking.linker import Doubles, Rules
from streamer.names import name_of
from streamer.vectors import Floats, paired_cosines

IDENTITY = (
    *LIKENESS,
    "same_document",
    "same_type",
    "short_is_name",
    "same_short",
    "words",
    "letters",
    "longer_words",
    "acronym",
    "capitalised",
    "rarest_shared",
    "name_cosine",
    "context_cosine",
)
NEAR = 0.45  # names with a lower cosine are compared only if they share a key
NEIGHBOURS = 8


def same_chances(pairs: Sequence[tuple[Evidence, Evidence]], rules: Rules) -> Doubles:
    return rules.linker.same(identity_features(pairs, rules.lexicon), IDENTITY)


def affinities(pairs: Sequence[tuple[Profile, Profile]], rules: Rules) -> list[float]:
    """For each pair of entities, the mean chance that their exemplars name one thing.

    Where they share a name, the chains with that name alone decide: an entity with many
    spellings must not be a worse match for one of them.
    """
    compared = []
    for one, other in pairs:
        crossed = [(a, b) for a in one.exemplars for b in other.exemplars]
        compared.append([(a, b) for a, b in crossed if _share_a_name(a, b)] or crossed)
    chances = iter(same_chances([pair for own in compared for pair in own], rules).tolist())
    return [round(sum(next(chances) for _ in own) / len(own), 5) for own in compared]


def identity_features(pairs: Sequence[tuple[Evidence, Evidence]], lexicon: Lexicon) -> Floats:
    """(pairs, IDENTITY), the same for either order of a pair."""
    features = np.empty((len(pairs), len(IDENTITY)), dtype=np.float32)
    if pairs:
        features[:, :-2] = [_by_name(pair, lexicon) for pair in pairs]
        features[:, -2] = paired_cosines(*(np.stack([pair[side].vector for pair in pairs]) for side in (0, 1)))
        features[:, -1] = paired_cosines(*(np.stack([pair[side].context for pair in pairs]) for side in (0, 1)))
        features[features[:, IDENTITY.index("same_document")] == 1, -1] = np.nan
    return features


def keys_of(chain: Evidence) -> list[str]:
    """Chains that share one of these are always compared."""
    name = name_of(chain.name)
    initials = name.initials if len(name.words) > 2 else ""
    return list(dict.fromkeys(filter(None, (name.key, name_of(chain.short).key, initials))))


def _share_a_name(one: Evidence, other: Evidence) -> bool:
    return not set(one.key.split("=")).isdisjoint(other.key.split("="))


def _brevity(chain: Evidence) -> tuple[int, str, str]:
    return len(chain.name), chain.name, chain.short


def _by_name(pair: tuple[Evidence, Evidence], lexicon: Lexicon) -> tuple[float, ...]:
    brief, full = sorted(pair, key=_brevity)
    name, other = name_of(brief.name), name_of(full.name)
    short, other_short = name_of(brief.short).key, name_of(full.short).key
    return (
        *likeness(name, other, lexicon),
        brief.doc_id == full.doc_id,
        brief.type == full.type if brief.type and full.type else np.nan,
        name.key == other_short or other.key == short,
        short == other_short if short and other_short else np.nan,
        len(name.words),
        len(name.key),
        len(other.words),
        name.is_acronym,
        name.is_capitalised + other.is_capitalised,
        max((lexicon.rarity(word) for word in name.words if word in other.words), default=0),
    )
