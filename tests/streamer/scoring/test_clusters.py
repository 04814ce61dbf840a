"""The cluster metrics, against scorch and by hand."""

import random

import pytest
from scorch import scores

from streamer.scoring import strict
from streamer.scoring.clusters import b_cubed, ceaf_e, muc


def as_sets(labels):
    return [{at for at, label in enumerate(labels) if label == each} for each in set(labels)]


def labellings(seed):
    draw = random.Random(seed)
    gold = [draw.randrange(draw.randint(1, 15)) for _ in range(draw.randint(1, 60))]
    return gold, [each // 2 if draw.random() < 0.6 else draw.randrange(20) for each in gold]


@pytest.fixture(params=["dense", "sparse"])
def solver(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(strict, "_MOST_CELLS", 0)


@pytest.mark.parametrize(("ours", "theirs"), [(muc, scores.muc), (b_cubed, scores.b_cubed), (ceaf_e, scores.ceaf_e)])
def test_each_metric_agrees_with_scorch(ours, theirs, solver):
    for gold, predicted in map(labellings, range(100)):
        score = ours(gold, predicted)
        found = [score.recall or 0, score.precision or 0, score.f1 or 0]
        assert found == pytest.approx(theirs(as_sets(gold), as_sets(predicted)))


def test_two_entities_taken_for_one():
    gold, predicted = "aaabb", "xxxxx"
    assert muc(gold, predicted) == (3 / 4, 1)
    assert b_cubed(gold, predicted) == pytest.approx((13 / 25, 1))
    assert ceaf_e(gold, predicted) == (6 / 8, 3 / 8)


def test_a_metric_with_nothing_to_count_is_undefined_and_not_zero():
    assert [metric([], []).f1 for metric in (muc, b_cubed, ceaf_e)] == [None] * 3
    assert muc("abc", "xyz").f1 is None
    assert muc("aac", "xyz").f1 == 0


def test_the_pairing_is_the_best_and_not_the_greedy_one(solver):
    assert strict.best_pairing({("a", "x"): 3, ("a", "y"): 2, ("b", "x"): 2}) == {("a", "y"), ("b", "x")}
    assert strict.best_pairing({("a", "x"): 5, ("a", "y"): 1, ("b", "x"): 1}) == {("a", "x")}


def test_duplicates_and_false_merges_both_cost(solver):
    gold = ["kb", "kb", "a", "a", "a", "b", "c"]
    predicted = ["kb", "new:9", "new:1", "new:1", "new:2", "new:1", None]
    right = strict.strictly_right(gold, predicted, {"kb"})
    assert (right[:2], sum(right[2:6]), right[6]) == ([True, False], 2, False)
