"""The link stage: scores each chain's candidates from both KBs."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from streamer.linking.ceilings import ceilings
from streamer.linking.chains import Offer, Profile, Ranking, Scored
from streamer.linking.identity import affinities
from streamer.linking.linker import Rules
from streamer.linking.paper import rank_by_cosine
from streamer.linking.ranking import RANK, rank_features
from streamer.vectors import Floats

KEPT = 10  # candidates from each KB that a decision keeps
_SIGNALS = {
    name: RANK.index(name)
    for name in ("same_key", "name_cosine", "context_cosine", "definition_cosine", "learnt_count")
}


def link(offer: Offer, rules: Rules) -> list[Ranking]:
    """A background candidate's score is the chance that it is right.

    A NEW-KB candidate's is that chance given that the chain is in no background entity. So the two make
    one distribution, in which a duplicate, however alike, cannot take what belongs to the real entity.
    """
    if rules.settings.decision == "logistic":
        return rank_by_cosine(offer, rules.settings)
    features = rank_features(offer.analyses)
    ids = [candidates.ids for analysis in offer.analyses for candidates in analysis.candidates]
    types = [chain.evidence.type for chain, own in zip(offer.chains, ids, strict=True) for _ in own]
    chances = iter(np.minimum(rules.linker.rank(features, RANK), ceilings(features, types)).tolist())
    tables = np.split(features, np.cumsum([len(own) for own in ids], dtype=int))[:-1]
    background = [_best((entity_id, next(chances)) for entity_id in own) for own in ids]
    doubtful = [not ranked or ranked[0][1] < rules.linker.link_threshold for ranked in background]
    neighbours = [near if wanted else () for near, wanted in zip(offer.neighbours, doubtful, strict=True)]
    alone = [Profile((chain.evidence,)) for chain in offer.chains]
    pairs = [(chain, offer.profiles[each]) for chain, near in zip(alone, neighbours, strict=True) for each in near]
    same = iter(affinities(pairs, rules))
    return [
        Ranking(ranked, _best((each, next(same)) for each in near), _signals(table, own, ranked))
        for ranked, near, table, own in zip(background, neighbours, tables, ids, strict=True)
    ]


def _best(scored: Iterable[Scored]) -> list[Scored]:
    return sorted(scored, key=lambda each: (-each[1], each[0]))[:KEPT]


def _signals(table: Floats, ids: Sequence[str], ranked: Sequence[Scored]) -> dict[str, float]:
    if not ranked:
        return {}
    row = table[ids.index(ranked[0][0])].tolist()
    return {name: round(row[at], 2) for name, at in _SIGNALS.items() if not math.isnan(row[at])}
