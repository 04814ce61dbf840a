"""Replays dev, to compare linkers and to calibrate `confidence` as the probability that a decision is right."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamer.fitting.labelled import Labelled
from streamer.fitting.training import train_logistic
from streamer.linking.chains import Decision
from streamer.linking.linker import Doubles, Linker, LinkerContext, Logistic
from streamer.linking.nil import kb_confidence_features, new_confidence_features
from streamer.linking.overlay import Overlay
from streamer.newkb.scratch import replay_batch, scratch_newkb
from streamer.scoring.strict import strictly_right

_PRIOR_MENTIONS = 100  # how much the calibration that it starts from counts for


@dataclass(frozen=True)
class Outcome:
    """The decision on a labelled mention, and whether it was right at the end of a replay."""

    doc_id: str
    decision: Decision
    right: bool
    gold: str
    in_kb: bool


def replay_outcomes(dev: Sequence[Labelled], overlay: Overlay, context: LinkerContext) -> list[Outcome]:
    """Ingest dev into a scratch NEW-KB, and see how each decision has turned out by the end."""
    newkb, size = scratch_newkb(overlay, context), context.settings.batch_size
    decisions: list[Decision] = []
    with newkb.db as database:
        for part in (dev[start : start + size] for start in range(0, len(dev), size)):
            decisions += replay_batch(newkb, [item.document for item in part], [item.analysis for item in part])
        query = """SELECT documents.id, chain, gold, entity FROM mentions JOIN documents ON documents.key = document
                   WHERE gold IS NOT NULL ORDER BY mentions.id"""
        rows = database.rows(query)
    entries = {gold: overlay.find(gold) for gold in {row["gold"] for row in rows}}
    current = {gold: entry.entity.id for gold, entry in entries.items() if entry}
    gold = [current.get(row["gold"], row["gold"]) for row in rows]
    right = strictly_right(gold, [row["entity"] for row in rows], set(current.values()))
    return [
        Outcome(row["id"], decisions[row["chain"] - 1], is_right, label, row["gold"] in current)
        for row, is_right, label in zip(rows, right, gold, strict=True)
    ]


def is_better(outcomes: Sequence[Outcome], before: Sequence[Outcome]) -> bool:
    """Tell whether more mentions are right than before, by at least one standard error. Documents are the units."""
    gains: Counter[str] = Counter()
    for now, then in zip(outcomes, before, strict=True):
        gains[now.doc_id] += now.right - then.right
    return gains.total() > 0 and gains.total() >= math.hypot(*gains.values())


def calibrate(linker: Linker, outcomes: Sequence[Outcome]) -> Linker:
    in_kb = [mention for mention in outcomes if mention.decision.outcome == "kb"]
    outside = [mention for mention in outcomes if mention.decision.outcome != "kb"]
    kb_features = kb_confidence_features([mention.decision.ranking for mention in in_kb])
    new_features = new_confidence_features([mention.decision.ranking for mention in outside], linker.same_threshold)
    return linker.model_copy(
        update={
            "kb_confidence": _refit(linker.kb_confidence, kb_features, in_kb),
            "new_confidence": _refit(linker.new_confidence, new_features, outside),
        }
    )


def _refit(start: Logistic, features: Doubles, outcomes: Sequence[Outcome]) -> Logistic:
    """Fit the logistic again. Each mention counts once as it turned out, and a little as `start` expected."""
    if not outcomes:
        return start
    ones, expected = np.ones(len(outcomes)), start(features)
    prior = _PRIOR_MENTIONS / len(outcomes)
    return train_logistic(
        np.vstack([features] * 3),
        np.concatenate([[mention.right for mention in outcomes], ones, 0 * ones]).astype(bool),
        np.concatenate([ones, prior * expected, prior * (1 - expected)]),
    )
