import numpy as np
import pytest

from app.compute.pool import Pool
from app.errors import TrainingError
from app.models.descent import Descent
from app.models.means import standardize
from tests.support.generated import matrix, tastes

DATA = matrix(tastes(n_users=1700, n_items=150, per_user=50))
ROWS = np.arange(len(DATA))


class Recorder(Pool):
    """Keeps the results of each batch of tasks that could have run side by side."""

    def __init__(self):
        super().__init__(1)
        self.batches = []

    def map(self, function, tasks):
        self.batches.append([])
        return super().map(function, tasks)

    def note(self, span):
        self.batches[-1].append(span)
        return 0.0


def test_an_epoch_visits_each_row_once_and_side_by_side_blocks_share_nothing():
    pool = Recorder()
    descent = Descent(DATA, np.random.default_rng(0), pool)
    descent.run_epoch(pool.note)
    rounds = [spans for spans in pool.batches if spans]
    rows = descent.arrange(ROWS)
    visited = np.concatenate([rows[span] for spans in rounds for span in spans])
    np.testing.assert_array_equal(np.sort(visited), ROWS)
    np.testing.assert_array_equal(descent.items, DATA.items[rows])
    for left, right in rounds:
        for column in descent.users, descent.items:
            assert len(np.intersect1d(column[left], column[right])) == 0


def test_spare_rows_are_handed_over_apart():
    spare, pool, ordinary = ROWS[5::97], Recorder(), Recorder()
    descent = Descent(DATA, np.random.default_rng(0), pool, spare)
    ordinary.batches.append([])
    descent.run_epoch(ordinary.note, pool.note)
    rows = descent.arrange(ROWS)
    for recorder, expected in (pool, spare), (ordinary, np.setdiff1d(ROWS, spare)):
        visited = np.concatenate([rows[span] for spans in recorder.batches for span in spans])
        np.testing.assert_array_equal(np.sort(visited), expected)
    np.testing.assert_array_equal(np.sort(rows[descent.spare]), spare)


@pytest.mark.parametrize("loss", [np.nan, np.inf, 1e12])
def test_a_hopeless_loss_fails_the_fit(loss):
    with pytest.raises(TrainingError, match="diverged"):
        Descent(DATA, np.random.default_rng(0), Pool(1)).run_epoch(lambda _span: loss)


def test_targets_have_variance_one_and_strays_are_held_in():
    targets, unit = standardize(DATA.values * 50, DATA.mean * 50)
    assert (targets.std(), unit) == pytest.approx((1, DATA.values.std() * 50), rel=1e-4)
    stray = np.append(np.ones(999), 660).astype(np.float32)
    assert standardize(stray, float(stray.mean()))[0].max() == 6
