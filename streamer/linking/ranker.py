"""Scores background candidates by their names and descriptions. It needs no NEW-KB, so the encoders do it ahead."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from streamer.linking.chains import Analysis, Ranked
from streamer.linking.features.ranking import RANK, bears_name, rank_features, shortlist
from streamer.linking.first_release import ceilings
from streamer.linking.linker import Linker
from streamer.linking.overlay import Overlay, OverlayContents
from streamer.linking.reasons import EXPLAINED, notes_on_names
from streamer.linking.weigh import is_worth_weighing
from streamer.vectors import Floats

_SIGNALS = {
    name: RANK.index(name)
    for name in ("same_key", "name_cosine", "context_cosine", "definition_cosine", "learnt_count")
}


@dataclass(frozen=True, eq=False)
class Ranker:
    """What an encoder needs, besides the KB's snapshot, to rank as the writer would."""

    linker: Linker
    overlay: OverlayContents


def rank_ahead(analyses: Sequence[Analysis], overlay: Overlay, linker: Linker) -> list[Analysis]:
    """Give each analysis its ranked candidates. It keeps those from the snapshot, in case the overlay changes."""
    ranked = iter(rank(overlay.extend(analyses), linker))
    return [replace(analysis, ranked=tuple(next(ranked) for _ in analysis.chains)) for analysis in analyses]


def rank(analyses: Sequence[Analysis], linker: Linker) -> list[Ranked]:
    """Score the candidates of each chain in turn. The overlay must have extended them."""
    features = rank_features(analyses)
    lists = [candidates for analysis in analyses for candidates in analysis.candidates]
    priors = np.fmax(linker.rank(features, RANK), linker.learnt_prior * features[:, RANK.index("learnt_share")])
    if linker.weigh is None:
        priors = np.minimum(priors, ceilings(features))
    cuts = np.cumsum([len(own.ids) for own in lists], dtype=int)
    parts = zip(lists, np.split(np.round(priors, 5), cuts), np.split(features, cuts), strict=False)
    ranked = []
    for analysis in analyses:
        listed = {own.ids[place] for own in analysis.candidates for place in shortlist(own.features)}
        for own, scores, table in islice(parts, len(analysis.candidates)):
            ranked.append(_ranked(own.ids, scores.tolist(), table, listed))
    return ranked


def _ranked(ids: Sequence[str], priors: Sequence[float], features: Floats, listed: Container[str]) -> Ranked:
    """`listed` are the entities on the shortlist of any chain of the document."""
    same = bears_name(features).tolist()
    likely = [at for at, own in enumerate(ids) if own in listed and is_worth_weighing(same[at], priors[at])]
    order = sorted(range(len(ids)), key=lambda place: (-priors[place], ids[place]))
    # Weighing may move the likely ones anywhere, and leaves the others in their order.
    explained = [*likely, *[place for place in order if place not in likely][:EXPLAINED]]
    return Ranked(
        priors={ids[place]: priors[place] for place in order},
        likely={ids[place]: same[place] for place in likely},
        notes={ids[place]: notes_on_names(features[place], RANK) for place in explained},
        signals={ids[place]: _signals(features[place].tolist()) for place in explained},
    )


def _signals(row: Sequence[float]) -> dict[str, float]:
    return {name: round(row[index], 2) for name, index in _SIGNALS.items() if not math.isnan(row[index])}
