"""The NIL stage: is a chain a known entity, a new one, or no entity at all?"""

from collections.abc import Sequence

import numpy as np

from streamer.linking.chains import Chain, Decision, Offer, Ranking, Scored
from streamer.linking.linker import Doubles, Rules, log_odds
from streamer.linking.paper import predict_by_logistic


def predict_nil(offer: Offer, rankings: Sequence[Ranking], rules: Rules) -> list[Decision]:
    if rules.settings.decision == "logistic":
        return predict_by_logistic(rankings, rules)
    linker = rules.linker
    in_kb = linker.kb_confidence(kb_confidence_features(rankings)).tolist()
    outside = linker.new_confidence(new_confidence_features(rankings, linker.same_threshold)).tolist()
    return [_decide(*each, rules) for each in zip(offer.chains, rankings, in_kb, outside, strict=True)]


def _decide(chain: Chain, ranking: Ranking, in_kb: float, outside: float, rules: Rules) -> Decision:
    # The calibration takes the span as right, so the tagger's doubt is multiplied in.
    named = max(span.score for span in chain.spans)
    if _top(ranking.kb) >= rules.linker.link_threshold:
        return Decision("kb", ranking.kb[0][0], round(in_kb * named, 4), ranking)
    if _top(ranking.new) >= rules.linker.same_threshold:
        return Decision("new", ranking.new[0][0], round(outside * named, 4), ranking)
    if named < rules.settings.min_tagger_score:
        return Decision("none", None, round(1 - named, 4), ranking)
    return Decision("nil", None, round(outside * named, 4), ranking)


def kb_confidence_features(rankings: Sequence[Ranking]) -> Doubles:
    return log_odds(np.array([(_top(each.kb), _top(each.kb[1:])) for each in rankings]).reshape(-1, 2))


def new_confidence_features(rankings: Sequence[Ranking], same_threshold: float) -> Doubles:
    chances = np.array([(_top(each.kb), _top(each.new)) for each in rankings]).reshape(-1, 2)
    background, twin = log_odds(np.maximum(chances, 0.005)).T
    joined = chances[:, 1] >= same_threshold
    return np.column_stack([background, joined, twin * joined, twin * ~joined])


def _top(ranked: Sequence[Scored]) -> float:
    return ranked[0][1] if ranked else 0.0
