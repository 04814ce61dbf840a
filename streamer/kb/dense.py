"""FAISS search over fixed vectors: exact while they are few, by inverted lists when they are many."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

import faiss
import numpy as np

from streamer.kb.flat import search_flat
from streamer.kb.lists import blas_search, empty_lists, learn_centroids, sample_places
from streamer.vectors import Indices, Vectors

logger = logging.getLogger(__name__)

EXACT_UP_TO = 120_000
_CHUNK = 65_536
_GPU_SCRATCH_BYTES = 256 << 20  # FAISS would take 1.5 GB for each index of each encoder


def write_dense_index(vectors: Vectors, path: Path) -> None:
    """Write an inverted-list index, unless exact search will do."""
    count = len(vectors)
    if count <= EXACT_UP_TO:
        return
    index = empty_lists(learn_centroids(vectors[sample_places(count)], count), count)
    faiss.write_index(_filled(index, vectors), str(path))


class DenseIndex:
    """A FAISS index over fixed vectors, searched by inner product.

    One on a GPU has a `fallback`, which makes the CPU's index. It goes over to that for good if the card fails it.
    """

    def __init__(self, index: faiss.Index, fallback: Callable[[], faiss.Index] | None = None) -> None:
        self._index = index
        self._fallback = fallback

    @classmethod
    def exact(cls, vectors: Vectors) -> "DenseIndex":
        return cls(_filled(faiss.IndexFlatIP(vectors.shape[1]), vectors))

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


def _on_cpu(vectors: Vectors, path: Path) -> faiss.Index:
    if path.exists():
        return faiss.read_index(str(path), faiss.IO_FLAG_MMAP | faiss.IO_FLAG_READ_ONLY)
    return _filled(faiss.IndexFlatIP(vectors.shape[1]), vectors)


def _on_gpu(vectors: Vectors) -> faiss.Index:
    resources, options = faiss.StandardGpuResources(), faiss.GpuClonerOptions()
    resources.setTempMemory(_GPU_SCRATCH_BYTES)
    options.useFloat16 = True  # it holds one-byte values exactly, in half the memory
    return _filled(faiss.index_cpu_to_gpu(resources, 0, faiss.IndexFlatIP(vectors.shape[1]), options), vectors)


def _filled(index: faiss.Index, vectors: Vectors) -> faiss.Index:
    for start in range(0, len(vectors), _CHUNK):
        index.add(vectors[start : start + _CHUNK].astype(np.float32))
    return index


def _warn_of_fallback(error: RuntimeError) -> None:
    logger.warning("FAISS failed on the GPU, so the KB is searched on the CPU: %s", str(error).strip()[-200:])
