"""Defines the loss terms of IS3 (Qiu et al., 2024) and of its baselines.

Logits are (words, tags), with O first and the `known` old tags before the new ones. A term gives one
value for each word: how they are averaged is the method's choice.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _old_entity_factor(tags: int, known: int, delta: float, device: torch.device) -> Tensor:
    factor = torch.ones(tags, device=device)
    factor[1:known] = delta
    return factor


def debiased_cross_entropy(logits: Tensor, gold: Tensor, *, known: int, delta: float) -> Tensor:
    """Compute Eq. 4: a cross-entropy in which the competing logits of old entity tags count `delta` times."""
    factor = _old_entity_factor(logits.shape[1], known, delta, logits.device).repeat(len(gold), 1)
    factor.scatter_(1, gold[:, None], 1.0)
    return functional.cross_entropy(logits * factor, gold, reduction="none")


def gradient_scaled_cross_entropy(
    features: Tensor, head: nn.Linear, gold: Tensor, *, known: int, delta: float
) -> Tensor:
    """Compute the loss of the authors' code: plain cross-entropy, with `delta` times its gradient for old tags."""
    factor = _old_entity_factor(head.out_features, known, delta, features.device)[:, None]
    weight = factor * head.weight + (1 - factor) * head.weight.detach()
    return functional.cross_entropy(functional.linear(features, weight, head.bias), gold, reduction="none")


def distillation(logits: Tensor, teacher: Tensor) -> Tensor:
    """Compute the KL divergence from the teacher's probabilities (words, known) to the student's.

    The student is normalised over all tags and not again over the old ones: that keeps new tags off
    the words labelled O.
    """
    student = logits.log_softmax(1)[:, : teacher.shape[1]]
    return functional.kl_div(student, teacher, reduction="none").sum(1)


def prototype_loss(head: nn.Linear, prototypes: Tensor, tags: Tensor) -> Tensor:
    """Compute Eq. 5: the cross-entropy of the head on each old tag's prototype (prototypes, hidden)."""
    return functional.cross_entropy(head(prototypes), tags, reduction="none")


def partial_cross_entropy(logits: Tensor, targets: Tensor, pooled: Tensor) -> Tensor:
    """Compute the cross-entropy against `targets` (words, tags), in which O stands for any of the `pooled` tags.

    A word of unlabelled text that the teacher calls O may well be of the new type. `pooled` (words, tags) says, for
    each word, how far each tag's probability counts for O: from 0, not at all, to 1 if it cannot be told from O.
    """
    student = logits.log_softmax(1)
    outside = (student + pooled.log()).logsumexp(1)
    return -targets[:, 0] * outside - (targets[:, 1:] * student[:, 1:]).sum(1)
