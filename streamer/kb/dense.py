"""FAISS search over fixed vectors: exact while they are few, by inverted lists when they are many."""

from pathlib import Path

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from streamer.vectors import Indices, Vectors, quantise

EXACT_UP_TO = 120_000
_PROBED_VECTORS = 40_000  # about how many an inverted-list search looks at
_CHUNK = 65_536


def write_dense_index(vectors: Vectors, path: Path) -> None:
    """Write an inverted-list index, unless exact search will do."""
    count, dimension = vectors.shape
    if count <= EXACT_UP_TO:
        return
    lists = int(2 * count**0.5)
    sample = vectors[np.linspace(0, count - 1, min(count, 40 * lists), dtype=np.int64)].astype(np.float32)
    means = faiss.Kmeans(dimension, lists, niter=8, seed=0, spherical=True, min_points_per_centroid=1)
    with threadpool_limits(1):  # the centroids' last bits would depend on the thread count
        means.train(sample)
    coarse = faiss.IndexFlatIP(dimension)
    coarse.add(quantise(np.asarray(means.centroids)).astype(np.float32))
    index = faiss.IndexIVFScalarQuantizer(
        coarse,
        dimension,
        lists,
        faiss.ScalarQuantizer.QT_8bit_direct_signed,
        faiss.METRIC_INNER_PRODUCT,
        False,
    )
    index.is_trained = True
    index.nprobe = max(1, lists * _PROBED_VECTORS // count)
    for start in range(0, count, _CHUNK):
        index.add(vectors[start : start + _CHUNK].astype(np.float32))
    faiss.write_index(index, str(path))


class DenseIndex:
    def __init__(self, index: faiss.Index) -> None:
        self._index = index

    @classmethod
    def exact(cls, vectors: Vectors, *, gpu: bool = False) -> "DenseIndex":
        index: faiss.Index = faiss.IndexFlatIP(vectors.shape[1])
        if gpu:
            index = faiss.index_cpu_to_gpu(faiss.StandardGpuResources(), 0, index)
        for start in range(0, len(vectors), _CHUNK):
            index.add(vectors[start : start + _CHUNK].astype(np.float32))
        return cls(index)

    @classmethod
    def open(cls, vectors: Vectors, path: Path, *, gpu: bool) -> "DenseIndex":
        """`gpu` asks for exact search on the card, which needs faiss-gpu."""
        gpu = gpu and hasattr(faiss, "StandardGpuResources")
        if gpu or not path.exists():
            return cls.exact(vectors, gpu=gpu)
        return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP | faiss.IO_FLAG_READ_ONLY))

    def search(self, queries: Vectors, count: int) -> list[Indices]:
        """For each query at most `count` rows, nearest first and lowest first among equals."""
        if not len(queries):
            return []
        scores, rows = self._index.search(queries.astype(np.float32), count)
        ranked = np.take_along_axis(rows, np.lexsort((rows, -scores)), axis=1)
        return [found[found >= 0] for found in ranked]  # FAISS pads with -1
