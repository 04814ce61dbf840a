"""An exact FAISS index that takes additions and removals, and answers the same however it was filled."""

import heapq
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

import faiss
import numpy as np

from streamer.vectors import Vectors, unit

Owner = TypeVar("Owner", str, int)


class LiveIndex(Generic[Owner]):
    """Each owner has some vectors. Equal vectors are stored once, so namesakes cannot crowd out the rest."""

    def __init__(self, dimension: int) -> None:
        self._dimension = dimension
        self._index = faiss.IndexIDMap(faiss.IndexFlatIP(dimension))
        self._slots: dict[bytes, int] = {}
        self._owners: dict[int, set[Owner]] = {}
        self._owned: dict[Owner, set[bytes]] = {}
        self._next_slot = 0

    def put(self, vectors: Mapping[Owner, Iterable[Vectors]]) -> None:
        """Give each of these owners exactly these vectors; none removes it."""
        first = self._next_slot
        fresh, loosened = [], set()
        for owner, own in vectors.items():
            now = {vector.tobytes() for vector in own}
            before = self._owned.pop(owner, set())
            for raw in now - before:
                if raw not in self._slots:
                    self._slots[raw], self._owners[self._next_slot] = self._next_slot, set()
                    self._next_slot += 1
                    fresh.append(raw)
                self._owners[self._slots[raw]].add(owner)
            for raw in before - now:
                self._owners[self._slots[raw]].remove(owner)
                loosened.add(raw)
            if now:
                self._owned[owner] = now
        if fresh:
            rows = np.frombuffer(b"".join(fresh), dtype=np.int8).reshape(-1, self._dimension)
            self._index.add_with_ids(rows.astype(np.float32), np.arange(first, self._next_slot))
        if unused := [self._slots.pop(raw) for raw in loosened if not self._owners[self._slots[raw]]]:
            self._index.remove_ids(faiss.IDSelectorBatch(np.array(unused)))
            for slot in unused:
                del self._owners[slot]

    def search(self, queries: Vectors, count: int, floor: float = -2) -> list[dict[Owner, float]]:
        """For each query, the owners of its `count` nearest vectors with a cosine above `floor`, nearest first."""
        if not len(queries) or not self._owners:
            return [{} for _ in queries]
        scores, slots = self._index.search(queries.astype(np.float32), count + 1)
        scale = unit(self._dimension)
        results = []
        for row_scores, row_slots in zip(scores.tolist(), slots.tolist(), strict=True):
            # Which of several equals made the cut depends on the order of filling, so none of them does.
            cut = max(floor * scale, row_scores[-1])
            hits = [
                (-score, owner)
                for score, slot in zip(row_scores, row_slots, strict=True)
                if slot >= 0 and score > cut
                for owner in heapq.nsmallest(count, self._owners[slot])
            ]
            found: dict[Owner, float] = {}
            for negated, owner in sorted(hits):
                found.setdefault(owner, -negated / scale)
            results.append(found)
        return results
