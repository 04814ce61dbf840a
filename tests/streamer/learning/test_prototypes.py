import pytest
import torch
from torch import nn
from torch.testing import assert_close

from streamer.errors import InputError
from streamer.learning.prototypes import FILE_NAME, follow_drift, load_prototypes, save_prototypes, summarise
from streamer.learning.refit import Targets, refit_head


def test_a_prototype_has_the_mean_and_covariance_of_its_words():
    features = torch.tensor([[3.0, 4.0], [-3.0, 4.0], [9.0, 9.0]])
    [prototype] = summarise(features, torch.tensor([1, 1, -1]), [1, 2])
    assert (prototype.tag, prototype.words) == (1, 2)
    assert_close(prototype.mean, torch.tensor([0.0, 4.0]))
    assert_close(prototype.unit_mean, torch.tensor([0.0, 0.8]))
    assert_close(prototype.spread.T @ prototype.spread, torch.tensor([[9.0, 0.0], [0.0, 0.0]]))


def test_prototypes_follow_a_drift_seen_only_on_other_words():
    torch.manual_seed(0)
    old, present = torch.randn(300, 4) + 2, torch.randn(2000, 4)
    slope = torch.eye(4) + 0.5 * torch.randn(4, 4)
    [prototype] = summarise(old, torch.ones(300, dtype=torch.long), [1])
    [moved] = follow_drift([prototype], present, present @ slope + 1)
    truth = (old @ slope + 1).mean(0)
    assert (moved.mean - truth).norm() < 0.15 * (prototype.mean - truth).norm()
    assert torch.equal(moved.unit_mean, prototype.unit_mean)


def test_refitting_keeps_an_old_tag_that_the_task_never_shows():
    torch.manual_seed(0)
    outside, old, new = (0.3 * torch.randn(100, 2) + torch.tensor(at) for at in ([0, 0], [4, 2], [4, -2]))
    gold = torch.tensor([0] * 100 + [2] * 100)
    targets = Targets.from_task(gold, None, labelled=[2], tags=3)

    def share_kept(prototypes):
        head = nn.Linear(2, 3)
        refit_head(head, torch.cat([outside, new]), targets, prototypes, anchor=torch.zeros(3, 2), seed=0)
        assert (head(new).argmax(1) == 2).all()
        return (head(old).argmax(1) == 1).float().mean()

    assert share_kept([]) == 0
    assert share_kept(summarise(old, torch.ones(100, dtype=torch.long), [1])) == 1


def test_prototypes_survive_a_file_and_a_damaged_one_is_named(tmp_path):
    saved = summarise(torch.randn(5, 3), torch.tensor([0, 0, 0, 0, 2]), [1, 2])
    save_prototypes(saved, tmp_path)
    loaded = load_prototypes(tmp_path)
    assert [(p.tag, p.words, p.labelled) for p in loaded] == [(0, 4, (1, 2)), (2, 1, (1, 2))]
    assert torch.equal(loaded[0].spread, saved[0].spread)
    (tmp_path / FILE_NAME).write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        load_prototypes(tmp_path)
