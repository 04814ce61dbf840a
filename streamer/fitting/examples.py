"""Training examples for the two networks."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamer.fitting.labelled import Labelled, chains_of, with_aliases
from streamer.linking.cluster import likely_pairs
from streamer.linking.features.identity import identity_features
from streamer.linking.features.ranking import RANK, rank_features
from streamer.linking.linker import Doubles
from streamer.linking.overlay import Overlay
from streamer.text.names import kind_of
from streamer.vectors import Floats
from streamer.workspace.commands.linkers import LearntAlias

_FOLDS = 8
_HIDDEN = 1 / 6  # of the mentioned entities, in each fold's second stream
_EASY_KEPT = 0.1
_KB_PAIR_WEIGHT = 0.5


@dataclass(frozen=True)
class Examples:
    """Rows of features, each with its weight and the probability that it is right."""

    features: Floats
    right: Doubles
    weights: Doubles

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(
            *(np.concatenate([getattr(part, name) for part in parts]) for name in ("features", "right", "weights"))
        )

    def __len__(self) -> int:
        return len(self.right)

    def weighted(self, factor: float) -> "Examples":
        return Examples(self.features, self.right, self.weights * factor)


def rank_examples(labelled: Sequence[Labelled], overlay: Overlay) -> Examples:
    """Make an example of every candidate. Most plainly wrong ones are left out, and the rest of those weigh more."""
    analyses = overlay.extend([item.analysis for item in labelled])
    pairs = [
        (gold is not None, entity_id == gold)
        for item, analysis in zip(labelled, analyses, strict=True)
        for candidates, gold in zip(analysis.candidates, item.entities, strict=True)
        for entity_id in candidates.ids
    ]
    known, right = np.array(pairs, dtype=bool).reshape(-1, 2).T
    features, labels = rank_features(analyses)[known], right[known]
    lead, learnt, unexplained = (
        features[:, RANK.index(name)] for name in ("fit_lead", "learnt_count", "unexplained_by_all_names")
    )
    easy = ~labels & (lead < -0.15) & ~(learnt > 0) & (unexplained > 0)
    kept = ~easy | (np.random.default_rng(0).random(len(easy)) < _EASY_KEPT)
    return Examples(features[kept], labels[kept].astype(float), np.where(easy, 1 / _EASY_KEPT, 1)[kept])


def folds(labelled: Sequence[Labelled]) -> list[Sequence[Labelled]]:
    """Cut a stream into a few parts of about one size, in order."""
    size = max(1, math.ceil(len(labelled) / _FOLDS))
    return [labelled[start : start + size] for start in range(0, len(labelled), size)]


def stream_examples(labelled: Sequence[Labelled], overlay: Overlay, aliases: Sequence[LearntAlias]) -> Examples:
    """Make the ranker's examples as ingestion will meet them.

    Each fold of documents is linked with the spellings of the other folds alone, since later documents
    will not have taught their own. It is linked again with entities hidden, which shows what NIL looks like.
    """
    mentioned = sorted({entity_id for _, entity_id in chains_of(labelled)})
    draw = random.Random(0)
    parts = []
    for fold in folds(labelled):
        own = {item.document.id for item in fold}
        others = [alias for alias in aliases if alias.doc_id not in own]
        hidden = draw.sample(mentioned, int(len(mentioned) * _HIDDEN))
        parts.append(rank_examples(fold, with_aliases(overlay, others)))
        parts.append(rank_examples(fold, with_aliases(overlay, others, hidden)).weighted(0.5))
    return Examples.join(parts)


def identity_examples(labelled: Sequence[Labelled], overlay: Overlay) -> Examples:
    """Make an example of each pair of chains that the NEW-KB would compare if the KB knew none of their entities.

    Namesakes are left out: their names do agree, and it is for their profiles to tell them apart.
    """
    chains = chains_of(labelled)
    evidence = [chain.evidence for chain, _ in chains]
    in_kb = [overlay.find(entity_id) is not None for _, entity_id in chains]
    worded = [(chain.name.casefold(), kind_of(chain.type)) for chain in evidence]
    pairs = [
        (a, b)
        for a, b in (likely_pairs(evidence, all_near=True) if chains else [])
        if worded[a] != worded[b] or chains[a][1] == chains[b][1]
    ]
    return Examples(
        identity_features([(evidence[a], evidence[b]) for a, b in pairs], overlay.snapshot.lexicon),
        np.array([chains[a][1] == chains[b][1] for a, b in pairs], dtype=float),
        np.array([_KB_PAIR_WEIGHT if in_kb[a] or in_kb[b] else 1 for a, b in pairs], dtype=float),
    )
