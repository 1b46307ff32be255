from functools import partial

import numpy as np
import pytest

from app.data.feedback import NO_FEEDBACK, of_user, pair_codes
from app.data.splits import Split
from app.errors import NoDataError
from app.evaluation.holdout import Holdout
from app.evaluation.metrics import evaluate
from app.evaluation.validation import validate
from app.models.context import Context
from app.models.recommender import TrainingSet, train
from app.models.registry import Spec
from tests.support.generated import EVENT, RATING, RULES, feedback, tastes

BASELINE = Spec(algorithm="baseline")


@pytest.mark.parametrize(
    ("algorithm", "fallback", "kind"),
    [("bias_svd", "baseline", RATING), ("implicit_als", "popular", EVENT)],
)
@pytest.mark.parametrize("method", ["random", "time", "kfold"])
def test_the_report_is_of_a_copy_and_of_the_fallback(algorithm, fallback, kind, method):
    rows, context = tastes(kind=kind), Context(split=Split(method=method))
    training, test = next(context.split.divide(rows))

    result = validate(Spec(algorithm=algorithm), rows, RULES, context)

    def metrics(name):
        copy = train(Spec(algorithm=name), training, RULES, context)
        return evaluate(copy, test, partial(of_user, training), RULES.types, context).metrics

    assert result.report.metrics == pytest.approx(metrics(algorithm))
    assert result.report.baseline == pytest.approx(metrics(fallback))
    assert (result.report.rows, result.report.split) == (len(test), context.split)
    assert result.held_back is None


def test_one_copy_is_trained_and_sees_neither_its_own_test_pairs_nor_the_live_probes(monkeypatch):
    rows = tastes()
    live = validate(BASELINE, rows, RULES, Context(split=Split(method="random"))).probe
    trained, original = [], TrainingSet.train

    def spy(self, spec, context):
        users, items = self.users.keys[self.data.users], self.items.keys[self.data.items]
        trained.append((users << 32 | items, original(self, spec, context)))
        return trained[-1][1]

    monkeypatch.setattr(TrainingSet, "train", spy)
    result = validate(BASELINE, rows, RULES, Context(), live)

    [(pairs, copy)] = trained
    held_out = np.union1d(pair_codes(live.rows), pair_codes(result.probe.rows))
    assert np.array_equal(pairs, np.setdiff1d(pair_codes(rows), held_out))
    assert result.details == copy.model.details() != {}


def test_each_users_latest_rows_are_held_out():
    holdout = Holdout.cut(BASELINE, tastes(), RULES, Split())
    for user in range(1, 201):
        test, kept = of_user(holdout.test, user), of_user(holdout.kept, user)
        assert len(test) in (2, 3)
        assert test["time"].min() >= kept["time"].max()


def test_without_times_the_same_pairs_are_held_out_after_a_write():
    rows = tastes(per_user=20)
    rows["time"] = np.nan
    before, after = (Holdout.cut(BASELINE, some, RULES, Split()).test for some in (rows[1:], rows))
    assert np.isin(pair_codes(before), pair_codes(after)).mean() > 0.99


def test_big_data_is_sampled_and_the_probe_stays_small():
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(30_000), 20)
    rows = feedback(users, np.arange(len(users)) % 50, rng.integers(1, 6, len(users)))
    result = validate(BASELINE, rows, RULES, Context())
    assert (result.report.users, result.report.rows) == (20_000, 40_000)
    assert len(result.probe.rows) == 10_000


@pytest.mark.parametrize("algorithm", ["baseline", "popular"])
def test_too_little_data_gives_none_and_no_data_an_error(algorithm):
    spec = Spec(algorithm=algorithm)
    assert validate(spec, feedback([1, 2], [1, 1], 4), RULES, Context()) is None
    with pytest.raises(NoDataError):
        validate(spec, NO_FEEDBACK, RULES, Context())


@pytest.mark.parametrize("algorithm", ["baseline", "popular"])
def test_any_small_history_validates_against_any_other(algorithm):
    spec, rng, live = Spec(algorithm=algorithm), np.random.default_rng(0), None
    for size in [*range(2, 30), 300, 400, 2, 400, 3]:
        pairs = rng.choice(3 * size, size, replace=False)
        rows = feedback(pairs // 8, pairs % 8, rng.integers(3, 6, size))
        if result := validate(spec, rows, RULES, Context(split=Split(fraction=0.3)), live):
            assert result.held_back is None
            live = result.probe
    assert live is not None


def test_held_out_dislikes_are_not_hidden_from_the_lists_that_are_judged():
    rows, spec = tastes(), Spec(algorithm="popular")
    context = Context(split=Split(method="random"))
    training, test = next(context.split.divide(rows))
    copy = train(spec, training, RULES, context)
    expected = evaluate(copy, test, partial(of_user, training), RULES.types, context).metrics
    report = validate(spec, rows, RULES, context).report.flat()
    assert report["metrics"] == expected == {name: report[name] for name in expected}
