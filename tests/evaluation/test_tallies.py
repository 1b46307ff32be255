from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from app.evaluation.metrics import Gap
from app.evaluation.tallies import Difference, Tally


def rmse(users, errors):
    return replace(Tally.of_rows(users, errors**2, np.ones(len(users))), rooted=True)


def test_a_gap_between_means_has_the_paired_t_interval():
    first, second = np.random.default_rng(0).random((2, 12))
    gap = Gap.between(*(Tally(np.arange(12), values, np.ones(12)) for values in (first, second)))
    assert (gap.low, gap.high) == pytest.approx(
        stats.ttest_rel(first, second).confidence_interval()
    )


def test_the_error_of_an_rmse_gap_matches_resampling_the_users():
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(400), rng.integers(1, 30, 400))
    shared = rng.normal(size=len(users))
    first, second = (rmse(users, shared + rng.normal(0, 0.5, 400)[users]) for _ in range(2))
    draws = rng.integers(400, size=(2_000, 400))
    resampled = [np.sqrt(t.sums[draws].sum(1) / t.weights[draws].sum(1)) for t in (first, second)]
    expected = np.std(resampled[0] - resampled[1])
    assert Difference.between(first, second).error == pytest.approx(expected, rel=0.07)


def test_a_user_in_two_folds_is_one_user():
    users, errors = np.array([1, 2, 1, 3]), np.arange(4.0)
    joined = Tally.join([rmse(users[:2], errors[:2]), rmse(users[2:], errors[2:])])
    assert joined.users.tolist() == [1, 2, 3]
    assert joined.value == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_one_user_gives_no_interval_and_perfect_models_no_gap():
    alone = rmse(np.array([1]), np.ones(1))
    assert Gap.between(alone, alone) == Gap(value=0, low=None, high=None)
    perfect = rmse(np.arange(3), np.zeros(3))
    assert Gap.between(perfect, perfect) == Gap(value=0, low=0, high=0)
