"""Trains the networks with torch, and the logistics with scikit-learn."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from torch.nn.functional import binary_cross_entropy_with_logits

from streamer.fitting.examples import Examples
from streamer.linking.linker import Doubles, Logistic, Network, Perceptron, Scaling

T = TypeVar("T")

_MEMBERS = 4
_UNITS = 40
_EPOCHS = 10
_BATCH = 512
_LEAST_STEPS = 60  # in an epoch: a small set is passed over several times
_RATE, _RATE_GOING_ON = 6e-3, 2e-3
_DECAY = 4e-5
_ANCHOR = 20  # the precision of a prior around the starting weights, which few examples cannot overcome
_DIGITS = 4


def train_network(
    names: Sequence[str],
    train: Examples,
    dev: Examples,
    start: Network | None = None,
    offset: str | None = None,
    *,
    epochs: int = _EPOCHS,
) -> Network:
    """Train a network on the features `names`, and return the epoch that does best on `dev`.

    It goes on from `start`, and keeps that if no epoch is better. Features that `start` lacks are added to it.
    """
    start = _widened(start, names, train) if start and len(train) else start
    if start and (not len(train) or not len(dev) or train.right.min() == train.right.max()):
        return start
    trained = list(_epochs(names, train, start, start.offset if start else offset, epochs))
    return min([start, *trained] if start else trained, key=lambda network: _loss(network, dev, names))


def train_logistic(features: Doubles, right: NDArray[np.bool_], weights: Doubles) -> Logistic:
    scaler = StandardScaler().fit(features)
    model = LogisticRegression(max_iter=500).fit(scaler.transform(features), right, sample_weight=weights)
    slopes = model.coef_[0] / scaler.scale_
    bias = float(model.intercept_[0] - slopes @ scaler.mean_)
    return Logistic(weights=slopes.round(_DIGITS).tolist(), bias=round(bias, _DIGITS))


def _epochs(
    names: Sequence[str], train: Examples, start: Network | None, offset: str | None, epochs: int
) -> Iterator[Network]:
    """Train all members at once, each on its own loss, and yield the network after every other epoch."""
    scaling = start.scaling if start else _fit_scaling(names, train)
    offsets = train.features[:, names.index(offset)] if offset else np.zeros(len(train))
    columns = scaling(train.features, names), offsets, train.right, train.weights / train.weights.mean()
    inputs, base, right, weights = (torch.tensor(column, dtype=torch.float32) for column in columns)
    draw = torch.Generator().manual_seed(0)
    layers = _layers(start.members) if start else _random_layers(inputs.shape[1], draw)
    anchors = [layer.clone() if start else torch.zeros_like(layer) for layer in layers]
    pull = _DECAY + (_ANCHOR / float(train.weights.sum()) if start else 0)
    hidden, hidden_bias, output, bias = (layer.requires_grad_() for layer in layers)
    steps = max(_LEAST_STEPS, math.ceil(len(train) / _BATCH))
    rate = _RATE_GOING_ON if start else _RATE
    optimiser = torch.optim.Adam(layers, rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.02, epochs * steps)
    for epoch in range(1, epochs + 1):
        with torch.enable_grad():  # the host may have switched it off
            for rows in torch.randint(len(train), (steps, _BATCH), generator=draw):
                units = torch.relu(torch.addmm(hidden_bias, inputs[rows], hidden)) * output
                logits = units.view(_BATCH, len(bias), -1).sum(2) + bias + base[rows, None]
                targets = right[rows, None].expand_as(logits)
                loss = binary_cross_entropy_with_logits(logits, targets, weights[rows, None]) * len(bias)
                for layer, anchor, slope in zip(layers, anchors, torch.autograd.grad(loss, layers), strict=True):
                    layer.grad = slope + pull * (layer.detach() - anchor)
                optimiser.step()
                schedule.step()
        if epoch % 2 == 0:
            yield Network(scaling=scaling, members=_members(layers), offset=offset)


def _random_layers(inputs: int, draw: torch.Generator) -> list[torch.Tensor]:
    units = _MEMBERS * _UNITS
    hidden = torch.randn(inputs, units, generator=draw) / math.sqrt(inputs)
    return [hidden, torch.zeros(units), torch.randn(units, generator=draw) / _UNITS, torch.zeros(_MEMBERS)]


def _layers(members: Sequence[Perceptron]) -> list[torch.Tensor]:
    """Put the members side by side: (inputs, units), (units,), (units,) and (members,)."""
    parts = zip(*((m.hidden, m.hidden_bias, m.output, [m.output_bias]) for m in members), strict=True)
    return [torch.tensor(np.hstack(part), dtype=torch.float32) for part in parts]


def _members(layers: Sequence[torch.Tensor]) -> list[Perceptron]:
    parts = (np.split(layer.detach().double().numpy().round(_DIGITS), len(layers[-1]), axis=-1) for layer in layers)
    return [
        Perceptron(hidden=hidden.tolist(), hidden_bias=bias.tolist(), output=output.tolist(), output_bias=last[0])
        for hidden, bias, output, last in zip(*parts, strict=True)
    ]


def _fit_scaling(names: Sequence[str], train: Examples) -> Scaling:
    optional = [name for index, name in enumerate(names) if np.isnan(train.features[:, index]).any()]
    unscaled = Scaling(features=list(names), optional=optional, mean=[], scale=[])
    values = unscaled.expand(train.features, names)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a feature may never be known
        mean, spread = np.nan_to_num(np.nanmean(values, axis=0)), np.nan_to_num(np.nanstd(values, axis=0))
    # The constant keeps a rare flag from looking enormous.
    return unscaled.model_copy(update={"mean": _plain(mean), "scale": _plain(spread + 0.05)})


def _widened(network: Network, names: Sequence[str], train: Examples) -> Network:
    """Give the network the features of `names` that it lacks, with weights of 0, so that it still computes the same."""
    old = network.scaling
    if not (lacking := old.lacking(names)):
        return network
    new = _fit_scaling(lacking, replace(train, features=train.features[:, [names.index(name) for name in lacking]]))

    def merged(own: list[T], added: list[T]) -> list[T]:  # the features come first, and then their flags
        known, fresh = len(old.features), len(new.features)
        return own[:known] + added[:fresh] + own[known:] + added[fresh:]

    scaling = Scaling(
        features=old.features + new.features,
        optional=old.optional + new.optional,
        mean=merged(old.mean, new.mean),
        scale=merged(old.scale, new.scale),
    )
    members = [
        member.model_copy(update={"hidden": merged(member.hidden, [[0.0] * len(member.output)] * len(new.mean))})
        for member in network.members
    ]
    return Network(scaling=scaling, members=members, offset=network.offset)


def _plain(values: Doubles) -> list[float]:
    return [round(value, _DIGITS) for value in values.tolist()]


def _loss(network: Network, examples: Examples, names: Sequence[str]) -> float:
    probabilities = np.clip(network(examples.features, names), 1e-5, 1 - 1e-5)
    losses = -examples.right * np.log(probabilities) - (1 - examples.right) * np.log(1 - probabilities)
    return float(np.average(losses, weights=examples.weights))
