"""Fits the head to this task and to all earlier ones at once, which is what `default` adds to distillation.

A task's sentences rarely hold the old types, so nothing in them tells the head that a country is not a
state. Features drawn from the earlier tasks' prototypes do.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from streamer.learning.losses import partial_cross_entropy
from streamer.learning.prototypes import Prototype
from streamer.learning.tags import OUTSIDE, UNLABELLED

_TEACHER_TEMPERATURE = 0.5
_SURE, _DOUBTED = 0.85, 0.6  # probabilities of a name, in self-training
_SAMPLES = 200
_OUTSIDE_SAMPLES = 1000
_PENALTY = 3e-4
_ITERATIONS = 50


@dataclass(frozen=True, slots=True)
class Targets:
    """The training targets of a task: the arguments of `partial_cross_entropy`, both (words, tags)."""

    shares: Tensor
    pooled: Tensor

    @classmethod
    def from_task(cls, gold: Tensor, teacher_logits: Tensor | None, labelled: Sequence[int], tags: int) -> "Targets":
        """Take the gold tag where it names an entity, and else the teacher's probabilities.

        These are sharpened, or the tagger would grow less certain with every task.

        `labelled` are the entity tags that the task marks. A word labelled O is none of them, whatever the
        teacher says; an unlabelled word may be any of them.
        """
        own = list(labelled)
        logits = torch.full((len(gold), tags), -torch.inf)
        if teacher_logits is None:
            logits[:, OUTSIDE] = 0.0
        else:
            logits[:, : teacher_logits.shape[1]] = teacher_logits / _TEACHER_TEMPERATURE
        unlabelled = gold == UNLABELLED
        logits[unlabelled, OUTSIDE] = logits[unlabelled][:, [OUTSIDE, *own]].logsumexp(1)
        logits[:, own] = -torch.inf
        shares = logits.softmax(1)
        shares[gold > OUTSIDE] = functional.one_hot(gold[gold > OUTSIDE], tags).float()
        pooled = torch.zeros_like(shares)
        pooled[:, OUTSIDE] = 1.0
        pooled[:, own] = unlabelled[:, None].float()
        return cls(shares, pooled)

    def leaking(self, leaks: Tensor, labelled: Sequence[int], doubted: Tensor) -> "Targets":
        """Let the `labelled` tags count `leaks` (words,) times for O, and for the old tags of `doubted` words.

        An unlabelled word then speaks against the task's types, but so mildly that one of them can pass for it.
        """
        shares, pooled = self.shares.clone(), self.pooled.clone()
        pooled[doubted] = shares[doubted] / shares[doubted].amax(1, keepdim=True)
        pooled[:, list(labelled)] = leaks[:, None] * self.pooled[:, list(labelled)]
        shares[doubted] = functional.one_hot(torch.tensor(OUTSIDE), shares.shape[1]).float()
        return Targets(shares, pooled)

    def self_labelled(self, logits: Tensor) -> "Targets":
        """Decide the unlabelled words by the student's `logits`: its tag where it is sure of a name, and O where not.

        Words in between stay unlabelled.
        """
        candidates = self.pooled > 0
        candidates[:, OUTSIDE] = False
        odds = logits.softmax(1) * candidates
        named, unlabelled = odds.sum(1), candidates.any(1)
        sure, shares, pooled = unlabelled & (named >= _SURE), self.shares.clone(), self.pooled.clone()
        shares[sure] = functional.one_hot(odds[sure].argmax(1), shares.shape[1]).float()
        pooled[sure | (named < _DOUBTED), 1:] = 0.0
        return Targets(shares, pooled)


def refit_head(
    head: nn.Linear,
    features: Tensor,
    targets: Targets,
    prototypes: Sequence[Prototype],
    *,
    anchor: Tensor,
    seed: int,
) -> None:
    """Fit `head` in place to `features` (words, hidden) and to draws from `prototypes`.

    A prototype weighs as much as the words that it stands for, which restores each type's true share.
    The weights are drawn towards `anchor` (tags, hidden), which decides the directions that neither covers.
    """
    generator = torch.Generator().manual_seed(seed)
    parts = [(features, targets.shares, targets.pooled)]
    parts += [_draw(prototype, head.out_features, generator) for prototype in prototypes]
    inputs, shares, pooled = (torch.cat(column).to(head.weight.device) for column in zip(*parts, strict=True))
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        loss = partial_cross_entropy(head(inputs), shares, pooled).sum() / len(features)
        loss = loss + _PENALTY * (head.weight - anchor).square().sum()
        loss.backward()
        return loss

    optimiser.step(evaluate)
    head.zero_grad()


def probability_of_taught(
    head: nn.Linear,
    features: Tensor,
    targets: Targets,
    seen: Tensor,
    prototypes: Sequence[Prototype],
    labelled: Sequence[int],
) -> Tensor:
    """Return each word's probability of a `labelled` tag, by a copy of `head` fitted to the `seen` words alone."""
    probe, some = deepcopy(head), Targets(targets.shares[seen], targets.pooled[seen])
    refit_head(probe, features[seen], some, prototypes, anchor=head.weight.detach(), seed=0)
    with torch.no_grad():
        probabilities: Tensor = probe(features.to(head.weight.device)).softmax(1)[:, list(labelled)].sum(1)
    return probabilities.cpu()


def _draw(prototype: Prototype, tags: int, generator: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
    count = _OUTSIDE_SAMPLES if prototype.tag == OUTSIDE else _SAMPLES
    shares = torch.zeros(count, tags)
    shares[:, prototype.tag] = prototype.words / count
    pooled = torch.ones(count, tags)
    pooled[:, list(prototype.labelled)] = 0.0
    return prototype.sample(count, generator), shares, pooled
