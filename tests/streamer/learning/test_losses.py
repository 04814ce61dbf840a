"""Every expected value is worked out by hand, from logits that are logarithms of small numbers."""

from dataclasses import replace
from math import log

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from streamer.learning import losses, objectives
from streamer.learning.methods import EXTENDNER, IS3
from streamer.learning.prototypes import summarise
from streamer.learning.refit import Targets


def logs(*rows):
    return torch.tensor(rows, dtype=torch.float32).log().requires_grad_()


def head_giving(*odds):
    """On the feature [1], the logits are the logarithms of `odds`."""
    head = nn.Linear(1, len(odds))
    head.load_state_dict({"weight": logs(odds).detach().T, "bias": torch.zeros(len(odds))})
    return head


def test_equation_4_scales_the_old_entity_logit_and_not_o():
    logits = logs([2, 16, 4])  # O, old, new; 16 ** 0.5 = 4, so the odds are 2 : 4 : 4
    loss = losses.debiased_cross_entropy(logits, torch.tensor([2]), known=2, delta=0.5)
    loss.backward()
    assert loss.item() == pytest.approx(log(10 / 4))
    assert_close(logits.grad, torch.tensor([[0.2, 0.5 * 0.4, 0.4 - 1]]))


def test_equation_4_leaves_the_gold_logit_alone_when_the_type_is_known():
    loss = losses.debiased_cross_entropy(logs([2, 4, 16]), torch.tensor([1]), known=3, delta=0.5)
    assert loss.item() == pytest.approx(log(10 / 4))


def test_gradient_scaling_touches_only_the_old_entity_weights():
    head, features = head_giving(2, 4, 4), torch.ones(1, 1, requires_grad=True)
    loss = losses.gradient_scaled_cross_entropy(features, head, torch.tensor([2]), known=2, delta=0.5)
    loss.backward()
    assert loss.item() == pytest.approx(log(10 / 4))
    assert_close(head.weight.grad, torch.tensor([[0.2], [0.5 * 0.4], [-0.6]]))
    assert_close(head.bias.grad, torch.tensor([0.2, 0.4, -0.6]))
    assert features.grad.item() == pytest.approx(0.2 * log(2) + 0.4 * log(4) - 0.6 * log(4))


def test_distillation_counts_the_share_of_new_tags_against_the_student():
    logits = logs([1, 1, 2])
    loss = losses.distillation(logits, torch.tensor([[0.5, 0.5]]))
    loss.backward()
    assert loss.item() == pytest.approx(log(2))  # renormalised, it would be 0
    assert_close(logits.grad, torch.tensor([[-0.25, -0.25, 0.5]]))


def test_prototype_loss():
    head = head_giving(1, 2, 1)  # on the prototype [2], the odds are 1 : 4 : 1
    loss = losses.prototype_loss(head, torch.tensor([[2.0]]), torch.tensor([1]))
    loss.backward()
    assert loss.item() == pytest.approx(log(6 / 4))
    assert_close(head.weight.grad, torch.tensor([[2 / 6], [-4 / 6], [2 / 6]]))


def test_partial_cross_entropy_lets_o_stand_for_the_pooled_tag():
    logits = logs([1, 4, 3])
    loss = losses.partial_cross_entropy(logits, torch.tensor([[0.75, 0.25, 0]]), torch.tensor([[1.0, 0, 1]]))
    loss.backward()
    assert loss.item() == pytest.approx(log(2))
    assert_close(logits.grad, torch.tensor([[1 / 8 - 0.75 / 4, 4 / 8 - 0.25, 3 / 8 - 0.75 * 3 / 4]]))


@pytest.mark.parametrize(
    ("method", "rows", "expected"),
    [
        (replace(IS3, delta=0.5), [0, 1, 2], log(10 / 4) + 2 * log(11) + 0.1 * log(22 / 16)),
        (
            replace(IS3, delta=0.5, debias="gradient"),
            [0, 1, 2],
            log(22 / 4) + 2 * log(11) + 0.1 * log(22 / 16),
        ),
        (IS3, [1, 2], 2 * log(11)),
        (EXTENDNER, [0, 1, 2], log(22 / 4) + 2 * log(11)),
    ],
)
def test_is3_averages_each_term_over_its_own_words(method, rows, expected):
    # The old tag's features are [3]: normalised, its prototype is [1].
    prototypes = summarise(torch.tensor([[3.0], [3.0]]), torch.tensor([1, 1]), [1])
    teacher = torch.tensor([[1.0, 0.0]] * 3)
    objective = objectives.Is3(method, torch.tensor([2, 0, 0]), teacher, prototypes if method != EXTENDNER else [])
    loss = objective(head_giving(2, 16, 4), torch.ones(len(rows), 1), torch.tensor(rows))
    assert loss.item() == pytest.approx(expected)


def test_ice_ignores_the_old_tags_and_the_o_row():
    head = head_giving(5, 7, 3)
    loss = objectives.Ice(torch.tensor([2]), [2])(head, torch.ones(1, 1), torch.tensor([0]))
    loss.backward()
    assert loss.item() == pytest.approx(log(4 / 3))
    assert_close(head.bias.grad, torch.tensor([0, 0, -0.25]))


def test_self_training_relabels_only_o():
    teacher = torch.tensor([[0.0, 1.0], [1.0, 0.0], [0.0, 1.0]])
    assert objectives.relabel_outside(torch.tensor([0, 0, 2]), teacher).tolist() == [1, 0, 2]


def test_an_unlabelled_word_speaks_mildly_against_the_new_tag_also_where_the_teacher_is_doubted():
    teacher = torch.tensor([[0.0, -50], [0, -50], [-50, 0], [-50, 0]])
    targets = Targets.from_task(torch.tensor([0, -1, -1, -1]), teacher, labelled=[2], tags=3)
    leaking = targets.leaking(torch.full((4,), 0.25), [2], doubted=torch.tensor([False, False, False, True]))
    loss = losses.partial_cross_entropy(logs(*[[1, 3, 4]] * 4), leaking.shares, leaking.pooled)
    assert loss.tolist() == pytest.approx([log(8), log(8 / 2), log(8 / 3), log(8 / 4)])


def test_targets_of_a_task_that_labels_a_known_tag_and_a_new_one():
    teacher = logs(*[[1, 2, 3]] * 3).detach()  # sharpened: 1 : 4 : 9
    targets = Targets.from_task(torch.tensor([3, 0, -1]), teacher, labelled=[2, 3], tags=4)
    assert_close(targets.shares, torch.tensor([[0, 0, 0, 1], [1 / 5, 4 / 5, 0, 0], [10 / 14, 4 / 14, 0, 0]]))
    assert targets.pooled.int().tolist() == [[1, 0, 0, 0], [1, 0, 0, 0], [1, 0, 1, 1]]
