"""What every algorithm must do. Select one with `-k NAME`."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from app.compute.pool import Pool
from app.data.timestamps import DAY
from app.errors import TrainingError
from app.limits import EARLIEST_TIME, LATEST_TIME, MAGNITUDE
from app.models.context import Context
from app.models.contract import HALF_WIDTH, every_item
from app.models.registry import Spec, algorithm
from app.snapshots import store
from tests.support.generated import feedback, matrix
from tests.support.trials import (
    NO_ITEMS,
    NOW,
    answers,
    as_guest,
    contents,
    every_algorithm,
    fit,
    generated,
    rates,
    rms,
    rmse,
    trained_scores,
    trial,
)

pytestmark = every_algorithm

USERS = range(1, 31)
# These have no term in which a user's ratings meet an item's traits.
# These have no model of taste, or too crude a one, and need not beat the baseline.
WEAK = {
    "user_mean", "item_mean", "class_mean", "baseline", "cascade", "factored_knn", "truncated_svd",
}  # fmt: skip
TIME_AWARE = {"time_item_knn", "tensor_svd", "time_svdpp"}


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4 * rms(expected))


def test_parameters_are_described_and_bounded(name):
    declared = algorithm(name).params
    assert algorithm(name).description
    assert declared.model_validate(declared().model_dump(mode="json")) == declared()
    for key, schema in declared.model_json_schema()["properties"].items():
        assert schema.get("description"), key
        for option in schema.get("anyOf", [schema]):
            if option.get("type") in ("integer", "number") and "enum" not in option:
                assert {"minimum", "exclusiveMinimum"} & set(option), key
                assert {"maximum", "exclusiveMaximum"} & set(option), key
                for end in ("low", "high") if "search" in schema else ():
                    assert option.get("minimum", 0) <= schema["search"][end], key
                    assert schema["search"][end] <= option.get("maximum", np.inf), key


def test_wrong_parameters_are_refused_by_name(name):
    for key in ("no_such_thing", *algorithm(name).params.model_fields):
        for wrong in (float("nan"), -1e30, "nonsense"):
            with pytest.raises(ValidationError, match=rf"{key}\b[^ ]*: "):
                Spec(algorithm=name, params={key: wrong})


def test_every_form_of_scoring_agrees(name):
    model, data = trial(name).model, trial(name).train
    items, users = every_item(data.n_items), np.array([7, 0, 3], np.uint32)
    states = [model.user_state(user) for user in users.tolist()]
    states.append(model.fold_in(as_guest(data.history(5))))
    times = np.array([data.times[data.users == 7][0], NOW, np.nan, NOW - 100 * DAY])
    block = model.score_block(states, times)
    assert (model.n_items, block.dtype, block.shape) == (len(items), np.float32, (4, len(items)))
    some = np.array([9, 2, 9, len(items) - 1], np.uint32)
    for state, time, row in zip(states, times.tolist(), block, strict=True):
        every, chosen = model.score_all(state, time), model.score(state, some, np.full(4, time))
        assert every.dtype == chosen.dtype == np.float32
        close(every, row)
        close(np.append(chosen, row), np.append(row[some], row))
    rows, columns = np.tile(np.arange(3), len(items)), np.repeat(items, 3)
    pairs = model.score_pairs(users[rows], columns, times[rows])
    assert pairs.dtype == np.float32
    close(pairs, block[rows, columns])
    assert len(model.score(states[0], NO_ITEMS, np.empty(0))) == 0


def test_each_item_is_scored_at_its_own_time(name):
    model, history = trial(name).model, trial(name).train.history(4)
    state = model.user_state(4)
    pairs = zip(history.items, history.times.tolist(), strict=True)
    expected = [model.score_all(state, time)[item] for item, time in pairs]
    close(model.score(state, history.items, history.times), expected)


def test_top_n_lists_the_best_of_what_may_be_listed(name):
    model, history = trial(name).model, trial(name).train.history(3)
    allowed = np.arange(model.n_items) % 4 > 0
    eligible = np.setdiff1d(np.flatnonzero(allowed), history.items)
    for state in model.user_state(3), model.fold_in(history), model.user_state(0):
        items, scores = model.top_n(state, NOW, allowed, history.items, model.n_items + 5)
        assert (items.dtype, scores.dtype) == (np.uint32, np.float32)
        assert sorted(items) == list(eligible)
        close(scores, model.score_all(state, NOW)[items])
        assert list(np.lexsort((items, -scores))) == list(range(len(items)))
        for n in (1, 3, 10):
            assert list(model.top_n(state, NOW, allowed, history.items, n)[0]) == list(items[:n])
        assert len(model.top_n(state, NOW, allowed, every_item(model.n_items), 10)[0]) == 0
        assert len(model.top_n(state, NOW, np.zeros_like(allowed), NO_ITEMS, 10)[0]) == 0


def test_a_block_of_lists_is_each_list_by_itself(name):
    model, data = trial(name).model, trial(name).train
    allowed = np.arange(model.n_items) % 4 > 0
    states = [model.user_state(0), model.fold_in(data.history(3)), model.user_state(5)]
    hidden = [NO_ITEMS, data.history(3).items, every_item(model.n_items)[4:]]
    picks = model.top_n_block(states, NOW, allowed, hidden, 10)
    assert list(picks.counts) == [10, 10, 3]
    for state, own, items, scores, count in zip(states, hidden, *picks, strict=True):
        expected = model.top_n(state, NOW, allowed, own, 10)
        assert list(items[:count]) == list(expected[0])
        close(scores[:count], expected[1])


@pytest.mark.parametrize("known", [True, False], ids=["member", "guest"])
def test_folding_in_comes_near_the_trained_state(name, known):
    model, data = trial(name).model, trial(name).train
    histories = [data.history(user) if known else as_guest(data.history(user)) for user in USERS]
    folded = np.stack([model.score_all(model.fold_in(history), NOW) for history in histories])
    trained = trained_scores(model, USERS)
    unseen = np.stack([~np.isin(every_item(data.n_items), past.items) for past in histories])
    personal = (trained - trained.mean(axis=0))[unseen]
    assert rms((folded - trained)[unseen]) <= 0.4 * rms(personal) + 1e-4 * rms(trained)


def test_an_explanation_accounts_for_the_score(name):
    model, data = trial(name).model, trial(name).train
    for history in data.history(2), data.history(0):
        state = model.user_state(history.user)
        scores = model.score_all(state, NOW)
        rests = []
        for item in range(0, data.n_items, 3):
            base, contributions = model.explain(state, history, item, NOW)
            assert contributions.shape == history.items.shape
            rests.append(scores[item] - base - contributions.sum())
        assert rms(rests) <= rms(scores[::3]) * 1.001 + 1e-6


def test_similar_scores_every_item(name):
    model = trial(name).model
    for items in [3], [1, 5, 8], [model.n_items - 1]:
        scores = model.similar(np.array(items, np.uint32), NOW)
        assert (scores.dtype, scores.shape) == (np.float32, (model.n_items,))
        assert np.isfinite(scores).all()


def test_deviations_if_given_cover_most_ratings_and_have_a_batch_form(name):
    model, test = trial(name).model, trial(name).test
    pairs = test.users, test.items, test.times
    together = model.pair_std(*pairs)
    apart = [
        model.std(model.user_state(history.user), history.items, history.times)
        for history in map(test.history, np.unique(test.users).tolist())
    ]
    if together is None:
        assert all(own is None for own in apart)
    else:
        np.testing.assert_allclose(np.concatenate(apart), together, rtol=1e-5)
        assert (together > 0).all()
        misses = np.abs(model.score_pairs(*pairs) - test.values)
        assert np.mean(misses <= HALF_WIDTH * together) > 0.75


def test_answering_changes_nothing(name):
    model, data = trial(name).model, trial(name).train
    before, first = contents((model, data)), answers(model, data)
    state, items = model.user_state(int(data.users[-1])), every_item(data.n_items)
    model.score_all(state, NOW).fill(7)
    model.score(state, items, np.full(len(items), NOW)).fill(7)
    model.score_block([state], np.array([NOW])).fill(7)
    np.testing.assert_array_equal(answers(model, data), first)
    assert contents((model, data)) == before


def test_a_stored_model_gives_identical_answers(name, tmp_path):
    data = trial(name).train
    before = contents(data)
    model = fit(name, data, seed=7, factors=5, neighbors=3, epochs=3)
    assert contents(data) == before
    store.save(model, tmp_path / "snapshot")
    restored = store.load(tmp_path / "snapshot")
    np.testing.assert_array_equal(answers(restored, data), answers(model, data))
    assert restored.details() == json.loads(json.dumps(model.details(), allow_nan=False))


def test_one_seed_gives_one_model_on_any_number_of_threads(name):
    # Descent only cuts a matrix into blocks that run side by side from 80,000 rows.
    iterates = "epochs" in algorithm(name).params.model_fields
    shape = {"n_users": 1700, "n_items": 150, "per_user": 50} if iterates else {}
    one, two = (fit(name, generated(name, **shape), Context(Pool(n)), epochs=2) for n in (1, 2))
    assert contents(one) == contents(two)


def test_progress_rises_and_can_cancel(name):
    progress = trial(name).progress
    assert progress
    assert (np.diff([0, *progress, 1]) >= -1e-9).all()

    class CancelledError(Exception):
        pass

    def cancel(done):
        if done >= progress[len(progress) // 4]:
            raise CancelledError

    with pytest.raises(CancelledError):
        fit(name, trial(name).train, Context(Pool(2), cancel))


def test_a_fit_too_large_for_memory_is_refused(name):
    with pytest.raises(TrainingError, match="memory"):
        fit(name, trial(name).train, Context(memory=1))


def test_many_short_histories_take_the_memory_that_was_estimated(name):
    trial(name)  # Compiling allocates too.
    data = generated(name, n_users=4000, n_items=300, per_user=2)
    estimate = algorithm(name).memory(data, algorithm(name).params())
    tracemalloc.start()
    try:
        fit(name, data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * estimate + 2 * 2**20
    assert peak < 4 * data.n_users**2


def mean_rank(name):
    """Of held-out items among those that the user has not met: 0 is first and 1 is last."""
    train, test = trial(name).train, trial(name).test
    scores = trained_scores(trial(name).model, range(train.n_users))
    scores[train.users, train.items] = np.nan
    gaps = scores[test.users] - scores[test.users, test.items][:, None]
    return (1 + np.nanmean(np.sign(gaps))) / 2


def test_it_learns_what_was_planted(name):
    model, train, test = trial(name).model, trial(name).train, trial(name).test
    if name == "popular":
        assert mean_rank(name) < 0.48
    elif not rates(name):
        assert mean_rank(name) < mean_rank("popular") - 0.1
    elif name == "global_mean":
        assert rmse(model, test) == pytest.approx(rms(test.values - train.mean), rel=1e-5)
    elif name in WEAK:
        scores = model.score_pairs(test.users, test.items, test.times)
        assert np.corrcoef(scores, test.values)[0, 1] > 0.2
        # The cascade's cells hold a few ratings each here, which costs it what it learns.
        assert rmse(model, test) < 1.02 * rms(test.values - train.mean)
    else:
        assert rmse(model, test) < 0.97 * rmse(trial("baseline").model, test)


def test_users_and_items_without_rows_get_ordinary_scores(name):
    model, data = trial(name).model, trial(name).train
    scores = trained_scores(model, range(data.n_users))
    assert np.isfinite(scores).all()
    if rates(name):
        assert rms(scores[0] - data.mean) < data.values.std()
        assert rms(scores[:, -1] - data.mean) < data.values.std()


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 10), (-10, 10), (-0.013, 0.011)])
def test_answers_are_in_the_units_of_the_data(name, low, high):
    model, train, test = trial(name).model, trial(name).train, trial(name).test
    if not rates(name):
        strengths = np.random.default_rng(0).uniform(1e-3, high, len(train)).astype(np.float32)
        assert np.isfinite(answers(fit(name, data := train.with_values(strengths)), data)).all()
        return
    step = (high - low) / 4
    scaled, expected = (rows.with_values(low + (rows.values - 1) * step) for rows in (train, test))
    assert rmse(fit(name, scaled), expected) / step < 1.15 * rmse(model, test)


def test_stray_values_leave_predictions_sensible(name):
    rng = np.random.default_rng(0)
    train, test = (
        rows.with_values(np.where(rng.random(len(rows)) < 0.05, 660, 1).astype(np.float32))
        for rows in (trial(name).train, trial(name).test)
    )
    model = fit(name, train)
    assert np.isfinite(answers(model, train)).all()
    if rates(name):
        scores = np.clip(model.score_pairs(test.users, test.items, test.times), 1, 660)
        assert rms(scores - test.values) < 1.3 * rms(train.mean - test.values)


def few(name):
    return generated(name, n_users=30, n_items=20, per_user=8)


@pytest.mark.parametrize("value", [3, 0])
def test_equal_values_are_predicted_as_they_are(name, value):
    data = few(name)
    # A strength is never 0.
    data = data.with_values(np.full(len(data), value if rates(name) else value + 1, np.float32))
    model = fit(name, data)
    assert np.isfinite(answers(model, data)).all()
    if rates(name):
        np.testing.assert_allclose(trained_scores(model, range(data.n_users)), value, atol=0.3)


def constant_users(data):
    lowest = data.values.min() - (data.values.std() > 0)
    values = np.select([data.users == 0, data.users == data.users[-1]], [3, lowest], data.values)
    return data.with_values(values.astype(np.float32))


AWKWARD = {
    "one_row": lambda data: matrix(feedback([1], [1], [4], NOW)),
    "one_row_among_gaps": lambda data: data.select(np.arange(len(data)) == 20),
    "one_user": lambda data: matrix(feedback(1, [1, 2, 3], [1, 4, 5], NOW)),
    "one_item": lambda data: matrix(feedback([1, 2, 3], [1, 1, 1], [1, 4, 5], NOW)),
    "constant_users": constant_users,
    "largest_values": lambda data: data.with_values(data.values * np.float32(MAGNITUDE / 5)),
    "some_times": lambda data: replace(data, times=np.where(data.items % 2, data.times, np.nan)),
    "one_instant": lambda data: replace(data, times=np.full(len(data), NOW)),
    "stray_time": lambda data: replace(
        data, times=np.append(data.times[1:], LATEST_TIME.timestamp())
    ),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_gives_finite_answers(name, case):
    data = AWKWARD[case](few(name))
    model = fit(name, data)
    assert np.isfinite(answers(model, data)).all()
    assert np.isfinite(trained_scores(model, range(data.n_users))).all()


def test_it_trains_without_times(name):
    data = few(name)
    data = replace(data, times=np.full(len(data), np.nan))
    model = fit(name, data)
    assert np.isfinite(answers(model, data)).all()
    assert np.isfinite(answers(model, data, np.nan)).all()
    if name in TIME_AWARE:
        assert "time" in json.dumps(model.details())


def test_scores_stay_bounded_at_any_time(name):
    model, data = trial(name).model, trial(name).train
    usual = np.abs(trained_scores(model, USERS)).max()
    for time in EARLIEST_TIME.timestamp(), LATEST_TIME.timestamp(), np.nan:
        assert np.isfinite(answers(model, data, time)).all()
        assert np.abs(trained_scores(model, USERS, time)).max() <= 2 * usual


def test_a_learning_rate_of_ten_fails_as_diverged(name):
    if "learning_rate" in algorithm(name).params.model_fields:
        with pytest.raises(TrainingError, match="diverged"):
            fit(name, trial(name).train, learning_rate=10)
    else:
        with pytest.raises(ValidationError, match="learning_rate: Unknown name"):
            Spec(algorithm=name, params={"learning_rate": 10})
