"""Adds to a batch what the NEW-KB knows: its own candidates, and the profiles of the likely ones from both KBs."""

import heapq
from collections.abc import Container, Sequence
from functools import cache

from streamer.linking.chains import Analysis, CandidateBatch
from streamer.linking.features.ranking import bears_name
from streamer.linking.identity import NEIGHBOURS
from streamer.linking.overlay import Overlay
from streamer.linking.profiles import Background, Frequencies, Profile, overlap
from streamer.newkb.index import NewKbIndex
from streamer.newkb.profiles import Profiles
from streamer.records import is_new


class Namesakes:
    """Chooses, among the many new entities that may bear one name, those worth weighing. It serves one search."""

    def __init__(
        self, index: NewKbIndex, profiles: Profiles, frequencies: Frequencies, without: Container[str] = ()
    ) -> None:
        self._index = index
        self._profiles = profiles
        self._frequencies = frequencies
        self._without = without
        self._read: dict[str, Profile] = {}

    def profile(self, entity_id: str) -> Profile:
        if entity_id not in self._read:
            self._read[entity_id] = self._profiles.of(entity_id, without=self._without)
        return self._read[entity_id]

    def likely(self, subject: Profile, key: str, count: int = NEIGHBOURS, largest: int = 2) -> list[str]:
        """Return the bearers of `key` that share most with the subject, and the `largest` whatever they share."""
        bearers = self._index.called(key)
        if len(bearers) <= count:
            return bearers
        biggest = heapq.nlargest(largest, bearers, key=lambda other: self.profile(other).documents)
        sharing = heapq.nlargest(
            count - largest, bearers, key=lambda other: overlap(subject, self.profile(other), self._frequencies)
        )
        return list(dict.fromkeys([*sharing, *biggest]))


def find_candidates(
    analyses: Sequence[Analysis], overlay: Overlay, index: NewKbIndex, profiles: Profiles
) -> CandidateBatch:
    """Add the overlay's candidates and the NEW-KB's own to those from the snapshot.

    Profiles are read when they are asked for, so decide the batch before the database changes.
    """
    extended = iter(overlay.extend([analysis for analysis in analyses if analysis.ranked is None]))
    analyses = [next(extended) if analysis.ranked is None else analysis for analysis in analyses]
    chains = [chain.evidence for analysis in analyses for chain in analysis.chains]
    doc_ids = {analysis.doc_id for analysis in analyses}
    frequencies = profiles.frequencies().including(chains)
    namesakes = Namesakes(index, profiles, frequencies, doc_ids)
    neighbours = index.neighbours(chains)
    if overlay.settings.retrieval != "dense":
        for chain, near in zip(chains, neighbours, strict=True):
            if index.count_called(chain.key.name) > NEIGHBOURS:
                near[:] = dict.fromkeys([*namesakes.likely(Profile.of([chain]), chain.key.name), *near])

    @cache
    def profile(entity_id: str) -> Profile:
        if is_new(entity_id):
            return namesakes.profile(entity_id)
        return profiles.of(entity_id, overlay.find(entity_id), doc_ids)

    in_kb = (count for analysis in analyses for count in _bearers(analysis))
    bearers = {chain.key.name: index.count_called(chain.key.name) + next(in_kb) for chain in chains}
    exemplars = {entity_id: index.exemplars(entity_id) for near in neighbours for entity_id in near}
    return CandidateBatch(analyses, neighbours, exemplars, Background(profile, frequencies, bearers))


def _bearers(analysis: Analysis) -> list[int]:
    """Count, for each chain, the background entities that bear its very name."""
    if analysis.ranked is None:
        return [int(bears_name(own.features).sum()) for own in analysis.candidates]
    return [sum(own.likely.values()) for own in analysis.ranked]
