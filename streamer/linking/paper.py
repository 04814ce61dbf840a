"""Linking and NIL prediction as in Pozzi et al. (2022): one list by cosine, and a logistic on its scores."""

import statistics
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from streamer.linking.chains import Decision, Offer, Ranking, Scored
from streamer.linking.linker import Doubles, Rules
from streamer.linking.matching import MATCH
from streamer.names import words_of
from streamer.records import is_new
from streamer.settings import Settings
from streamer.vectors import cosines

_NOTHING = dict.fromkeys(("max", "secondiff", "mean", "median", "stdev", "levenshtein", "jaccard"), 0.0)


def rank_by_cosine(offer: Offer, settings: Settings) -> list[Ranking]:
    """The best candidates of both KBs together. The signals are every feature of the paper's ablation."""
    lists = [candidates for analysis in offer.analyses for candidates in analysis.candidates]
    rankings, cosine = [], MATCH.index("entity_cosine" if settings.descriptions else "title_cosine")
    for chain, candidates, near in zip(offer.chains, lists, offer.neighbours, strict=True):
        scored = list(zip(candidates.ids, candidates.features[:, cosine].tolist(), candidates.titles, strict=True))
        for entity_id in near:
            exemplars = offer.profiles[entity_id].exemplars
            nearest = cosines(np.stack([each.vector for each in exemplars]), chain.evidence.vector).max()
            scored.append((entity_id, float(nearest), exemplars[0].name))
        best = sorted(scored, key=lambda each: (-each[1], each[0]))[: settings.candidates]
        ranked = [(entity_id, round(score, 5)) for entity_id, score, _ in best]
        rankings.append(
            Ranking(
                [each for each in ranked if not is_new(each[0])],
                [each for each in ranked if is_new(each[0])],
                _signals([score for _, score in ranked], chain.evidence.name, best[0][2]) if best else _NOTHING,
            )
        )
    return rankings


def nil_features(rankings: Sequence[Ranking], names: Sequence[str]) -> Doubles:
    return np.array([[ranking.signals[name] for name in names] for ranking in rankings]).reshape(-1, len(names))


def best_of_both(ranking: Ranking) -> Scored | None:
    return max([*ranking.kb[:1], *ranking.new[:1]], key=lambda each: each[1], default=None)


def predict_by_logistic(rankings: Sequence[Ranking], rules: Rules) -> list[Decision]:
    """Link to the top candidate if it is more likely right than wrong."""
    names = rules.settings.nil_features
    chances = rules.linker.nil[",".join(names)](nil_features(rankings, names)).tolist()
    decisions = []
    for ranking, chance in zip(rankings, chances, strict=True):
        if (best := best_of_both(ranking)) and chance >= 0.5:
            decisions.append(Decision("new" if is_new(best[0]) else "kb", best[0], chance, ranking))
        else:
            decisions.append(Decision("nil", None, round(1 - chance, 5), ranking))
    return decisions


def _signals(scores: Sequence[float], name: str, title: str) -> dict[str, float]:
    words, others = set(words_of(name)), set(words_of(title))
    values = (
        scores[0],
        scores[0] - (scores[1] if len(scores) > 1 else 0),  # a missing rival counts as unrelated
        statistics.fmean(scores),
        statistics.median(scores),
        float(np.std(scores)),
        Levenshtein.normalized_similarity(name.casefold(), title.casefold()),
        len(words & others) / max(1, len(words | others)),
    )
    return {feature: round(value, 5) for feature, value in zip(_NOTHING, values, strict=True)}
