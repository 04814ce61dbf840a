"""Sets the targets of a task's unlabelled words, on which the teacher may be wrong and the new type may hide."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
import torch
from torch import Tensor, nn

from streamer.learning.rarity import chances_in_epoch, estimate_rarity
from streamer.learning.refit import Targets
from streamer.learning.tags import OUTSIDE, UNLABELLED
from streamer.learning.windows import Window
from streamer.records import Document

_LIKELY_TAUGHT = 0.5
_FEWEST_SHOWN = 5  # words
_ENOUGH_WORDS, _MOST_FAVOUR = 1_000, math.e


def spell_words(documents: Sequence[Document], windows: Sequence[Window]) -> list[str]:
    return [documents[document].text[start:end] for window in windows for document, start, end in window.words.tolist()]


def find_mistaken(words: Sequence[str], gold: Tensor, teacher_tags: Tensor, taught: Tensor) -> Tensor:
    """Mark the unlabelled words to which the teacher gives an old tag, though they are probably of the new type.

    Rehearsing a ship's name as a person would teach the tagger to miss it. Only old tags that also occur in the
    labelled text are doubted, since only those can be told from the new type. A word marked once is marked everywhere.
    """
    counts = torch.bincount(teacher_tags[gold == OUTSIDE], minlength=int(teacher_tags.max()) + 1)
    shown = counts[teacher_tags] >= _FEWEST_SHOWN
    named = (gold == UNLABELLED) & (teacher_tags != OUTSIDE)
    likely = set(compress(words, (named & shown & (taught >= _LIKELY_TAUGHT)).tolist()))
    return named & torch.tensor([word in likely for word in words])


def find_taught_spellings(words: Sequence[str], gold: Tensor) -> Tensor:
    """Mark the unlabelled words that the labelled text has mostly within mentions."""
    inside, outside = (Counter(compress(words, where.tolist())) for where in (gold > OUTSIDE, gold == OUTSIDE))
    return (gold == UNLABELLED) & torch.tensor([inside[word] > outside[word] for word in words])


def weigh_against_types(
    targets: Targets,
    windows: Sequence[Window],
    features: Tensor,
    gold: Tensor,
    labelled: Sequence[int],
    *,
    doubted: Tensor,
    spared: Tensor,
) -> tuple[Targets, list[float]]:
    """Let the unlabelled words, but for the `spared`, speak against the `labelled` tags as far as those are rare.

    Returns the new targets, and each window's chance of being in an epoch.
    """
    rarity = estimate_rarity(features.numpy(), gold.numpy(), np.concatenate([window.words[:, 0] for window in windows]))
    leaks = torch.where(spared, 1.0, rarity.leak)
    return targets.leaking(leaks, labelled, doubted), chances_in_epoch(windows, gold.numpy(), rarity.likeness)


@torch.no_grad()
def favour_if_few(head: nn.Linear, gold: Tensor, tags: Sequence[int]) -> None:
    """Raise the odds of `tags` if few words have them. Few labels against much unlabelled text make a tagger timid."""
    words = int(torch.isin(gold, torch.tensor(tags, dtype=gold.dtype)).sum())
    head.bias[list(tags)] += math.log(min(max(1, _ENOUGH_WORDS / max(1, words)), _MOST_FAVOUR))
