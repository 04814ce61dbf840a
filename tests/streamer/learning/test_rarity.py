import numpy as np
import pytest

from streamer.learning.descent import plan_batches
from streamer.learning.methods import Training
from streamer.learning.rarity import chances_in_epoch, estimate_rarity
from streamer.learning.windows import Window


def words(labelled_share, unlabelled_share):
    """2,000 labelled words and 8,000 others, ten to a document. One feature tells the type."""
    rng = np.random.default_rng(0)
    of_type = np.r_[rng.random(2000) < labelled_share, rng.random(8000) < unlabelled_share]
    features = rng.normal(size=(10_000, 4)).astype(np.float32)
    features[:, 0] += 6 * of_type
    return features, np.r_[of_type[:2000], [-1] * 8000], np.arange(10_000) // 10


def test_labels_picked_for_the_type_are_found_out():
    rarity = estimate_rarity(*words(0.3, 0.05))
    assert rarity.hidden == pytest.approx(400 / 600, rel=0.3)
    assert rarity.leak == pytest.approx((400 / 1000) / (7600 / 9000), rel=0.3)


def test_labels_like_the_stream_leave_unlabelled_words_unknown():
    assert estimate_rarity(*words(0.2, 0.2)).leak > 0.95


def test_labels_in_a_single_document_count_as_unbiased():
    features, gold, _ = words(0.3, 0.01)
    rarity = estimate_rarity(features, gold, np.r_[[0] * 2000, np.arange(8000)])
    assert (rarity.hidden, rarity.leak) == (4, 1)


def test_an_epoch_has_all_labelled_windows_and_favours_unlabelled_ones_like_the_type():
    windows = [Window(np.zeros(100, int), np.arange(1), np.zeros((1, 3), int))] * 520
    gold, likeness = np.r_[[0] * 20, [-1] * 500], np.r_[[0.0] * 20, [1.0] * 50, [0.0] * 450]
    chances = chances_in_epoch(windows, gold, likeness)
    assert chances == pytest.approx([1] * 20 + [0.7] * 50 + [1 / 30] * 450, rel=0.01)
    drawn = np.bincount(np.concatenate(plan_batches(windows, Training(epochs=20), chances)), minlength=520)
    assert set(drawn[:20]) == {20}
    assert (drawn[20:70].mean(), drawn[70:].mean()) == pytest.approx((14, 2 / 3), rel=0.2)
