"""Fits the paper's NIL predictor on train, and its clusterers' thresholds on dev."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from streamer.errors import InputError
from streamer.fitting.labelled import Labelled, chains_of
from streamer.fitting.training import train_logistic
from streamer.linking.chains import Offer
from streamer.linking.linker import Logistic
from streamer.linking.overlay import Overlay
from streamer.linking.paper import nil_features, rank_by_cosine
from streamer.linking.paper_clusterers import feature_similarities, greedy, three_step, vector_similarities
from streamer.scoring.strict import strictly_right
from streamer.settings import Settings

_MOST_CHAINS = 2_000  # the paper's clusterers compare all with all
_SIMILARITIES = {"greedy-vectors": vector_similarities, "greedy-features": feature_similarities}


def fit_nil_predictor(train: Sequence[Labelled], overlay: Overlay, settings: Settings) -> Logistic:
    """It learns whether the top candidate is right, so a wrong link counts as NIL."""
    analyses = overlay.extend([each.analysis for each in train])
    gold = [entity_id for each in train for entity_id in each.entities]
    rankings = rank_by_cosine(Offer(analyses, [()] * len(gold), {}), settings.candidates)
    known = [(ranking, entity_id) for ranking, entity_id in zip(rankings, gold, strict=True) if entity_id]
    right = np.array([bool(ranking.kb) and ranking.kb[0][0] == entity_id for ranking, entity_id in known])
    if right.all() or not right.any():
        raise InputError(
            "the paper's NIL predictor needs training mentions of both kinds, but the top candidate is "
            f"{'right' if right.any() else 'wrong'} for all of them; `streamer benchmark build` hides entities"
        )
    features = nil_features([ranking for ranking, _ in known], settings.nil_features)
    return train_logistic(features, right, np.ones(len(right)))


def fit_clusterer(name: str, dev: Sequence[Labelled], overlay: Overlay) -> list[float]:
    """On dev's mentions of new entities, or on all of them where those are too few."""
    everything = chains_of(dev)
    outside = [(chain, entity_id) for chain, entity_id in everything if not overlay.find(entity_id)]
    sample = (outside if len(outside) >= 20 else everything)[:_MOST_CHAINS]
    chains, gold = [chain for chain, _ in sample], [entity_id for _, entity_id in sample]
    if name in _SIMILARITIES:
        # As in the paper: so that there are about as many clusters as entities.
        similarities = _SIMILARITIES[name](chains)
        grid = (np.arange(99, 19, -1) / 100).tolist()
        return [min(grid, key=lambda each: abs(len(set(greedy(similarities, each))) - len(set(gold))))]

    def worth(thresholds: tuple[float, float]) -> int:
        return sum(strictly_right(gold, [f"new:{label}" for label in three_step(chains, thresholds)], ()))

    return list(max(product((0.9, 0.8, 0.6, 0.4), (0.97, 0.93, 0.9, 0.85, 0.8, 0.75, 0.7)), key=worth))
