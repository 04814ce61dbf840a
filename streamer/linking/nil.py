"""The NIL stage: is a chain a known entity, a new one, or no entity at all?"""

from collections.abc import Sequence

import numpy as np

from streamer.linking.chains import CandidateBatch, Chain, Decision, Ranking, Scored
from streamer.linking.linker import Doubles, LinkerContext, log_odds
from streamer.linking.paper.linker import predict_by_logistic
from streamer.linking.unknown import apply_unknown


def predict_nil(batch: CandidateBatch, rankings: Sequence[Ranking], context: LinkerContext) -> list[Decision]:
    """Decide each chain. The best background candidate wins if it passes its threshold; next, the best new one."""
    return [apply_unknown(decision, context.settings.unknown) for decision in _predict(batch, rankings, context)]


def _predict(batch: CandidateBatch, rankings: Sequence[Ranking], context: LinkerContext) -> list[Decision]:
    if context.settings.decision == "logistic":
        return predict_by_logistic(rankings, context)
    linker = context.linker
    in_kb = linker.kb_confidence(kb_confidence_features(rankings)).tolist()
    outside = linker.new_confidence(new_confidence_features(rankings, linker.same_threshold)).tolist()
    return [_decide(*parts, context) for parts in zip(batch.chains, rankings, in_kb, outside, strict=True)]


def _decide(chain: Chain, ranking: Ranking, in_kb: float, outside: float, context: LinkerContext) -> Decision:
    # The calibration takes the span as right, so the tagger's doubt is multiplied in.
    named = max(span.score for span in chain.spans)
    if _top(ranking.kb) >= context.linker.link_threshold:
        return Decision("kb", ranking.kb[0][0], round(in_kb * named, 4), ranking)
    if _top(ranking.new) >= context.linker.same_threshold:
        return Decision("new", ranking.new[0][0], round(outside * named, 4), ranking)
    if named < context.settings.min_tagger_score:
        return Decision("none", None, round(1 - named, 4), ranking)
    return Decision("nil", None, round(outside * named, 4), ranking)


def kb_confidence_features(rankings: Sequence[Ranking]) -> Doubles:
    best = log_odds(np.array([(_top(ranking.kb), _top(ranking.kb[1:])) for ranking in rankings]).reshape(-1, 2))
    return np.column_stack([best, _crowds(rankings), _name_cosines(rankings)])


def new_confidence_features(rankings: Sequence[Ranking], same_threshold: float) -> Doubles:
    probabilities = np.array([(_top(ranking.kb), _top(ranking.new)) for ranking in rankings]).reshape(-1, 2)
    background, twin = log_odds(np.maximum(probabilities, 0.005)).T
    joined = probabilities[:, 1] >= same_threshold
    crowds = _crowds(rankings)
    by_twin = [twin * joined, twin * ~joined, crowds * joined, crowds * ~joined]
    return np.column_stack([background, joined, *by_twin, _name_cosines(rankings)])


def _crowds(rankings: Sequence[Ranking]) -> Doubles:
    return np.log(np.maximum([ranking.namesakes for ranking in rankings], 1))


def _name_cosines(rankings: Sequence[Ranking]) -> Doubles:
    """Give how near the name of each best background candidate is."""
    return np.array([ranking.signals.get("name_cosine", 0) for ranking in rankings], dtype=np.float64)


def _top(ranked: Sequence[Scored]) -> float:
    return ranked[0][1] if ranked else 0.0
