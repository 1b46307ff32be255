from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from app.data.feedback import NO_FEEDBACK, in_order, pair_codes
from app.data.splits import Split
from app.errors import InvalidInputError
from tests.support.generated import EVENT, START, feedback, matrix, tastes

METHODS = ["recent", "random", "last", "time", "kfold"]


def held_out(data, **options):
    (mask,) = Split(**options).test_masks(data)
    return mask


@pytest.mark.parametrize("method", METHODS)
def test_a_pair_is_on_one_side_only(method):
    rng = np.random.default_rng(0)
    users, items = rng.integers(1, 21, size=(2, 3000))
    rows = feedback(users, items, 1, START + rng.permutation(3000), EVENT)
    for train, test in Split(method=method).divide(rows):
        assert 0 < len(test) < len(train)
        assert not np.isin(pair_codes(test), pair_codes(train)).any()
        assert in_order(np.concatenate((train, test))).tolist() == rows.tolist()


@pytest.mark.parametrize("method", ["recent", "random", "kfold"])
def test_the_seed_decides_the_split(method):
    data = matrix(tastes())
    first, again, other = (Split(method=method, seed=s).test_masks(data)[0] for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_a_random_split_can_be_repeated_from_the_file():
    data = matrix(tastes())
    in_file_order = np.random.default_rng(0).random(len(data)) < 0.1
    assert (held_out(data, method="random") == in_file_order[data.arrivals]).all()


def test_folds_test_every_row_once():
    masks = np.array(Split(method="kfold", folds=3).test_masks(matrix(tastes())))
    assert (masks.sum(axis=0) == 1).all()
    assert np.ptp(masks.sum(axis=1)) <= 1


@pytest.mark.parametrize(
    ("rows", "fraction", "count"), [(9, 0.1, 0), (29, 0.1, 2), (100, 0.29, 29)]
)
def test_last_rounds_down(rows, fraction, count):
    data = matrix(feedback(1, np.arange(rows), 3, -np.arange(rows)))
    mask = held_out(data, method="last", fraction=fraction)
    assert np.flatnonzero(mask).tolist() == list(range(count))


def test_last_breaks_ties_by_arrival_and_takes_unknown_times_as_oldest():
    data = matrix(feedback(1, [3, 2, 1, 0], 3, [START, START, START - 1, np.nan]))
    assert data.items[held_out(data, method="last", fraction=0.25)].tolist() == [2]


def test_recent_tests_short_histories_too_but_never_empties_one():
    data = matrix(tastes(n_users=2000, per_user=3))
    mask = held_out(data, method="recent")
    assert mask.mean() == pytest.approx(0.1, abs=0.015)
    latest = data.times.reshape(-1, 3).max(axis=1)
    assert (data.times[mask] == latest[data.users[mask]]).all()
    assert data.select(~held_out(data, method="recent", fraction=0.99)).user_counts.min() == 1


def test_a_time_split_holds_out_what_came_after_the_cutoff():
    data = matrix(feedback([1, 2, 3, 4], [1] * 4, 3, [START - 1, START, START + 1, np.nan]))
    assert held_out(data, method="time", cutoff=START).tolist() == [False, False, True, False]
    assert held_out(matrix(tastes()), method="time").mean() == pytest.approx(0.1, abs=0.001)
    with pytest.raises(InvalidInputError, match="needs timestamps"):
        held_out(replace(data, times=np.full(4, np.nan)), method="time")


@pytest.mark.parametrize("method", ["recent", "random", "last", "kfold"])
def test_no_rows_divide_into_no_rows(method):
    assert {len(part) for parts in Split(method=method).divide(NO_FEEDBACK) for part in parts} == {
        0
    }


@pytest.mark.parametrize("method", METHODS)
def test_an_inner_split_is_one_fresh_draw_of_the_same_kind(method):
    inner = Split(method=method, seed=2**32 - 1).inner()
    assert inner.method == ("random" if method in ("random", "kfold") else "recent")
    assert inner.seed == 0


def test_a_name_is_enough():
    assert Split.model_validate("last") == Split(method="last")


@pytest.mark.parametrize(
    "given",
    ["latest", {"fraction": 1}, {"fraction": np.nan}, {"cutoff": START}, {"folds": 1}, {"n": 1}],
)
def test_a_wrong_split_is_refused(given):
    with pytest.raises(ValidationError):
        Split.model_validate(given)
