"""Makes a linker from labelled documents: it is trained on train, and its settings are chosen on dev."""

from collections.abc import Sequence
from dataclasses import replace

from streamer.fitting.confidence import Outcome, calibrate, is_better, replay_outcomes
from streamer.fitting.examples import identity_examples, rank_examples, stream_examples
from streamer.fitting.labelled import Labelled, with_aliases
from streamer.fitting.paper import fit_clusterer, fit_nil_predictor
from streamer.fitting.thresholds import choose_link_threshold
from streamer.fitting.training import train_network
from streamer.fitting.weighing import weighing_examples
from streamer.linking.features.identity import IDENTITY
from streamer.linking.features.ranking import RANK
from streamer.linking.features.weighing import WEIGHING
from streamer.linking.linker import Linker, LinkerContext, Network, default_linker
from streamer.linking.overlay import Overlay
from streamer.progress import Progress, silent
from streamer.workspace.commands.linkers import LearntAlias

_STEPS = 5
_LEARNT_PRIOR = 0.8


def fit_linker(
    train: Sequence[Labelled],
    dev: Sequence[Labelled],
    overlay: Overlay,
    aliases: Sequence[LearntAlias],
    progress: Progress = silent,
    start: Linker | None = None,
    *,
    networks: bool = True,
) -> tuple[Linker, list[Outcome]]:
    """Fit a linker, and give its outcomes on dev. It goes on from `start` or the default, so few labels move it little.

    Without `networks` it keeps those, with their thresholds and calibration: there is no dev to choose them on.
    """
    settings, informed = overlay.settings, with_aliases(overlay, aliases)
    start = start or default_linker()
    linker = start.model_copy()
    context = LinkerContext(settings, linker, overlay.snapshot.lexicon)
    decides = networks and settings.decision == "network"
    if decides:
        linker.learnt_prior = 0
    else:  # a network that has not met these labels would doubt a lone one of a name that is unlike the title
        linker.learnt_prior = _LEARNT_PRIOR
    progress("Fitting", 0, _STEPS)
    if decides:
        examples = stream_examples(train, overlay, aliases)
        linker.rank = train_network(RANK, examples, rank_examples(dev, informed), linker.rank)
    if settings.decision == "logistic":
        linker.nil = {",".join(settings.nil_features): fit_nil_predictor(train, informed, settings)}
    progress("Fitting", 1, _STEPS)
    if decides or (networks and (settings.clusterer == "pairwise" or settings.repair)):
        pairs, held_out = identity_examples(train, overlay), identity_examples(dev, overlay)
        linker.same = train_network(IDENTITY, pairs, held_out, linker.same)
    if settings.clusterer != "pairwise":
        linker.cluster_thresholds = {settings.clusterer: fit_clusterer(settings.clusterer, dev, overlay)}
    progress("Fitting", 2, _STEPS)
    if decides:
        examples = weighing_examples(train, overlay, context, aliases)
        linker.weigh = train_network(WEIGHING, examples, weighing_examples(dev, informed, context), linker.weigh)
        progress("Fitting", 3, _STEPS)
        linker.rank, outcomes = _choose_ranker(start.rank, dev, informed, context)
        linker.link_threshold = choose_link_threshold(outcomes, linker.link_threshold)
    progress("Fitting", 4, _STEPS)
    outcomes = replay_outcomes(dev, informed, context)
    progress("Fitting", _STEPS, _STEPS)
    return calibrate(linker, outcomes) if decides else linker, outcomes


def _choose_ranker(
    earlier: Network, dev: Sequence[Labelled], overlay: Overlay, context: LinkerContext
) -> tuple[Network, list[Outcome]]:
    """Give the fitted ranker, or the earlier one if a replay of dev is better under it, with that replay's outcomes.

    Among namesakes a ranker can fit train so closely that it overrules their profiles.
    """
    fitted, outcomes = context.linker.rank, replay_outcomes(dev, overlay, context)
    if fitted is earlier:
        return fitted, outcomes
    before = replay_outcomes(dev, overlay, replace(context, linker=context.linker.model_copy(update={"rank": earlier})))
    return (earlier, before) if is_better(before, outcomes) else (fitted, outcomes)
