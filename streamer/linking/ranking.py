"""The ranker's inputs: each candidate's match, set against its rivals and the document's other chains."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from streamer.linking.chains import Analysis, Chain, Evidence
from streamer.linking.learnt import LEARNT
from streamer.linking.matching import MATCH
from streamer.names import kind_of, name_of
from streamer.vectors import Floats, Indices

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
_OF_CHAIN = (
    "words",
    "letters",
    "acronym",
    "capitalised",
    "has_short",
    "typed",
    "mentions",
    "inside_longer",
    "person",
    "place",
)
_OF_LIST = ("exact_rivals", "containing_rivals", "fit", "fit_lead", "context_lead_among_fits", "crowd")
_OF_DOCUMENT = ("fit_elsewhere", "fit_of_longer", "longer_fits_something")
RANK = (*PAIR, *(f"{name}_lead" for name in _COMPARED), *_OF_CHAIN, *_OF_LIST, *_OF_DOCUMENT)

_MOST_LONGER = 20


def rank_features(analyses: Sequence[Analysis]) -> Floats:
    """(candidates, RANK): a row for each candidate of each chain in turn. They have to have the PAIR features."""
    lists = [candidates for analysis in analyses for candidates in analysis.candidates]
    sizes = np.array([len(candidates.ids) for candidates in lists], dtype=np.int64)
    if not sizes.any():
        return np.zeros((0, len(RANK)), dtype=np.float32)
    pair = np.concatenate([candidates.features for candidates in lists])
    column = dict(zip(PAIR, pair.T, strict=True))
    chain = np.repeat(np.arange(len(lists)), sizes)
    fit = (column["name_cosine"] + column["grams"] + 1 - column["unexplained"]) / 3  # how well the names agree
    exact = np.maximum(column["same_key"], column["is_bare_title"])
    containing = column["unexplained_by_all_names"] == 0
    compared = np.column_stack([*(column[name] for name in _COMPARED), fit, column["context_cosine"] * containing])
    leads = compared - _best_other(compared, chain)
    longer = [longer_names([each.evidence for each in analysis.chains]) for analysis in analyses]
    of_chain = [
        _of_chain(*each)
        for one, own in zip(analyses, longer, strict=True)
        for each in zip(one.chains, own, strict=True)
    ]
    columns = (
        pair,
        leads[:, :-2],
        np.array(of_chain)[chain],
        np.bincount(chain, exact)[chain] - exact,
        np.bincount(chain, containing)[chain] - containing,
        fit,
        leads[:, -2:],
        _fourth_best(column["name_cosine"], chain, sizes)[chain],  # in a sparse KB, a lead means little
        _of_document(analyses, longer, fit),
    )
    return np.column_stack(columns).astype(np.float32)


def longer_names(chains: Sequence[Evidence]) -> list[list[int]]:
    """For each chain, the others of its document whose name holds all its words and more."""
    words = [frozenset(name_of(chain.name).words) for chain in chains]
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for at, own in enumerate(words):
        for word in own:
            holders[word].append(at)
    rarest = [min((holders[word] for word in sorted(own)), key=len, default=[]) for own in words]
    return [[at for at in some[:_MOST_LONGER] if own < words[at]] for own, some in zip(words, rarest, strict=True)]


def _best_other(values: Floats, groups: Indices) -> Floats:
    """For each row and column, the greatest value among the other rows of its group. It is at least 0."""
    order = np.argsort(groups, kind="stable")
    first = np.diff(groups[order], prepend=-1) != 0
    starts, group = np.flatnonzero(first), np.cumsum(first) - 1
    known = np.fmax(values[order], 0)
    top = np.maximum.reduceat(known, starts)[group]
    is_top = known == top
    alone = is_top & (np.add.reduceat(is_top.astype(np.int32), starts)[group] == 1)
    best = np.empty_like(values)
    best[order] = np.where(alone, np.maximum.reduceat(np.where(is_top, 0, known), starts)[group], top)
    return best


def _fourth_best(values: Floats, chain: Indices, sizes: Indices) -> Floats:
    places = np.minimum(np.cumsum(sizes) - sizes + 3, len(values) - 1)
    return np.where(sizes >= 4, values[np.lexsort((-values, chain))][places], 0)


def _of_document(analyses: Sequence[Analysis], longer: Sequence[Sequence[Sequence[int]]], fit: Floats) -> Floats:
    """How well each candidate fits the document's other chains, and those with a longer name in particular."""
    numbers: dict[tuple[int, str], int] = {}
    entities, by_longer = [], []
    fits = iter(fit.tolist())
    for document, (analysis, own) in enumerate(zip(analyses, longer, strict=True)):
        by_chain = [{entity_id: next(fits) for entity_id in candidates.ids} for candidates in analysis.candidates]
        for ids, others in zip(by_chain, own, strict=True):
            entities += [numbers.setdefault((document, entity_id), len(numbers)) for entity_id in ids]
            if others:
                best = max(max(by_chain[other].values(), default=0) for other in others)
                by_longer += [(max(by_chain[other].get(each, 0) for other in others), best) for each in ids]
            else:
                by_longer += [(np.nan, np.nan)] * len(ids)
    return np.hstack([_best_other(fit[:, None], np.array(entities)), by_longer])


def _of_chain(chain: Chain, longer: Sequence[int]) -> tuple[float, ...]:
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
        bool(longer),
        kind_of(evidence.type) == "person",
        kind_of(evidence.type) == "place",
    )
