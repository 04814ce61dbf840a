"""Trains the networks and logistics with scikit-learn."""

import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from streamer.fitting.examples import Examples
from streamer.linking.linker import Doubles, Logistic, Network, Perceptron, Scaling

_MEMBERS = 4
_UNITS = 32
_PATIENCE = 3
_MOST_EPOCHS = 20
_LEAST_EXAMPLES = 10_000  # in an epoch: a small set is passed over several times
_DIGITS = 4


def train_network(names: Sequence[str], train: Examples, dev: Examples, start: Network | None = None) -> Network:
    """The epoch that does best on `dev`. It goes on from `start`, and keeps that if no epoch is better."""
    if start and (train.right.all() or not train.right.any() or not len(dev)):
        return start
    best, lowest, waited = start, _loss(start, dev, names) if start else np.inf, 0
    for network in islice(_epochs(names, train, start), _MOST_EPOCHS):
        loss = _loss(network, dev, names)
        best, lowest, waited = (network, loss, 0) if loss < lowest else (best, lowest, waited + 1)
        if waited == _PATIENCE:
            break
    return best or network


def train_logistic(features: Doubles, right: NDArray[np.bool_], weights: Doubles) -> Logistic:
    scaler = StandardScaler().fit(features)
    model = LogisticRegression(max_iter=500).fit(scaler.transform(features), right, sample_weight=weights)
    slopes = model.coef_[0] / scaler.scale_
    bias = float(model.intercept_[0] - slopes @ scaler.mean_)
    return Logistic(weights=slopes.round(_DIGITS).tolist(), bias=round(bias, _DIGITS))


def _epochs(names: Sequence[str], train: Examples, start: Network | None) -> Iterator[Network]:
    scaling = start.scaling if start else _fit_scaling(names, train)
    inputs = scaling(train.features, names).astype(np.float32)
    weights = train.weights / train.weights.mean()
    models = []
    for seed in range(_MEMBERS):
        rate = 3e-4 if start else 1e-3
        model = MLPClassifier((_UNITS,), alpha=0.03, learning_rate_init=rate, random_state=np.random.RandomState(seed))
        if start:
            model.partial_fit(inputs[:1], train.right[:1], classes=[False, True])  # makes the arrays to fill
            _load(model, start.members[seed])
        models.append(model)
    while True:
        for model in models * min(10, math.ceil(_LEAST_EXAMPLES / len(train))):
            model.partial_fit(inputs, train.right, weights, classes=[False, True])
        yield Network(scaling=scaling, members=[_perceptron(model) for model in models])


def _fit_scaling(names: Sequence[str], train: Examples) -> Scaling:
    optional = [name for at, name in enumerate(names) if np.isnan(train.features[:, at]).any()]
    unscaled = Scaling(features=list(names), optional=optional, mean=[], scale=[])
    values = unscaled.expand(train.features, names)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a feature may never be known
        mean, spread = np.nan_to_num(np.nanmean(values, axis=0)), np.nan_to_num(np.nanstd(values, axis=0))
    # The constant keeps a rare flag from looking enormous.
    return unscaled.model_copy(update={"mean": _plain(mean), "scale": _plain(spread + 0.05)})


def _load(model: MLPClassifier, member: Perceptron) -> None:
    model.coefs_[0][:], model.intercepts_[0][:] = member.hidden, member.hidden_bias
    model.coefs_[1][:, 0], model.intercepts_[1][:] = member.output, member.output_bias


def _perceptron(model: MLPClassifier) -> Perceptron:
    return Perceptron(
        hidden=[_plain(row) for row in model.coefs_[0]],
        hidden_bias=_plain(model.intercepts_[0]),
        output=_plain(model.coefs_[1][:, 0]),
        output_bias=_plain(model.intercepts_[1])[0],
    )


def _plain(values: Doubles) -> list[float]:
    return [round(value, _DIGITS) for value in values.tolist()]


def _loss(network: Network, examples: Examples, names: Sequence[str]) -> float:
    chances = np.clip(network(examples.features, names), 1e-5, 1 - 1e-5)
    return float(-np.average(np.log(np.where(examples.right, chances, 1 - chances)), weights=examples.weights))
