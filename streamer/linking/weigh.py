"""Weighs the candidates that names suggest by what else is known of them. Linking, clustering and repair all ask it."""

from collections.abc import Sequence
from typing import NamedTuple

from streamer.linking.features.weighing import WEIGHING, Contest, Option, weighing_features
from streamer.linking.linker import LinkerContext
from streamer.linking.profiles import Frequencies
from streamer.vectors import Floats

_LEAST_PRIOR = 0.02  # below it, nothing else can make up for another name


class Weighed(NamedTuple):
    """An option with its probability, and its WEIGHING features."""

    option: Option
    probability: float
    features: Floats


def is_worth_weighing(same_name: bool, prior: float) -> bool:
    return same_name or prior >= _LEAST_PRIOR


def weigh(contests: Sequence[Contest], frequencies: Frequencies, context: LinkerContext) -> list[list[Weighed]]:
    """Give each option of each contest its probability. A linker of the first release goes by the names alone."""
    options = [option for contest in contests for option in contest.options]
    table = weighing_features(contests, frequencies)
    network = context.linker.weigh
    probabilities = network(table, WEIGHING).tolist() if network else [option.prior for option in options]
    if context.observer:
        context.observer(contests, table, probabilities)
    weighed = map(Weighed, options, probabilities, table)
    return [[next(weighed) for _ in contest.options] for contest in contests]
