"""Searches a flat FAISS index with NumPy's matrix product.

FAISS's wheels bring an OpenBLAS that knows few CPUs since 2020, and on the others it is several times slower.
"""

import faiss
import numpy as np

from streamer.vectors import Floats, Indices

_QUERIES, _ROWS = 256, 1_024  # their scores stay within the processor's cache


def search_flat(index: faiss.IndexFlatIP, queries: Floats, count: int) -> tuple[Floats, Indices]:
    """Return what `index.search` does: the `count` highest inner products of each query, and their rows."""
    if not index.ntotal:
        return index.search(queries, count)
    stored = faiss.rev_swig_ptr(index.get_xb(), index.ntotal * index.d).reshape(-1, index.d)
    heaps = []
    for first in range(0, len(queries), _QUERIES):
        some = queries[first : first + _QUERIES]
        heaps.append(best := faiss.ResultHeap(len(some), count, keep_max=True))
        for start in range(0, len(stored), _ROWS):
            scores = some @ stored[start : start + _ROWS].T
            best.heaps.addn(scores.shape[1], faiss.swig_ptr(scores), start)
        best.finalize()
    return np.vstack([heap.D for heap in heaps]), np.vstack([heap.I for heap in heaps])
