"""The ranker's inputs: each candidate's match, set against its rivals and the document's other chains."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from streamer.linking.chains import Analysis, Chain, Evidence
from streamer.linking.matching import MATCH
from streamer.linking.overlay import LEARNT
from streamer.names import name_of
from streamer.vectors import Floats

PAIR = (*MATCH, *LEARNT)
_COMPARED = (
    "same_key",
    "is_title",
    "grams",
    "name_cosine",
    "entity_cosine",
    "unexplained_by_all_names",
    "context_cosine",
    "description_in_document",
    "learnt_count",
    "learnt_cosine",
)
_OF_CHAIN = ("words", "letters", "acronym", "capitalised", "has_short", "typed", "mentions", "inside_longer")
_OF_LIST = ("exact_rivals", "containing_rivals", "fit", "fit_lead", "context_lead_among_fits")
_OF_DOCUMENT = ("fit_elsewhere", "fit_of_longer", "longer_fits_something")
RANK = (*PAIR, *(f"{name}_lead" for name in _COMPARED), *_OF_CHAIN, *_OF_LIST, *_OF_DOCUMENT)

_AT = {name: at for at, name in enumerate(PAIR)}
_COMPARED_AT = [_AT[name] for name in _COMPARED]
_MOST_LONGER = 20


def rank_features(analysis: Analysis) -> list[Floats]:
    """For each chain (candidates, RANK), from candidates that have the PAIR features."""
    fits = [_fit(candidates.features) for candidates in analysis.candidates]
    by_chain = [dict(zip(c.ids, fit.tolist(), strict=True)) for c, fit in zip(analysis.candidates, fits, strict=True)]
    best_two: defaultdict[str, list[tuple[float, int]]] = defaultdict(lambda: [(0.0, -1)])
    for at, own in enumerate(by_chain):
        for entity_id, fit in own.items():
            best_two[entity_id] = sorted([*best_two[entity_id], (fit, at)])[-2:]
    tables = []
    for at, longer in enumerate(longer_names([chain.evidence for chain in analysis.chains])):
        chain, candidates = analysis.chains[at], analysis.candidates[at]
        table = np.empty((len(candidates.ids), len(RANK)), dtype=np.float32)
        tables.append(table)
        if not candidates.ids:
            continue
        pair = candidates.features
        longer_best = max((max(by_chain[other].values(), default=0) for other in longer), default=np.nan)
        elsewhere = [
            (
                next(fit for fit, other in reversed(best_two[entity_id]) if other != at),
                max((by_chain[other].get(entity_id, 0) for other in longer), default=np.nan),
                longer_best,
            )
            for entity_id in candidates.ids
        ]
        of_chain = np.broadcast_to(_of_chain(chain, bool(longer)), (len(pair), len(_OF_CHAIN)))
        table[:] = np.hstack([pair, _lead(pair[:, _COMPARED_AT]), of_chain, _of_list(pair, fits[at]), elsewhere])
    return tables


def longer_names(chains: Sequence[Evidence]) -> list[list[int]]:
    """For each chain, the others of its document whose name holds all its words and more."""
    words = [frozenset(name_of(chain.name).words) for chain in chains]
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for at, own in enumerate(words):
        for word in own:
            holders[word].append(at)
    rarest = [min((holders[word] for word in sorted(own)), key=len, default=[]) for own in words]
    return [[at for at in some[:_MOST_LONGER] if own < words[at]] for own, some in zip(words, rarest, strict=True)]


def _fit(pair: Floats) -> Floats:
    """One rough number for how well the names agree."""
    return ((pair[:, _AT["name_cosine"]] + pair[:, _AT["grams"]] + 1 - pair[:, _AT["unexplained"]]) / 3).astype(
        np.float32
    )


def _lead(values: Floats) -> Floats:
    """How far each row is above the best of the other rows, column by column. Unknown counts as 0."""
    ordered = np.sort(np.vstack([np.nan_to_num(values), np.zeros_like(values[:1])]), axis=0)
    lead: Floats = values - np.where(values == ordered[-1], ordered[-2], ordered[-1])
    return lead


def _of_chain(chain: Chain, inside_longer: bool) -> tuple[float, ...]:
    evidence = chain.evidence
    name = name_of(evidence.name)
    return (
        len(name.words),
        len(name.key),
        name.is_acronym,
        name.is_capitalised,
        bool(evidence.short),
        evidence.type is not None,
        len(chain.spans),
        inside_longer,
    )


def _of_list(pair: Floats, fit: Floats) -> Floats:
    exact = np.maximum(pair[:, _AT["same_key"]], pair[:, _AT["is_bare_title"]])
    containing = (pair[:, _AT["unexplained_by_all_names"]] == 0).astype(np.float32)
    leads = _lead(np.stack([fit, pair[:, _AT["context_cosine"]] * containing], axis=1))
    return np.column_stack([exact.sum() - exact, containing.sum() - containing, fit, leads])
