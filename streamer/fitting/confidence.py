"""Calibrates `confidence` on a replay of dev, so that it is the chance that a decision is right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamer.fitting.labelled import Labelled
from streamer.fitting.training import train_logistic
from streamer.linking.chains import Decision
from streamer.linking.linker import Doubles, Linker, Logistic, Rules
from streamer.linking.nil import kb_confidence_features, new_confidence_features
from streamer.linking.overlay import Overlay
from streamer.newkb.scratch import replay_batch, scratch_newkb
from streamer.scoring.strict import strictly_right

_PRIOR_MENTIONS = 100  # how much the calibration that it starts from counts for


@dataclass(frozen=True)
class Judged:
    """A labelled mention after a replay."""

    decision: Decision
    right: bool


def judge(dev: Sequence[Labelled], overlay: Overlay, rules: Rules) -> list[Judged]:
    """Ingest dev into a scratch NEW-KB, and see how each decision has turned out by the end."""
    newkb, size = scratch_newkb(overlay, rules), rules.settings.batch_size
    decisions: list[Decision] = []
    with newkb.db as database:
        for part in (dev[start : start + size] for start in range(0, len(dev), size)):
            decisions += replay_batch(newkb, [each.document for each in part], [each.analysis for each in part])
        rows = database.rows("SELECT chain, gold, entity FROM mentions WHERE gold IS NOT NULL ORDER BY id")
    entries = {gold: overlay.find(gold) for gold in {row["gold"] for row in rows}}
    current = {gold: entry.entity.id for gold, entry in entries.items() if entry}
    gold = [current.get(row["gold"], row["gold"]) for row in rows]
    right = strictly_right(gold, [row["entity"] for row in rows], set(current.values()))
    return [Judged(decisions[row["chain"] - 1], each) for row, each in zip(rows, right, strict=True)]


def calibrate(linker: Linker, judged: Sequence[Judged]) -> Linker:
    in_kb = [each for each in judged if each.decision.outcome == "kb"]
    outside = [each for each in judged if each.decision.outcome != "kb"]
    kb_features = kb_confidence_features([each.decision.ranking for each in in_kb])
    new_features = new_confidence_features([each.decision.ranking for each in outside], linker.same_threshold)
    return linker.model_copy(
        update={
            "kb_confidence": _refit(linker.kb_confidence, kb_features, in_kb),
            "new_confidence": _refit(linker.new_confidence, new_features, outside),
        }
    )


def _refit(start: Logistic, features: Doubles, judged: Sequence[Judged]) -> Logistic:
    """Each mention counts once as it turned out, and a little as `start` expected."""
    if not judged:
        return start
    ones, expected = np.ones(len(judged)), start(features)
    prior = _PRIOR_MENTIONS / len(judged)
    return train_logistic(
        np.vstack([features] * 3),
        np.concatenate([[each.right for each in judged], ones, 0 * ones]).astype(bool),
        np.concatenate([ones, prior * expected, prior * (1 - expected)]),
    )
