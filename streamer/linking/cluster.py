"""The cluster stage: groups a batch's NIL chains into new entities."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet, fcluster, linkage

from streamer.kb.dense import DenseIndex
from streamer.linking.chains import Chain, Decision, Evidence, Offer
from streamer.linking.identity import NEAR, NEIGHBOURS, keys_of, same_chances
from streamer.linking.linker import Rules
from streamer.linking.paper_clusterers import CLUSTERERS
from streamer.linking.ranking import longer_names
from streamer.vectors import cosines

_MOST_AVERAGED = 60  # names compared all with all; a larger tangle loses its weakest ties first


def cluster(offer: Offer, decisions: Sequence[Decision], rules: Rules) -> list[Decision]:
    """`decisions`, with a cluster for each that is NIL."""
    nil = [chain for chain, decision in zip(offer.chains, decisions, strict=True) if decision.outcome == "nil"]
    labels = iter(group_chains(nil, rules))
    return [replace(each, cluster=next(labels)) if each.outcome == "nil" else each for each in decisions]


def group_chains(chains: Sequence[Chain], rules: Rules) -> list[int]:
    """A label for each chain, by the clusterer that the settings name."""
    if len(chains) < 2:
        return [0] * len(chains)
    if (name := rules.settings.clusterer) != "pairwise":
        return CLUSTERERS[name](chains, rules.linker.cluster_thresholds[name])
    return _pairwise([chain.evidence for chain in chains], rules)


def _pairwise(chains: Sequence[Evidence], rules: Rules) -> list[int]:
    """Chains that share a name and a meaning make a sense; senses are joined by average linkage."""
    threshold = rules.linker.same_threshold
    pairs = likely_pairs(chains)
    chances = same_chances([(chains[a], chains[b]) for a, b in pairs], rules).tolist()
    edges = sorted((-chance, *pair) for chance, pair in zip(chances, pairs, strict=True) if chance >= threshold)
    senses = DisjointSet(range(len(chains)))
    for _, a, b in edges:
        if chains[a].key == chains[b].key:
            senses.merge(a, b)
    first = {at: min(members) for members in senses.subsets() for at in members}
    tangles = DisjointSet(sorted(set(first.values())))
    for _, a, b in edges:
        if tangles.subset_size(first[a]) + tangles.subset_size(first[b]) <= _MOST_AVERAGED:
            tangles.merge(first[a], first[b])
    members = [sorted(tangle) for tangle in tangles.subsets()]
    parts = partition([[chains[at] for at in tangle] for tangle in members], threshold, rules)
    labels = {
        tangle[at]: tangle[part[0]] for tangle, own in zip(members, parts, strict=True) for part in own for at in part
    }
    return [labels[first[at]] for at in range(len(chains))]


def partition(groups: Sequence[Sequence[Evidence]], threshold: float, rules: Rules) -> list[list[list[int]]]:
    """Cut each group into parts by average linkage. A part lists places in its group."""
    chances = same_chances([pair for group in groups for pair in combinations(group, 2)], rules)
    sizes = [len(group) * (len(group) - 1) // 2 for group in groups]
    results = []
    for own in np.split(chances, np.cumsum(sizes, dtype=int))[:-1]:
        labels = fcluster(linkage(1 - own, "average"), 1 - threshold, "distance").tolist() if len(own) else [1]
        results.append([[at for at, label in enumerate(labels) if label == each] for each in dict.fromkeys(labels)])
    return results


def likely_pairs(chains: Sequence[Evidence]) -> list[tuple[int, int]]:
    """The pairs worth judging: by a shared key, by near vectors, or one name inside another of its document."""
    firsts: dict[str, int] = {}
    documents: defaultdict[str, list[int]] = defaultdict(list)
    for at, chain in enumerate(chains):
        firsts.setdefault(chain.key, at)
        documents[chain.doc_id].append(at)
    distinct = np.array(list(firsts.values()))
    keyed: defaultdict[str, list[int]] = defaultdict(list)
    for at in distinct.tolist():
        for key in keys_of(chains[at]):
            keyed[key].append(at)
    vectors = np.stack([chain.vector for chain in chains])
    pairs: set[tuple[int, int]] = set()
    for at, rows in enumerate(DenseIndex.exact(vectors[distinct]).search(vectors, NEIGHBOURS)):
        near = distinct[rows][cosines(vectors[distinct[rows]], vectors[at]) > NEAR].tolist()
        alike = [other for key in keys_of(chains[at]) for other in keyed[key][:NEIGHBOURS]]
        pairs.update((at, other) for other in (*near, *alike, firsts[chains[at].key]))
    for own in documents.values():
        for at, longer in zip(own, longer_names([chains[at] for at in own]), strict=True):
            pairs.update((at, own[other]) for other in longer)
    return sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})
