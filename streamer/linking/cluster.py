"""The cluster stage: groups a batch's NIL chains into new entities."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet, fcluster, linkage

from streamer.kb.dense import DenseIndex
from streamer.linking.chains import CandidateBatch, Chain, Decision
from streamer.linking.evidence import Evidence, Key
from streamer.linking.features.ranking import longer_names
from streamer.linking.features.weighing import Contest, Option
from streamer.linking.identity import NEAR, NEIGHBOURS, are_relatives, is_worth_comparing, same_probabilities
from streamer.linking.linker import LinkerContext
from streamer.linking.paper.clusterers import CLUSTERERS
from streamer.linking.profiles import Background, Frequencies, Profile, overlap
from streamer.linking.weigh import is_worth_weighing, weigh
from streamer.vectors import cosines

Pair = tuple[int, int]  # places in a list of chains, the earlier first

_MOST_AVERAGED = 60  # names compared all with all; a larger tangle loses its weakest ties first
_LOOKED_BACK = 200  # earlier chains with the same name
_ANTECEDENTS = 3  # of those, to weigh
_NEVER = -1e6  # a probability that no average makes up for


def cluster(batch: CandidateBatch, decisions: Sequence[Decision], context: LinkerContext) -> list[Decision]:
    """Give each NIL decision the number of its cluster."""
    nil = [chain for chain, decision in zip(batch.chains, decisions, strict=True) if decision.outcome == "nil"]
    labels = iter(group_chains(nil, context, batch.background))
    return [
        replace(decision, cluster=next(labels)) if decision.outcome == "nil" else decision for decision in decisions
    ]


def group_chains(chains: Sequence[Chain], context: LinkerContext, background: Background | None = None) -> list[int]:
    """Label each chain with its cluster, by the clusterer that the settings name."""
    if len(chains) < 2:
        return [0] * len(chains)
    if (name := context.settings.clusterer) != "pairwise":
        return CLUSTERERS[name](chains, context.linker.cluster_thresholds[name])
    evidence = [chain.evidence for chain in chains]
    background = background or Background(frequencies=Frequencies().including(evidence))
    return _pairwise(evidence, _weigh_pairs(evidence, background, context), context)


def _weigh_pairs(chains: Sequence[Evidence], background: Background, context: LinkerContext) -> dict[Pair, float]:
    profile = cache(lambda place: Profile.of([chains[place]]))
    pairs = sorted({*likely_pairs(chains), *_antecedents(chains, profile, background.frequencies)})
    priors = same_probabilities([(chains[a], chains[b]) for a, b in pairs], context).tolist()
    options: defaultdict[int, list[Option]] = defaultdict(list)
    for (earlier, later), prior in zip(pairs, priors, strict=True):
        same = chains[earlier].key.name == chains[later].key.name
        if is_worth_weighing(same, prior):
            options[later].append(Option(str(earlier), profile(earlier), prior, same))
    contests = {
        later: Contest(profile(later), own, background.namesakes.get(chains[later].key.name, 0), unsettled=True)
        for later, own in sorted(options.items())
    }
    weighed = zip(contests, weigh(list(contests.values()), background.frequencies, context), strict=True)
    return {(int(found.option.id), later): found.probability for later, own in weighed for found in own}


def _antecedents(chains: Sequence[Evidence], profile: Callable[[int], Profile], frequencies: Frequencies) -> list[Pair]:
    """Pair each chain with the earlier ones of its name that share most clues with it."""
    seen: defaultdict[Key, list[int]] = defaultdict(list)
    pairs = []
    for later, chain in enumerate(chains):
        earlier = seen[chain.key][-_LOOKED_BACK:]
        scored = ((overlap(profile(later), profile(index), frequencies), index) for index in earlier)
        pairs += [(index, later) for _, index in heapq.nlargest(_ANTECEDENTS, scored)]
        seen[chain.key].append(later)
    return pairs


def _pairwise(chains: Sequence[Evidence], weighed: dict[Pair, float], context: LinkerContext) -> list[int]:
    """Join each chain to the likeliest earlier one of its name, then join those senses by average linkage."""
    threshold = context.linker.same_threshold
    edges = sorted((-probability, *pair) for pair, probability in weighed.items() if probability >= threshold)
    senses, joined = DisjointSet(range(len(chains))), set()
    for _, a, b in edges:
        if chains[a].key == chains[b].key and b not in joined:
            senses.merge(a, b)
            joined.add(b)
    first = {index: min(members) for members in senses.subsets() for index in members}
    tangles = DisjointSet(sorted(set(first.values())))
    between: dict[Pair, float] = {}
    for (a, b), probability in weighed.items():
        pair = min(first[a], first[b]), max(first[a], first[b])
        between[pair] = max(probability, between.get(pair, 0))
    for _, a, b in edges:
        if tangles.subset_size(first[a]) + tangles.subset_size(first[b]) <= _MOST_AVERAGED:
            tangles.merge(first[a], first[b])
    members = [sorted(tangle) for tangle in tangles.subsets()]
    unknown = [pair for tangle in members for pair in combinations(tangle, 2) if pair not in between]
    by_name = same_probabilities([(chains[a], chains[b]) for a, b in unknown], context).tolist()
    between.update(
        (pair, score * (chains[pair[0]].key != chains[pair[1]].key))
        for pair, score in zip(unknown, by_name, strict=True)
    )

    for a, b in (pair for tangle in members for pair in combinations(tangle, 2)):
        if between[a, b] < threshold and are_relatives(chains[a], chains[b]):
            between[a, b] = _NEVER
    labels = {index: part[0] for tangle in members for part in partition(tangle, between, threshold) for index in part}
    return [labels[first[index]] for index in range(len(chains))]


def partition(members: Sequence[int], probabilities: Mapping[Pair, float], threshold: float) -> list[list[int]]:
    """Cut the members into parts by average linkage. `probabilities` has every pair of them."""
    if len(members) < 2:
        return [list(members)]
    distances = 1 - np.array([probabilities[pair] for pair in combinations(members, 2)])
    parts: defaultdict[int, list[int]] = defaultdict(list)
    for member, label in zip(members, fcluster(linkage(distances, "average"), 1 - threshold, "distance"), strict=True):
        parts[label].append(member)
    return list(parts.values())


def likely_pairs(chains: Sequence[Evidence], *, all_near: bool = False) -> list[tuple[int, int]]:
    """List the pairs to score: they share a key, have near vectors, or one name is inside another of its document.

    `all_near` adds the neighbours that are not worth comparing, from which a network learns what tells names apart.
    """
    firsts: dict[Key, int] = {}
    documents: defaultdict[str, list[int]] = defaultdict(list)
    for index, chain in enumerate(chains):
        firsts.setdefault(chain.key, index)
        documents[chain.doc_id].append(index)
    distinct = np.array(list(firsts.values()))
    keyed: defaultdict[str, list[int]] = defaultdict(list)
    for index in distinct.tolist():
        for key in chains[index].lookups:
            keyed[key].append(index)
    vectors = np.stack([chain.vector for chain in chains])
    pairs: set[tuple[int, int]] = set()
    nearest = DenseIndex.exact(vectors[distinct]).search(vectors, NEIGHBOURS)
    for index, rows in enumerate(nearest):
        scored = zip(distinct[rows].tolist(), cosines(vectors[distinct[rows]], vectors[index]).tolist(), strict=True)
        near = [
            other
            for other, cosine in scored
            if cosine > NEAR and (all_near or is_worth_comparing(chains[index], [chains[other].key.name], cosine))
        ]
        alike = [other for key in chains[index].lookups for other in keyed[key][:NEIGHBOURS]]
        pairs.update((index, other) for other in (*near, *alike, firsts[chains[index].key]))
    for own in documents.values():
        for index, longer in zip(own, longer_names([chains[index] for index in own]), strict=True):
            pairs.update((index, own[other]) for other in longer)
    return sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})
