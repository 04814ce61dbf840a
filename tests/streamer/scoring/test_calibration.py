import pytest

from streamer.scoring.calibration import expected_calibration_error, reliability


def test_gaps_are_weighted_by_their_bins_and_do_not_cancel():
    bins = reliability([(1.0, True), (0.9, False), (0.95, True), (0.25, True)])
    assert bins == [(1, 0.25, 1), pytest.approx((3, 0.95, 2 / 3))]
    assert expected_calibration_error(bins) == pytest.approx((0.75 + 3 * (0.95 - 2 / 3)) / 4)


def test_no_decisions_have_no_error():
    assert expected_calibration_error(reliability([])) is None
