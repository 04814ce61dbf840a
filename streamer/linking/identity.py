"""Scores whether the names of chains that are outside the KB can stand for one entity."""

from collections.abc import Iterable, Sequence

import numpy as np
from rapidfuzz import fuzz

from streamer.linking.evidence import Evidence, Exemplars
from streamer.linking.features.agreement import AGREEMENT, agreement
from streamer.linking.features.identity import IDENTITY, identity_features
from streamer.linking.linker import Doubles, LinkerContext
from streamer.text.names import name_of
from streamer.vectors import cosines

NEAR = 0.45  # names with a lower cosine are compared only if they share a key
_NEAR_NAME, _NEAR_NOUN = 0.75, 0.6  # and short ones with a lower one than these, only if spelt alike
_SHORT = 24  # letters
_SPELT_ALIKE = 80  # percent of the shorter name
NEIGHBOURS = 8
_RELATIVES = [AGREEMENT.names.index(name) for name in ("given_names_differ", "genders_differ", "generations_differ")]


def is_worth_comparing(chain: Evidence, keys: Iterable[str], cosine: float) -> bool:
    """Tell whether a chain may name the same as a neighbour whose names have these keys, and this nearest cosine.

    Most neighbours of a short proper name merely have its shape, as two firms in one trade do.
    """
    own = chain.key.name
    if cosine >= (_NEAR_NAME if chain.is_proper else _NEAR_NOUN) or len(own) > _SHORT:
        return True
    return any(fuzz.partial_ratio(own, key, score_cutoff=_SPELT_ALIKE) for key in keys)


def same_probabilities(pairs: Sequence[tuple[Evidence, Evidence]], context: LinkerContext) -> Doubles:
    """Give, for each pair of chains, the probability that their names stand for one entity."""
    return context.linker.same(identity_features(pairs, context.lexicon), IDENTITY)


def affinities(pairs: Sequence[tuple[Exemplars, Exemplars]], context: LinkerContext) -> list[float]:
    """Give, for each pair of entities, the mean probability that their exemplars name one thing.

    Where they share a name, the chains with that name alone decide: an entity with many spellings must not be a worse
    match for one of them. But the names of two relatives decide before that, so that no bare surname can tie them.
    """
    compared = []
    for one, other in pairs:
        crossed = [(a, b) for a in one for b in other]
        if len(crossed) == 1:
            compared.append(crossed)
            continue
        sharing = [(a, b) for a, b in crossed if _share_a_name(a, b)]
        in_full = [(a, b) for a, b in sharing if len(name_of(a.name).words) > 1]
        compared.append(in_full or [(a, b) for a, b in crossed if are_relatives(a, b)] or sharing or crossed)
    probabilities = iter(same_probabilities([pair for own in compared for pair in own], context).tolist())
    return [round(sum(next(probabilities) for _ in own) / len(own), 5) for own in compared]


def are_relatives(one: Evidence, other: Evidence) -> bool:
    """Tell whether two chains have the names of different people of one family."""
    if set(name_of(one.name).words).isdisjoint(name_of(other.name).words):
        return False
    return bool(agreement(one.name, other.name)[_RELATIVES].any())


def has_name(exemplars: Exemplars, chain: Evidence) -> bool:
    return any(exemplar.key.name == chain.key.name for exemplar in exemplars)


def closest(exemplars: Exemplars, chain: Evidence) -> Evidence:
    """Return the exemplar whose name is nearest to the chain's."""
    if len(exemplars) == 1:
        return exemplars[0]
    return exemplars[int(cosines(np.stack([exemplar.vector for exemplar in exemplars]), chain.vector).argmax())]


def _share_a_name(one: Evidence, other: Evidence) -> bool:
    return any(key and key in other.key for key in one.key)
