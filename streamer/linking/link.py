"""The link stage: scores each chain's candidates from both KBs, by their names and then by their profiles."""

import math
from collections.abc import Iterable, Sequence

from streamer.linking.chains import CandidateBatch, Chain, Ranked, Ranking, Scored
from streamer.linking.evidence import Evidence
from streamer.linking.features.agreement import AGREEMENT, agreement
from streamer.linking.features.weighing import Contest, Option
from streamer.linking.identity import affinities, closest, has_name
from streamer.linking.linker import LinkerContext
from streamer.linking.paper.linker import rank_by_cosine
from streamer.linking.profiles import Profile
from streamer.linking.ranker import rank
from streamer.linking.reasons import EXPLAINED, notes_on_names, notes_on_profiles
from streamer.linking.weigh import Weighed, is_worth_weighing, weigh
from streamer.text.names import KINDS, kind_of

KEPT = 10  # candidates from each KB that a decision keeps
_PLAIN = 0.6  # a background candidate's prior, from which a common noun is not weighed by profiles
_BEYOND_DOUBT = 0.9  # a background candidate's prior, from which new entities with other names are not scored


def link(batch: CandidateBatch, context: LinkerContext) -> list[Ranking]:
    """Rank each chain's candidates. A candidate's score is the probability that the chain names it."""
    if context.settings.decision == "logistic":
        return rank_by_cosine(batch, context.settings)
    chains, background = batch.chains, batch.background
    ranked = _ranked(batch, context)
    contests = {}
    for chain, own, new in zip(chains, ranked, _new_options(batch, ranked, context), strict=True):
        if new or not _is_settled(chain.evidence, own):
            in_kb = [
                Option(other, background.profile(other), own.priors[other], same) for other, same in own.likely.items()
            ]
            namesakes = background.namesakes.get(chain.evidence.key.name, 0)
            contests[chain] = Contest(Profile.of([chain.evidence]), [*in_kb, *new], namesakes)
    weighed = dict(zip(contests, weigh(list(contests.values()), background.frequencies, context), strict=True))
    return [
        _ranking(chain, own, contests.get(chain), weighed.get(chain, ()), batch, context)
        for chain, own in zip(chains, ranked, strict=True)
    ]


def _is_settled(chain: Evidence, ranked: Ranked) -> bool:
    """Tell whether profiles have nothing to add: no background entity is likely, or a common noun plainly names one."""
    if not ranked.likely:
        return True
    is_noun = not chain.is_proper and kind_of(chain.type) not in KINDS
    return is_noun and max(ranked.priors.values()) >= _PLAIN and sum(ranked.likely.values()) <= 1


def _ranked(batch: CandidateBatch, context: LinkerContext) -> list[Ranked]:
    """Rank the background candidates of the documents for which no encoder has done it."""
    rest = iter(rank([analysis for analysis in batch.analyses if analysis.ranked is None], context.linker))
    return [own for analysis in batch.analyses for own in analysis.ranked or [next(rest) for _ in analysis.chains]]


def _new_options(batch: CandidateBatch, ranked: Sequence[Ranked], context: LinkerContext) -> list[list[Option]]:
    exemplars, profile = batch.exemplars, batch.background.profile
    wanted: list[list[tuple[Evidence, str, bool]]] = []
    for chain, own, near in zip(batch.chains, ranked, batch.neighbours, strict=True):
        doubtful = max(own.priors.values(), default=0) < _BEYOND_DOUBT
        found = [(chain.evidence, other, has_name(exemplars[other], chain.evidence)) for other in near]
        wanted.append([(evidence, other, same) for evidence, other, same in found if same or doubtful])
    priors = iter(affinities([((chain,), exemplars[other]) for own in wanted for chain, other, _ in own], context))
    return [
        [
            Option(other, profile(other), prior, same)
            for (_, other, same), prior in zip(own, priors, strict=False)
            if is_worth_weighing(same, prior)
        ]
        for own in wanted
    ]


def _ranking(
    chain: Chain,
    ranked: Ranked,
    contest: Contest | None,
    weighed: Sequence[Weighed],
    batch: CandidateBatch,
    context: LinkerContext,
) -> Ranking:
    new = _best((found.option.id, found.probability) for found in weighed if found.option.id not in ranked.priors)
    in_kb = {
        **ranked.priors,
        **{found.option.id: found.probability for found in weighed if found.option.id in ranked.priors},
    }
    # At most one background entity is right.
    total = max(1, math.fsum(in_kb.values())) if context.linker.weigh else 1
    if weighed or total > 1:
        kb = _best((entity_id, round(probability / total, 5)) for entity_id, probability in in_kb.items())
    else:
        kb = list(in_kb.items())[:KEPT]
    notes = {entity_id: ranked.notes.get(entity_id, ()) for entity_id, _ in kb[:EXPLAINED]}
    for entity_id, _ in new[:EXPLAINED]:
        other = closest(batch.exemplars[entity_id], chain.evidence)
        notes[entity_id] = notes_on_names(agreement(chain.evidence.name, other.name), AGREEMENT.names)
    for found in weighed:
        if contest and found.option.id in notes:
            own = notes_on_profiles(contest, found, batch.background.frequencies)
            notes[found.option.id] = list(dict.fromkeys([*notes[found.option.id], *own]))
    priors = {entity_id: ranked.priors[entity_id] for entity_id in ranked.likely}
    namesakes = batch.background.namesakes.get(chain.evidence.key.name, 0)
    return Ranking(kb, new, ranked.signals[kb[0][0]] if kb else {}, priors, notes, namesakes)


def _best(scored: Iterable[Scored]) -> list[Scored]:
    return sorted(scored, key=lambda candidate: (-candidate[1], candidate[0]))[:KEPT]
