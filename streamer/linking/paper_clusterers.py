"""The three clusterers of Pozzi et al. (2022). Each takes chains and thresholds, and gives labels."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import DamerauLevenshtein
from rapidfuzz.process import cdist
from scipy.sparse.csgraph import connected_components

from streamer.linking.chains import Chain
from streamer.vectors import Floats, Indices, Vectors, cosines

_SURFACE_WEIGHT = 0.8


def greedy(similarities: Floats, threshold: float) -> list[int]:
    """Each mention in turn hands its label to all that are more similar to it than `threshold`."""
    labels = np.arange(len(similarities))
    for at, row in enumerate(similarities):
        labels[row > threshold] = labels[at]
    return [int(label) for label in labels]


def vector_similarities(chains: Sequence[Chain]) -> Floats:
    vectors = np.stack([chain.evidence.vector for chain in chains])
    return cosines(vectors, vectors)


def feature_similarities(chains: Sequence[Chain]) -> Floats:
    """Character skip-bigram indicators of the name, and TF-IDF of the context among these chains."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    names = TfidfVectorizer(analyzer=_skip_bigrams, binary=True, use_idf=False)
    contexts = TfidfVectorizer(analyzer=lambda text: text.casefold().split() or [""])
    surface = names.fit_transform([chain.evidence.name for chain in chains])
    context = contexts.fit_transform([chain.surroundings for chain in chains])
    blend = _SURFACE_WEIGHT * (surface @ surface.T) + (1 - _SURFACE_WEIGHT) * (context @ context.T)
    similarities: Floats = blend.toarray().astype(np.float32)
    return similarities


def three_step(chains: Sequence[Chain], thresholds: Sequence[float]) -> list[int]:
    """Group by spelling, split each group by meaning, then merge the parts whose medoids are near."""
    split_below, merge_above = thresholds
    names = [chain.evidence.name.casefold() for chain in chains]
    edits = cdist(names, names, scorer=DamerauLevenshtein.distance, score_cutoff=2, dtype=np.int8)
    long = np.array([len(name) > 3 for name in names])
    by_spelling = _components((edits == 0) | ((edits < 3) & np.outer(long, long)))
    similarities = vector_similarities(chains)
    parts = _components((by_spelling[:, None] == by_spelling) & (similarities >= split_below))
    vectors = np.stack([chain.evidence.vector for chain in chains])
    members = [np.flatnonzero(parts == part) for part in range(parts.max() + 1)]
    medoids = [own[medoid(vectors[own])] for own in members]
    return [int(label) for label in _components(similarities[np.ix_(medoids, medoids)] > merge_above)[parts]]


def medoid(vectors: Vectors) -> int:
    """The row with the greatest summed cosine to the rest."""
    wide = vectors.astype(np.int64)
    return int((wide @ wide.sum(axis=0)).argmax())


def _components(joined: NDArray[np.bool_]) -> Indices:
    labels: Indices = connected_components(joined, directed=False)[1]
    return labels


def _skip_bigrams(name: str) -> list[str]:
    padded = f" {name.casefold()} "
    return [padded[at] + padded[at + gap] for gap in (1, 2) for at in range(len(padded) - gap)]


CLUSTERERS: dict[str, Callable[[Sequence[Chain], Sequence[float]], list[int]]] = {
    "greedy-vectors": lambda chains, thresholds: greedy(vector_similarities(chains), thresholds[0]),
    "greedy-features": lambda chains, thresholds: greedy(feature_similarities(chains), thresholds[0]),
    "three-step": three_step,
}
