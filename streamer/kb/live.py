"""A FAISS index that takes additions and removals, and answers the same however it was filled."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Any

import faiss
import numpy as np

from streamer.kb.flat import search_flat
from streamer.kb.lists import blas_search, empty_lists, sample_places, size_probe
from streamer.vectors import Floats, Indices, Vectors, unit

_CHUNK = 65_536
# This search is serial, and a name's twins lie in the nearest lists. So it reads a share of the vectors, up to a limit.
_READ_SHARE, _MOST_READ = 1 / 8, 4_000


class LiveIndex:
    """Maps vectors to the ids that own them. Equal vectors are stored once, so namesakes cannot fill the results.

    Search is exact, until `regroup` gives it the centroids of inverted lists.
    """

    def __init__(self, dimension: int) -> None:
        self._dimension = dimension
        self._index: Any = faiss.IndexIDMap(faiss.IndexFlatIP(dimension))
        # Tuples, since nearly all hold one item and a set takes four times the memory.
        self._owners: dict[int, tuple[str, ...]] = {}
        self._owned: dict[str, tuple[int, ...]] = {}

    def __len__(self) -> int:
        return len(self._owners)

    def put(self, vectors: Mapping[str, Iterable[Vectors]]) -> None:
        """Give each of these owners exactly these vectors; none removes it."""
        fresh, loosened = {}, set()
        for owner, own in vectors.items():
            now = {_slot(vector): vector for vector in own}
            before = self._owned.pop(owner, ())
            for slot in now.keys() - before:
                if slot not in self._owners:
                    fresh[slot] = now[slot]
                self._owners[slot] = (*self._owners.get(slot, ()), owner)
            for slot in before - now.keys():
                self._owners[slot] = tuple(other for other in self._owners[slot] if other != owner)
                loosened.add(slot)
            if now:
                self._owned[owner] = tuple(now)
        if fresh:
            with blas_search():  # for the nearest centroids
                self._index.add_with_ids(np.array(list(fresh.values()), dtype=np.float32), np.array(list(fresh)))
        if unused := [slot for slot in loosened if not self._owners[slot]]:
            self._index.remove_ids(np.array(unused))
            for slot in unused:
                del self._owners[slot]

    def sample(self) -> Vectors:
        """Return the vectors to learn centroids from. Which they are does not depend on the order of filling."""
        slots = np.sort(np.fromiter(self._owners, np.int64))
        return self._read(slots[sample_places(len(slots))].tolist()).astype(np.int8)

    def regroup(self, centroids: Vectors) -> None:
        """Move all vectors into inverted lists with these centroids."""
        lists, slots = empty_lists(centroids, len(self)), list(self._owners)
        lists.set_direct_map_type(faiss.DirectMap.Hashtable)  # type: ignore[attr-defined]  # or a removal would read every list
        for start in range(0, len(slots), _CHUNK):
            lists.add_with_ids(self._read(slots[start : start + _CHUNK]), np.array(slots[start : start + _CHUNK]))
        self._index = lists

    def search(self, queries: Vectors, count: int, floor: float = -2) -> list[dict[str, float]]:
        """Return the owners of each query's `count` nearest vectors with a cosine above `floor`, nearest first."""
        if not len(queries) or not self._owners:
            return [{} for _ in queries]
        scores, slots = self._nearest(queries.astype(np.float32), count + 1)
        scale = unit(self._dimension)
        results = []
        for row_scores, row_slots in zip(scores.tolist(), slots.tolist(), strict=True):
            # Drop all that tie with the last result: which of them FAISS returns depends on the order of filling.
            cut = max(floor * scale, row_scores[-1])
            hits = [
                (-score, owner)
                for score, slot in zip(row_scores, row_slots, strict=True)
                if slot >= 0 and score > cut
                for owner in heapq.nsmallest(count, self._owners[slot])
            ]
            found: dict[str, float] = {}
            for negated, owner in sorted(hits):
                found.setdefault(owner, -negated / scale)
            results.append(found)
        return results

    def _nearest(self, queries: Floats, count: int) -> tuple[Floats, Indices]:
        if isinstance(self._index, faiss.IndexIVF):
            size_probe(self._index, len(self), min(int(_READ_SHARE * len(self)), _MOST_READ))
            with blas_search():
                return self._index.search(queries, count)
        flat: Any = faiss.downcast_index(self._index.index)
        scores, rows = search_flat(flat, queries, count)
        return scores, np.where(rows < 0, -1, faiss.vector_to_array(self._index.id_map)[rows])

    def _read(self, slots: Sequence[int]) -> np.ndarray:
        if isinstance(self._index, faiss.IndexIVF):
            return np.asarray(self._index.reconstruct_batch(np.array(slots)))
        rows = {slot: row for row, slot in enumerate(faiss.vector_to_array(self._index.id_map).tolist())}
        return np.asarray(self._index.index.reconstruct_batch(np.array([rows[slot] for slot in slots])))


def _slot(vector: Vectors) -> int:
    """A vector's id in FAISS: 63 bits of its hash."""
    return int.from_bytes(blake2b(vector.tobytes(), digest_size=8).digest()) >> 1
