"""Replays labelled documents in a scratch NEW-KB: as they come, or with every stage's input corrected."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from streamer.evaluation.cases import Comparison, Passage, compare, rank_of, ranked_ids
from streamer.fitting.labelled import Labelled
from streamer.linking.chains import Candidates, Decision, Offer, Ranking
from streamer.linking.cluster import group_chains
from streamer.linking.link import link
from streamer.linking.linker import Rules
from streamer.linking.nil import predict_nil
from streamer.linking.overlay import Overlay
from streamer.newkb.core import NewKb
from streamer.newkb.scratch import replay_batch, scratch_newkb
from streamer.records import NEW_PREFIX, is_new
from streamer.scoring.tally import StoredLabels
from streamer.scoring.verdicts import Referee

Batches = Iterable[Sequence[Labelled]]

_UNBORN = f"{NEW_PREFIX}0"  # never issued, so it stands for a decision to make a new entity


def replay(batches: Batches, overlay: Overlay, rules: Rules) -> Comparison:
    """What ingesting these batches into an empty NEW-KB gives. One batch of everything is the one-pass mode."""
    newkb = scratch_newkb(overlay, rules)
    documents = []
    with newkb.db as database:
        for batch in batches:
            documents += [each.document for each in batch]
            replay_batch(newkb, documents[-len(batch) :], [each.analysis for each in batch])
        return compare(database, overlay, documents)


def replay_corrected(batches: Batches, overlay: Overlay, rules: Rules) -> list[Passage]:
    """Each batch meets a NEW-KB made from the gold labels, and each stage what a faultless one would hand it."""
    newkb = scratch_newkb(overlay, replace(rules, settings=rules.settings.model_copy(update={"repair": False})))
    corrector = _Corrector(newkb)
    with newkb.db:
        return [passage for batch in batches for passage in corrector.take(batch)]


class _Corrector:
    def __init__(self, newkb: NewKb) -> None:
        self._newkb = newkb
        self._issued: dict[str, str] = {}  # new entities, by gold id

    def take(self, batch: Sequence[Labelled]) -> list[Passage]:
        """Judge the system on a batch, then store the gold decisions in place of its own."""
        newkb, passages = self._newkb, list[Passage]()
        gold = [entity_id for each in batch for entity_id in each.entities]
        targets = [each if each is None or newkb.overlay.find(each) else self._issued.get(each) for each in gold]

        def decide(offer: Offer, rules: Rules) -> list[Decision]:
            rankings = link(offer, rules)
            passages.extend(self._judge(batch, offer, rankings, targets))
            clusters = {entity_id: at for at, entity_id in enumerate(gold) if entity_id}
            return [
                _gold_decision(target, clusters.get(entity_id or ""), ranking)
                for entity_id, target, ranking in zip(gold, targets, rankings, strict=True)
            ]

        replay_batch(newkb, [each.document for each in batch], [each.analysis for each in batch], decide)
        query = """SELECT entity FROM mentions WHERE chain IN (SELECT id FROM chains ORDER BY id DESC LIMIT ?)
                   GROUP BY chain ORDER BY chain"""
        stored = zip(gold, targets, newkb.db.column(query, len(gold)), strict=True)
        self._issued.update({label: entity_id for label, target, entity_id in stored if label and not target})
        return passages

    def _judge(
        self, batch: Sequence[Labelled], offer: Offer, rankings: Sequence[Ranking], targets: Sequence[str | None]
    ) -> Iterator[Passage]:
        newkb, rules, number = self._newkb, self._newkb.rules, self._newkb.ledger.batch + 1
        referee = Referee(newkb.db, newkb.overlay, StoredLabels(newkb.db))
        labels, chains = [own for each in batch for own in each.gold], offer.chains
        candidates = [ranked_ids(ranking.kb, ranking.new) for ranking in rankings]
        corrected = _without(offer, [_ahead_of(*each) for each in zip(targets, candidates, strict=True)])
        calls = predict_nil(corrected, link(corrected, rules), rules)
        nil = [at for at, target in enumerate(targets) if labels[at] and target is None]
        clusters = dict(zip(nil, group_chains([chains[at] for at in nil], rules), strict=True))
        for at, (decision, call) in enumerate(zip(predict_nil(offer, rankings, rules), calls, strict=True)):
            for gold in labels[at]:
                verdict = referee.judge(gold, number, _UNBORN if decision.outcome == "nil" else decision.entity_id)
                on_top = rank_of(gold, ranked_ids(call.ranking.kb, call.ranking.new), referee, number) == 1
                called_nil = call.outcome == "nil" if on_top or verdict.expected == "nil" else None
                rank = rank_of(gold, candidates[at], referee, number)
                yield Passage(number, gold, verdict, rank, called_nil, on_top, clusters.get(at))


def _gold_decision(target: str | None, cluster: int | None, ranking: Ranking) -> Decision:
    if target:
        return Decision("new" if is_new(target) else "kb", target, 1, ranking)
    return Decision("none" if cluster is None else "nil", None, 1, ranking, cluster)


def _ahead_of(target: str | None, candidates: Sequence[str]) -> set[str]:
    if target is None:
        return set()
    return set(candidates[: candidates.index(target)] if target in candidates else candidates)


def _without(offer: Offer, unwanted: Sequence[set[str]]) -> Offer:
    """The offer without some candidates of each chain."""
    remaining = iter(unwanted)
    analyses = [
        replace(analysis, candidates=tuple(_fewer(own, next(remaining)) for own in analysis.candidates))
        for analysis in offer.analyses
    ]
    neighbours = [[n for n in near if n not in own] for near, own in zip(offer.neighbours, unwanted, strict=True)]
    return replace(offer, analyses=analyses, neighbours=neighbours)


def _fewer(candidates: Candidates, unwanted: set[str]) -> Candidates:
    kept = [at for at, entity_id in enumerate(candidates.ids) if entity_id not in unwanted]
    ids, titles = (tuple(values[at] for at in kept) for values in (candidates.ids, candidates.titles))
    return replace(candidates, ids=ids, titles=titles, features=candidates.features[kept])
