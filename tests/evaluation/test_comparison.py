from functools import partial

import numpy as np
import pytest

from app.data.feedback import NO_FEEDBACK, of_user
from app.data.splits import Split
from app.data.storable import stored_bytes
from app.errors import InvalidInputError, NoDataError
from app.evaluation.comparison import compare
from app.evaluation.metrics import evaluate
from app.models.context import Context
from app.models.recommender import train
from app.models.registry import Spec
from tests.support.generated import EVENT, RULES, START, tastes


def board(algorithms, rows, split="random", context=None, **others):
    entries = {name: Spec(algorithm=name) for name in algorithms} | others
    return compare(entries, rows, RULES, Split.model_validate(split), 5, context or Context())


@pytest.mark.parametrize("method", ["recent", "random", "last", "time"])
def test_each_entry_is_a_copy_evaluated_on_the_shared_split(method):
    rows = tastes()
    result = board(["baseline", "popular", "bias_svd"], rows, method)
    training, test = next(Split(method=method).divide(rows))
    assert (result.rows, result.metric) == (len(test), "ndcg")
    for entry in result.entries:
        copy = train(Spec(algorithm=entry.name), training, RULES, Context())
        history_of = partial(of_user, training)
        alone = evaluate(copy, test, history_of, RULES.types, Context(), n=5, ranking=True)
        assert entry.metrics == pytest.approx(alone.metrics)
        assert entry.snapshot_bytes == stored_bytes(copy)
    order = [entry.metrics["ndcg"] for entry in result.entries]
    assert order == sorted(order, reverse=True)


def test_gaps_are_paired_and_to_each_metrics_own_leader():
    result = board(["baseline", "bias_svd", "popular"], tastes(), twin=Spec(algorithm="bias_svd"))
    entries = {entry.name: entry for entry in result.entries}
    assert result.leaders["rmse"] == "bias_svd"
    assert "rmse" not in entries["popular"].gaps
    twin, baseline = (entries[name].gaps["rmse"] for name in ("twin", "baseline"))
    assert twin.low == twin.high == 0
    assert 0 < baseline.low < baseline.value < baseline.high
    for entry in result.entries:
        for metric, gap in entry.gaps.items():
            best = entries[result.leaders[metric]].metrics[metric]
            assert gap.value == pytest.approx(entry.metrics[metric] - best)


def test_kfold_tests_every_row_once():
    rows, split = tastes(), Split(method="kfold", folds=3)
    squares = []
    for training, test in split.divide(rows):
        copy = train(Spec(algorithm="baseline"), training, RULES, Context())
        predictions, _ = copy.predict(test["user"], test["item"], test["time"])
        squares.extend((copy.lens.scale.clip_all(predictions) - test["value"]) ** 2)
    result = board(["baseline"], rows, split)
    assert result.rows == len(rows)
    assert result.entries[0].metrics["rmse"] == pytest.approx(np.sqrt(np.mean(squares)))


def test_a_failure_stays_in_its_row():
    wild = Spec(algorithm="bias_svd", params={"learning_rate": 10.0})
    sound, failed = board(["baseline"], tastes(), wild=wild).entries
    assert sound.error is None
    assert "diverged" in failed.error
    assert (failed.metrics, failed.fit_seconds) == ({}, None)

    ranker, rater = board(["baseline", "popular"], tastes(kind=EVENT)).entries
    assert "ndcg" in ranker.metrics
    assert "no ratings" in rater.error


def test_fits_are_told_the_split(monkeypatch):
    told, original = [], Spec.train

    def spy(spec, data, context):
        told.append(context.split.method)
        return original(spec, data, context)

    monkeypatch.setattr(Spec, "train", spy)
    board(["baseline"], tastes(), "last")
    assert told == ["last"]


def test_progress_rises_and_a_cancellation_ends_the_whole_job():
    shares = []

    def report(done):
        shares.append(done)
        if done > 0.6:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        board(["baseline", "popular"], tastes(), "kfold", Context(report=report))
    assert np.diff(shares).min() > -1e-9


def test_data_that_cannot_be_split_is_refused():
    with pytest.raises(NoDataError, match="no ratings"):
        board(["baseline"], NO_FEEDBACK)
    with pytest.raises(InvalidInputError, match="no rows to train on"):
        board(["baseline"], tastes(), {"method": "time", "cutoff": START - 1})
    with pytest.raises(InvalidInputError, match="no rows to test on"):
        board(["baseline"], tastes(per_user=5), "last")
