"""Chooses the default linker's two thresholds on dev."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamer.fitting.labelled import Labelled
from streamer.linking.chains import Offer
from streamer.linking.cluster import group_chains
from streamer.linking.link import link
from streamer.linking.linker import Doubles, Rules
from streamer.linking.overlay import Overlay
from streamer.records import NEW_PREFIX, is_new
from streamer.scoring.strict import strictly_right

LINK_GRID = np.arange(2, 26) / 40
LINK_START = 0.3
SAME_GRID = np.arange(3, 8) / 10
# A known entity taken for a new one leaves a duplicate that goes on attracting mentions.
_DUPLICATE_COST = 0.5
# What a move from the starting threshold has to gain, in mentions for each 0.1 squared: a small dev set is noisy.
_INERTIA = 6


class Trial:
    """Dev as one batch, ranked once, so that a threshold is quick to try."""

    def __init__(self, dev: Sequence[Labelled], overlay: Overlay, rules: Rules) -> None:
        analyses = overlay.extend([each.analysis for each in dev])
        self._rules = rules
        self._chains = [chain for analysis in analyses for chain in analysis.chains]
        rankings = link(Offer(analyses, [()] * len(self._chains), {}), rules)
        self._best = [ranking.kb[0] if ranking.kb else ("", 0.0) for ranking in rankings]
        self._gold = [own for each in dev for own in each.gold]
        self._kb = {entity_id for own in self._gold for entity_id in own if overlay.find(entity_id)}

    def by_link_threshold(self, duplicate_cost: float = _DUPLICATE_COST) -> Doubles:
        """The worth, in mentions, of each of LINK_GRID."""
        clusters = self._clusters(LINK_GRID[-1], self._rules.linker.same_threshold)
        return np.array([self._worth(threshold, clusters, duplicate_cost) for threshold in LINK_GRID])

    def by_same_threshold(self, link_threshold: float) -> Doubles:
        return np.array([self._worth(link_threshold, self._clusters(link_threshold, each), 0) for each in SAME_GRID])

    def _clusters(self, link_threshold: float, same_threshold: float) -> dict[int, int]:
        nil = [at for at, (_, chance) in enumerate(self._best) if chance < link_threshold]
        rules = replace(self._rules, linker=self._rules.linker.model_copy(update={"same_threshold": same_threshold}))
        return dict(zip(nil, group_chains([self._chains[at] for at in nil], rules), strict=True))

    def _worth(self, link_threshold: float, clusters: dict[int, int], duplicate_cost: float) -> float:
        gold: list[str] = []
        predicted: list[str] = []
        for at, ((entity_id, chance), own) in enumerate(zip(self._best, self._gold, strict=True)):
            gold += own
            predicted += [entity_id if chance >= link_threshold else f"{NEW_PREFIX}{clusters[at]}"] * len(own)
        duplicated = sum(g in self._kb and is_new(p) for g, p in zip(gold, predicted, strict=True))
        return sum(strictly_right(gold, predicted, self._kb)) - duplicate_cost * duplicated


def choose(grid: Doubles, worth: Doubles, start: float) -> float:
    """The best of `grid` once the curve is smoothed, leaning towards `start`."""
    smooth = np.convolve(np.pad(worth, 2, mode="edge"), np.array([1, 2, 3, 2, 1]) / 9, mode="valid")
    return float(grid[np.argmax(smooth - _INERTIA * ((grid - start) / 0.1) ** 2)])
