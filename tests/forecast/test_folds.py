"""Dealing rows into folds."""

import numpy as np
import pytest
from scipy import stats

from costsweep._core.engine import Folds, Rows


def dealt(y_true, weights=None, clusters=None, deals=1, seed=0):
    """Return how often each row counts in each fold."""
    folds = Folds(Rows(y_true, None, weights).targets, clusters, deals, seed)
    return np.array([folds.held_counts(fold) for fold in range(len(folds))])


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("size", [11, 700, 20_001])
def test_each_fold_has_a_fifth_of_each_class(size):
    rng = np.random.default_rng(size)
    y_true = rng.permutation(size) < max(size // 50, 5)
    for held in dealt(y_true, deals=3).reshape(3, 5, size):
        assert (held.sum(axis=0) == 1).all()
        assert np.ptp(held @ y_true) <= 1
        assert np.ptp(held @ ~y_true) <= 1


def test_rows_of_no_weight_count_in_no_class():
    y_true, weights = np.arange(1000) < 100, np.tile([0.5, 0, 0, 0], 250)
    held = dealt(y_true, weights)
    assert (held @ (weights * y_true)).tolist() == [2.5] * 5
    assert not len(dealt(y_true, np.where(y_true, np.arange(1000) < 4, 1) / 2))


def test_neighbours_share_a_fold_as_often_as_any_rows():
    y_true = np.arange(40) < 10
    held = dealt(y_true, deals=4000)
    together = (held.T @ held / 4000)[10:, 10:][~np.eye(30, dtype=bool)]
    assert together == pytest.approx(np.full(len(together), 5 / 29), abs=0.025)


@pytest.mark.parametrize("copies", [3, 40, 10**12])
def test_a_whole_weight_is_divided_as_its_rows_would_be(copies):
    y_true, weights = np.arange(400) % 4 == 0, np.full(400, copies)
    held = dealt(y_true, weights)
    assert (held.sum(axis=0) == copies).all()
    assert (held % 1 == 0).all()
    assert held @ y_true == pytest.approx([20 * copies] * 5, rel=0.01)
    spread = ((held - copies / 5) ** 2).sum() / (copies / 5)
    assert 0.001 < stats.chi2.cdf(spread, 4 * 398) < 0.999


def test_clusters_stay_whole_and_share_out_the_positives():
    rng = np.random.default_rng(0)
    clusters = rng.integers(60, size=900)
    y_true = clusters < 10
    for held in dealt(y_true, clusters=clusters, deals=2):
        assert not set(clusters[held == 1]) & set(clusters[held == 0])
        assert len(set(clusters[(held == 1) & y_true])) == 2
    assert not len(dealt(clusters < 4, clusters=clusters))


def test_the_seed_decides_the_deals():
    y_true = np.arange(100) % 3 == 0
    first, second = dealt(y_true, deals=2).reshape(2, 5, 100)
    assert (first == dealt(y_true)).all()
    assert (first != second).any()
    assert (first != dealt(y_true, seed=1)).any()
