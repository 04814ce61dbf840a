"""Sorts millions of vectors into inverted lists, by way of groups of lists.

Comparing each of six million vectors with each of ten thousand centroids would take 25 times as long. A vector is
compared with the groups' centroids, and then with those of the lists in its nearest groups. All are whole numbers, so
the result does not depend on rounding.
"""

from dataclasses import dataclass

import numpy as np

from streamer.kb.lists import learn_means, list_count, sample_places
from streamer.vectors import Floats, Indices, Vectors

_GROUPS_READ = 3


@dataclass(frozen=True)
class GroupedCentroids:
    """The centroids of the `groups`, and for each those of its `lists`."""

    groups: Floats
    lists: list[Floats]

    @classmethod
    def learn(cls, vectors: Vectors) -> "GroupedCentroids":
        sample, wanted = vectors[sample_places(len(vectors))], list_count(len(vectors))
        groups = learn_means(sample, int(wanted**0.5)).astype(np.float32)
        nearest = np.argmax(sample.astype(np.float32) @ groups.T, axis=1)
        used = np.unique(nearest)
        members = (sample[nearest == group] for group in used)
        lists = [learn_means(own, max(1, wanted * len(own) // len(sample))) for own in members]
        return cls(groups[used], [own.astype(np.float32) for own in lists])

    @property
    def centroids(self) -> Vectors:
        """Those of all the lists, group by group."""
        return np.concatenate(self.lists).astype(np.int8)

    def assign(self, vectors: Vectors) -> Indices:
        """Return each vector's list, as its place among `centroids`."""
        points = vectors.astype(np.float32)
        to_groups, read = points @ self.groups.T, min(_GROUPS_READ, len(self.groups))
        is_near = to_groups >= np.partition(to_groups, -read, axis=1)[:, -read, None]
        best, chosen, first = np.full(len(points), -np.inf, np.float32), np.zeros(len(points), np.int64), 0
        for group, centroids in enumerate(self.lists):
            members = np.flatnonzero(is_near[:, group])
            scores = points[members] @ centroids.T
            better = scores.max(axis=1) > best[members]
            best[members[better]] = scores[better].max(axis=1)
            chosen[members[better]] = first + scores[better].argmax(axis=1)
            first += len(centroids)
        return chosen
