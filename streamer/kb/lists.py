"""Inverted lists of one-byte vectors. A search reads about as many vectors whatever their number.

The centroids are whole numbers too, so which list a vector is in depends on nothing but the two.
"""

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from streamer.vectors import Indices, Vectors, quantise

PROBED_VECTORS = 16_000
_SAMPLES_A_LIST = 30
_LEAST_MEMBERS = 5  # the centroid of fewer would keep a name's vector after `forget`

# Under this many query components FAISS reads all of a flat index once for each query, which takes seven times as
# long as BLAS for an ordinary batch. Its own default suits dozens of threads. Older releases count queries, from 20.
faiss.cvar.distance_compute_blas_threshold = min(faiss.cvar.distance_compute_blas_threshold, 1_600)


def _list_count(count: int) -> int:
    return int(4 * count**0.5)


def sample_places(count: int) -> Indices:
    """Which of `count` vectors to learn the centroids from."""
    return np.linspace(0, count - 1, min(count, _SAMPLES_A_LIST * _list_count(count)), dtype=np.int64)


def learn_centroids(sample: Vectors, count: int) -> Vectors:
    """For an index of `count` vectors."""
    means = faiss.Kmeans(
        sample.shape[1], _list_count(count), niter=8, seed=0, spherical=True, min_points_per_centroid=1
    )
    points = sample.astype(np.float32)
    with threadpool_limits(1):  # the centroids' last bits would depend on the thread count
        means.train(points)
        sizes = np.bincount(means.assign(points)[1], minlength=means.k)
    return quantise(np.asarray(means.centroids)[sizes >= min(_LEAST_MEMBERS, sizes.max())])


def empty_lists(centroids: Vectors, count: int) -> faiss.IndexIVF:
    """Ready to take `count` vectors."""
    lists, dimension = centroids.shape
    coarse = faiss.IndexFlatIP(dimension)
    coarse.add(centroids.astype(np.float32))
    bytewise = faiss.ScalarQuantizer.QT_8bit_direct_signed
    index = faiss.IndexIVFScalarQuantizer(coarse, dimension, lists, bytewise, faiss.METRIC_INNER_PRODUCT, False)
    index.is_trained = True
    size_probe(index, count)
    return index


def size_probe(index: faiss.IndexIVF, count: int, effort: float = 1) -> None:
    index.nprobe = min(index.nlist, max(1, int(effort * index.nlist * PROBED_VECTORS) // max(1, count)))
