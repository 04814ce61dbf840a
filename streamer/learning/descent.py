"""Runs the gradient steps of one task."""

import random
from collections.abc import Sequence

import numpy as np
import torch

from streamer.errors import StreamerError
from streamer.learning.checkpoints import Checkpoints
from streamer.learning.layers import layer_stack
from streamer.learning.methods import NARROW, Training
from streamer.learning.objectives import Objective
from streamer.learning.tagger import TrainableTagger, half_precision
from streamer.learning.windows import Window, batch_by_length, word_rows
from streamer.progress import Progress


def plan_batches(windows: Sequence[Window], training: Training, chances: Sequence[float] = ()) -> list[list[int]]:
    """Return the batches of all epochs. They follow from the seed, so a checkpoint needs only a step number.

    `chances` has each window's chance of being in an epoch. Without it, every epoch has all.
    """
    rng = random.Random(training.seed)

    def epoch() -> list[list[int]]:
        drawn = [index for index in range(len(windows)) if not chances or rng.random() < chances[index]]
        batches = batch_by_length(
            [windows[index] for index in drawn],
            max_windows=training.batch_windows,
            max_tokens=training.batch_tokens,
            rng=rng,
        )
        return [[drawn[place] for place in batch] for batch in batches]

    first = epoch()
    return first + [batch for _ in range(training.epochs_for(len(first)) - 1) for batch in epoch()]


@torch.random.fork_rng(devices=[])  # seeding the steps must not reseed the host program
def descend(
    tagger: TrainableTagger,
    windows: Sequence[Window],
    objective: Objective,
    training: Training,
    *,
    lr_scale: float,
    later: Objective | None = None,
    chances: Sequence[float] = (),
    checkpoints: Checkpoints | None,
    fingerprint: str,
    progress: Progress,
) -> None:
    """Train `tagger` in place, its encoder at `lr_scale` times the learning rate: 0 freezes it.

    `later` takes the place of `objective` in the second half of the steps. `plan_batches` takes `chances`.
    On a CPU, a run resumed from `checkpoints` ends with the same weights as an unbroken one.
    """
    encoder_rate = lr_scale * training.learning_rate * min(1.0, NARROW / tagger.head.in_features)
    tagger.network.requires_grad_(lr_scale > 0)
    if depth := windows[0].depth:
        tagger.network.requires_grad_(False)
        layer_stack(tagger.network)[depth:].requires_grad_(lr_scale > 0)
    # A task holds few of the vocabulary's words and positions; moving those alone would skew the rest.
    for module in tagger.network.modules():
        if isinstance(module, torch.nn.Embedding):
            module.requires_grad_(False)
    encoder = [parameter for parameter in tagger.network.parameters() if parameter.requires_grad]
    head = list(tagger.head.parameters())
    # No weight decay: it would wear down the rows of old tags, which some methods promise not to touch.
    optimiser = torch.optim.AdamW([{"params": encoder}, {"params": head}], weight_decay=0.0, fused=True)
    scaler = torch.amp.GradScaler(enabled=half_precision(tagger.device) == torch.float16)
    batches, rows = plan_batches(windows, training, chances), word_rows(windows)
    start = checkpoints.restore(fingerprint, tagger, optimiser) if checkpoints else 0

    tagger.train(lr_scale > 0 and not depth)  # a few layers hardly overfit, and dropout is slow on a CPU
    progress("training", start, len(batches))
    for step in range(start, len(batches)):
        # Seeding dropout by step spares the checkpoint the generator's state.
        torch.manual_seed(training.seed * 1_000_003 + step)
        share = min((step + 1) / (0.1 * len(batches)), (len(batches) - step) / (0.9 * len(batches)), 1.0)
        optimiser.param_groups[0]["lr"] = share * encoder_rate
        optimiser.param_groups[1]["lr"] = share * training.head_learning_rate
        features = tagger([windows[index] for index in batches[step]])
        words = torch.from_numpy(np.concatenate([rows[index] for index in batches[step]]))
        current = later if later and 2 * step >= len(batches) else objective
        loss = current(tagger.head, features, words)
        if not loss.isfinite():
            raise StreamerError(f"training diverged at step {step + 1}: lower the learning rate")
        scaler.scale(loss).backward()
        scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(encoder + head, 1.0, foreach=True)
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        if checkpoints:
            checkpoints.save_if_due(fingerprint, step + 1, tagger, optimiser)
        progress("training", step + 1, len(batches))
    tagger.eval()
