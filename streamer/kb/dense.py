"""FAISS search over fixed vectors: exact while they are few, by inverted lists when they are many."""

from pathlib import Path

import faiss
import numpy as np

from streamer.kb.lists import empty_lists, learn_centroids, sample_places
from streamer.vectors import Indices, Vectors

EXACT_UP_TO = 120_000
_CHUNK = 65_536


def write_dense_index(vectors: Vectors, path: Path) -> None:
    """Write an inverted-list index, unless exact search will do."""
    count = len(vectors)
    if count <= EXACT_UP_TO:
        return
    index = empty_lists(learn_centroids(vectors[sample_places(count)], count), count)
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
