"""FAISS search over fixed vectors: exact while they are few, by inverted lists when they are many."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from streamer.kb.flat import search_flat
from streamer.kb.grouping import GroupedCentroids
from streamer.kb.lists import blas_search, empty_lists, learn_centroids, sample_places
from streamer.vectors import Floats, Indices, Vectors

logger = logging.getLogger(__name__)

EXACT_UP_TO = 120_000
MANY = 1_000_000  # vectors; more are sorted into lists by groups, and no process searches a copy of its own
_CHUNK = 65_536
_GPU_SCRATCH_BYTES = 256 << 20  # FAISS would take 1.5 GB for each index of each encoder


def write_dense_index(vectors: Vectors, path: Path) -> None:
    """Write an inverted-list index, unless exact search will do."""
    count = len(vectors)
    if count <= EXACT_UP_TO:
        return
    if count <= MANY:
        index = _filled(empty_lists(learn_centroids(vectors[sample_places(count)], count), count), vectors)
    else:
        index = _filled_by_groups(vectors)
    faiss.write_index(index, str(path))


class DenseIndex:
    """A FAISS index over fixed vectors, searched by inner product.

    One on a GPU has a `fallback`, which makes the CPU's index. It goes over to that for good if the card fails it.
    """

    def __init__(
        self, index: "faiss.Index | _Scan", fallback: Callable[[], "faiss.Index | _Scan"] | None = None
    ) -> None:
        self._index = index
        self._fallback = fallback

    @classmethod
    def exact(cls, vectors: Vectors, rows: Indices | None = None) -> "DenseIndex":
        """Search all the vectors, or only `rows`, in which case the results are places among those."""
        return cls(_exact(vectors, np.arange(len(vectors)) if rows is None else rows))

    @classmethod
    def open(cls, vectors: Vectors, path: Path, *, gpu: bool) -> "DenseIndex":
        """Open the index at `path`, or search `vectors` exactly if there is none. On a GPU, search is always exact."""
        on_cpu = partial(_on_cpu, vectors, path)
        if gpu and hasattr(faiss, "StandardGpuResources"):
            try:
                return cls(_on_gpu(vectors), on_cpu)
            except RuntimeError as error:  # FAISS has no kind of its own for a lack of memory
                _warn_of_fallback(error)
        return cls(on_cpu())

    def search(self, queries: Vectors, count: int) -> list[Indices]:
        """Return at most `count` rows for each query, nearest first. Ties go to the lower row."""
        if not len(queries):
            return []
        try:
            search = partial(search_flat, self._index) if type(self._index) is faiss.IndexFlatIP else self._index.search
            with blas_search():
                scores, rows = search(queries.astype(np.float32), count)
        except RuntimeError as error:
            if self._fallback is None:
                raise
            _warn_of_fallback(error)
            self._index, self._fallback = self._fallback(), None
            return self.search(queries, count)
        ranked = np.take_along_axis(rows, np.lexsort((rows, -scores)), axis=1)
        return [found[found >= 0] for found in ranked]  # FAISS pads with -1


class _Scan:
    """Exact search that reads `rows` of memory-mapped vectors a chunk at a time, for each call anew."""

    def __init__(self, vectors: Vectors, rows: Indices) -> None:
        self._vectors = vectors
        self._rows = rows

    def search(self, queries: Floats, count: int) -> tuple[Floats, Indices]:
        best = faiss.ResultHeap(len(queries), count, keep_max=True)
        for start in range(0, len(self._rows), _CHUNK):
            chunk = self._vectors[self._rows[start : start + _CHUNK]].astype(np.float32)
            scores, places = faiss.knn(queries, chunk, min(count, len(chunk)), faiss.METRIC_INNER_PRODUCT)
            best.add_result(scores, places + start)
        best.finalize()
        return best.D, best.I


def _on_cpu(vectors: Vectors, path: Path) -> faiss.Index | _Scan:
    if path.exists():
        return faiss.read_index(str(path), faiss.IO_FLAG_MMAP | faiss.IO_FLAG_READ_ONLY)
    return _exact(vectors, np.arange(len(vectors)))


def _exact(vectors: Vectors, rows: Indices) -> faiss.Index | _Scan:
    return _Scan(vectors, rows) if len(rows) > MANY else _filled(faiss.IndexFlatIP(vectors.shape[1]), vectors[rows])


def _on_gpu(vectors: Vectors) -> faiss.Index:
    resources, options = faiss.StandardGpuResources(), faiss.GpuClonerOptions()
    resources.setTempMemory(_GPU_SCRATCH_BYTES)
    options.useFloat16 = True  # it holds one-byte values exactly, in half the memory
    return _filled(faiss.index_cpu_to_gpu(resources, 0, faiss.IndexFlatIP(vectors.shape[1]), options), vectors)


def _filled(index: faiss.Index, vectors: Vectors) -> faiss.Index:
    for start in range(0, len(vectors), _CHUNK):
        index.add(vectors[start : start + _CHUNK].astype(np.float32))
    return index


def _filled_by_groups(vectors: Vectors) -> faiss.Index:
    grouped, starts = GroupedCentroids.learn(vectors), range(0, len(vectors), _CHUNK)
    index = empty_lists(grouped.centroids, len(vectors))
    stored: Any = index.invlists
    lists = np.concatenate([grouped.assign(vectors[start : start + _CHUNK]) for start in starts])
    # Each list's room is reserved first, since growing would take half as much more.
    for number, size in enumerate(np.bincount(lists).tolist()):
        stored.resize(number, size)
        stored.resize(number, 0)
    for start in starts:
        add_preassigned(index, vectors[start : start + _CHUNK].astype(np.float32), lists[start : start + _CHUNK])
    return index


def _warn_of_fallback(error: RuntimeError) -> None:
    logger.warning("FAISS failed on the GPU, so the KB is searched on the CPU: %s", str(error).strip()[-200:])
