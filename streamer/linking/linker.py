"""The fitted numbers behind the decisions. scikit-learn trains them, and they are kept as plain JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from streamer.errors import InputError
from streamer.kb.lexicon import Lexicon
from streamer.settings import Settings
from streamer.vectors import Floats

Doubles = NDArray[np.float64]

DEFAULTS = "defaults.json"
_DIGITS = 5  # scores are rounded, so the order in which BLAS sums cannot show
_REACH = 6  # standard deviations; no input counts for more, however unlike the training data


def chance(logits: Doubles) -> Doubles:
    chances: Doubles = np.round(1 / (1 + np.exp(-np.clip(logits, -30, 30))), _DIGITS)
    return chances


def log_odds(chances: Doubles) -> Doubles:
    bounded = np.clip(chances, 1e-4, 1 - 1e-4)
    logits: Doubles = np.log(bounded / (1 - bounded))
    return logits


class Logistic(BaseModel):
    weights: list[float]
    bias: float

    def __call__(self, features: Doubles) -> Doubles:
        return chance(features @ np.array(self.weights) + self.bias)


class Scaling(BaseModel):
    """Features are found by name, so a stored linker still works when later versions compute more of them."""

    features: list[str]
    optional: list[str]  # those that can be unknown; each gets a flag
    mean: list[float]
    scale: list[float]

    def expand(self, table: Floats, names: Sequence[str]) -> Doubles:
        values = table[:, [names.index(name) for name in self.features]].astype(np.float64)
        unknown = np.isnan(table[:, [names.index(name) for name in self.optional]])
        return np.hstack([np.sign(values) * np.log1p(np.abs(values)), unknown])

    def __call__(self, table: Floats, names: Sequence[str]) -> Doubles:
        scaled: Doubles = np.nan_to_num((self.expand(table, names) - self.mean) / self.scale)
        return np.clip(scaled, -_REACH, _REACH)


class Perceptron(BaseModel):
    """One hidden layer of rectified units."""

    hidden: list[list[float]]  # (inputs, units)
    hidden_bias: list[float]
    output: list[float]
    output_bias: float


class Network(BaseModel):
    """A few perceptrons, whose logits are averaged."""

    scaling: Scaling
    members: list[Perceptron]

    @cached_property
    def _stacked(self) -> tuple[Doubles, Doubles, Doubles, float]:
        return (
            np.hstack([member.hidden for member in self.members]),
            np.hstack([member.hidden_bias for member in self.members]),
            np.hstack([member.output for member in self.members]) / len(self.members),
            sum(member.output_bias for member in self.members) / len(self.members),
        )

    def __call__(self, table: Floats, names: Sequence[str]) -> Doubles:
        """The chance for each row of `table`, whose columns are `names`."""
        hidden, hidden_bias, output, bias = self._stacked
        return chance(np.maximum(self.scaling(table, names) @ hidden + hidden_bias, 0) @ output + bias)


class Linker(BaseModel):
    rank: Network  # does this chain name this background entity?
    same: Network  # if neither is in the KB, do these two chains name one entity?
    link_threshold: float
    same_threshold: float
    kb_confidence: Logistic
    new_confidence: Logistic
    nil: dict[str, Logistic] = {}  # the paper's predictor, by its comma-joined features
    cluster_thresholds: dict[str, list[float]] = {}  # by the paper's clusterer


def check_fitted(settings: Settings, linker: Linker | None) -> None:
    """Refuse settings whose numbers only `fit` can give, unless it gave them to `linker`."""
    predictors, clusterers = (linker.nil, linker.cluster_thresholds) if linker else ({}, {})
    no_predictor = settings.decision == "logistic" and ",".join(settings.nil_features) not in predictors
    if no_predictor or settings.clusterer not in ("pairwise", *clusterers):
        part = "NIL predictor" if no_predictor else f"clusterer {settings.clusterer}"
        raise InputError(f"the paper's {part} has to be fitted first: run `streamer fit` with the same settings")


@cache
def default_linker() -> Linker:
    """What serves until `fit`. benchmarks/defaults.py makes it."""
    return Linker.model_validate_json(files("streamer.linking").joinpath(DEFAULTS).read_bytes())


@dataclass(frozen=True)
class Rules:
    """All that the link, NIL and cluster stages know, apart from the batch."""

    settings: Settings
    linker: Linker
    lexicon: Lexicon
