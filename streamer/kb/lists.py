"""Inverted lists of one-byte vectors. A search reads about as many vectors whatever their number.

The centroids are integers too, so no rounding error can change which list a vector is in.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from streamer.vectors import Indices, Vectors, quantise

PROBED_VECTORS = 16_000
_SAMPLES_A_LIST = 30
_LEAST_MEMBERS = 5  # the centroid of fewer would keep a name's vector after `forget`
# Under this many query components FAISS reads all of a flat index once for each query, which takes seven times as
# long as BLAS for an ordinary batch. Its own default suits dozens of threads. Older releases count queries, from 20.
_BLAS_FROM = 1_600
# For 100 results or more FAISS would collect them in a reservoir, where ties at the cut depend on the other queries.
_RESERVOIR_FROM = 1 << 30
_SEARCHING = threading.RLock()  # two threads would each restore what the other had set


@contextmanager
def blas_search() -> Iterator[None]:
    """Let FAISS search small batches through BLAS, into heaps. The process's own settings are put back after."""
    with _SEARCHING:
        settings = faiss.cvar
        blas, reservoir = settings.distance_compute_blas_threshold, settings.distance_compute_min_k_reservoir
        settings.distance_compute_blas_threshold = min(blas, _BLAS_FROM)
        settings.distance_compute_min_k_reservoir = _RESERVOIR_FROM
        try:
            yield
        finally:
            settings.distance_compute_blas_threshold, settings.distance_compute_min_k_reservoir = blas, reservoir


def list_count(count: int) -> int:
    return int(4 * count**0.5)


def sample_places(count: int) -> Indices:
    """Choose which of `count` vectors to learn the centroids from."""
    return np.linspace(0, count - 1, min(count, _SAMPLES_A_LIST * list_count(count)), dtype=np.int64)


def learn_centroids(sample: Vectors, count: int) -> Vectors:
    """Learn from `sample` the centroids for an index of `count` vectors."""
    return learn_means(sample, list_count(count))


def learn_means(sample: Vectors, most: int) -> Vectors:
    """Learn up to `most` centroids by k-means."""
    means = faiss.Kmeans(sample.shape[1], most, niter=8, seed=0, spherical=True, min_points_per_centroid=1)
    points = sample.astype(np.float32)
    with threadpool_limits(1), blas_search():  # the centroids' last bits would depend on the thread count
        means.train(points)
        sizes = np.bincount(means.assign(points)[1], minlength=means.k)
    return quantise(np.asarray(means.centroids)[sizes >= min(_LEAST_MEMBERS, sizes.max())])


def empty_lists(centroids: Vectors, count: int) -> faiss.IndexIVF:
    """Make an empty index with these centroids, sized for `count` vectors."""
    lists, dimension = centroids.shape
    coarse = faiss.IndexFlatIP(dimension)
    coarse.add(centroids.astype(np.float32))
    bytewise = faiss.ScalarQuantizer.QT_8bit_direct_signed
    index = faiss.IndexIVFScalarQuantizer(coarse, dimension, lists, bytewise, faiss.METRIC_INNER_PRODUCT, False)
    index.is_trained = True
    size_probe(index, count, PROBED_VECTORS)
    return index


def size_probe(index: faiss.IndexIVF, count: int, compared: int) -> None:
    """Set how many lists a search reads, so that it compares about `compared` of the index's `count` vectors."""
    index.nprobe = min(index.nlist, max(1, index.nlist * compared // max(1, count)))
