"""Estimates, from unlabelled text, how much rarer a task's types are in the stream than in its labelled text.

People label the sentences that hold the new type, and a tagger that sees only those finds it everywhere. A linear probe
learns to tell the type's labelled words from all other words. Of the labelled words that it did not see, a known share
passes its threshold. The unlabelled words that pass, divided by that share, bound the type's words in the unlabelled
text from above (mixture proportion estimation; Blanchard et al., 2010).
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from streamer.learning.tags import OUTSIDE, UNLABELLED
from streamer.learning.windows import Window, word_rows
from streamer.vectors import Floats

_FOLDS = 3
_INVERSE_PENALTY = 0.01
_PASSING = np.array([0.2, 0.3, 0.5, 0.7])  # shares of the labelled words, each of which gives a bound
# The types seem rarer than they are if the labels have only their typical names, or text of another style.
_LEAST_LEAK = 0.5
_FEWEST_TOKENS = 5_000  # of unlabelled text in an epoch
_BY_CHANCE = 1 / 3  # the share of those that is drawn without regard to the probe


@dataclass(frozen=True, slots=True)
class Rarity:
    """What the unlabelled text says of a task's types."""

    hidden: float  # how many words of the types the unlabelled text has, for each labelled one
    leak: float  # how likely a word of the types is to be unlabelled, beside any other word: 1 if labels are unbiased
    likeness: Floats  # (words,), the probe's probability


def estimate_rarity(features: Floats, gold: NDArray[np.int64], documents: NDArray[np.int64]) -> Rarity:
    """Estimate from each word's `features`, `gold` tag and document. Labels too few to tell count as unbiased."""
    named, unlabelled = gold > OUTSIDE, gold == UNLABELLED
    unbiased = float(unlabelled.sum() / max(1, (~unlabelled).sum()))
    logits = np.zeros(len(gold), np.float32)
    for fold in range(_FOLDS):
        scored = documents % _FOLDS == fold
        if not scored.any() or not 0 < named[~scored].sum() < (~scored).sum():
            return Rarity(unbiased, 1.0, np.zeros_like(logits))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            probe = LogisticRegression(C=_INVERSE_PENALTY, max_iter=40).fit(features[~scored], named[~scored])
        logits[scored] = probe.decision_function(features[scored])
    passed = (logits[unlabelled, None] >= np.quantile(logits[named], 1 - _PASSING)).sum(axis=0)
    words = (
        (passed + 2 * np.sqrt(passed)) / _PASSING
    ).min()  # or the least would be the count that fell short by chance
    if (hidden := float(words / named.sum())) >= unbiased:
        return Rarity(unbiased, 1.0, expit(logits))
    of_others = (unlabelled.sum() - words) / ((~named).sum() - words)
    return Rarity(hidden, max(_LEAST_LEAK, float(hidden / (1 + hidden) / of_others)), expit(logits))


def chances_in_epoch(windows: Sequence[Window], gold: NDArray[np.int64], likeness: Floats) -> list[float]:
    """Return each window's chance of being in an epoch, which has all labelled text and about as much unlabelled.

    Most of the latter is drawn for words that look like the types, since those teach what the types are not.
    """
    rows = word_rows(windows)
    tokens = np.array([len(window.tokens) for window in windows])
    optional = np.array([(gold[own] == UNLABELLED).all() for own in rows])
    wanted = max(_FEWEST_TOKENS, tokens[~optional].sum())
    if tokens[optional].sum() <= wanted:
        return [1.0] * len(windows)
    alike = np.array([likeness[own].sum() + 1e-6 for own in rows])
    shares = _BY_CHANCE / tokens[optional].sum() + (1 - _BY_CHANCE) * alike / tokens / alike[optional].sum()
    chances: list[float] = np.where(optional, np.minimum(1, wanted * shares), 1.0).tolist()
    return chances
