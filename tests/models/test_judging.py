from itertools import permutations

import numpy as np
import pytest

from app.compute.pool import Pool
from app.data.interactions import SparseRows, starts_from
from app.data.splits import Split
from app.models.context import Context
from app.models.judging import Exam
from app.models.registry import Spec
from tests.models.ranking_quality import held_out_ndcg
from tests.support.generated import EVENT, matrix, tastes


def sparse(rows):
    columns = np.array([item for row in rows for item in row], np.uint32)
    return SparseRows(
        starts_from([len(row) for row in rows]), columns, np.ones(len(columns), np.float32)
    )


def marks_over_every_order(scores, candidates, wanted, n):
    """Break ties in every possible way, and average."""
    marks = []
    for order in permutations(candidates):
        ranking = sorted(order, key=lambda item: -scores[item])
        gain = sum(1 / np.log2(k + 2) for k, item in enumerate(ranking[:n]) if item in wanted)
        ideal = sum(1 / np.log2(k + 2) for k in range(min(n, len(wanted))))
        ranks = [
            ranking.index(item) / (len(ranking) - 1) if item in ranking else 0.5 for item in wanted
        ]
        marks.append((len(set(ranking[:n]) & set(wanted)), gain / ideal, sum(ranks)))
    return np.mean(marks, axis=0)


@pytest.mark.parametrize("n", [1, 3, 20])
def test_marks_are_the_mean_over_all_orders_of_tied_items(n):
    rng = np.random.default_rng(n)
    scores = rng.integers(3, size=(30, 8)).astype(np.float32)
    allowed = np.arange(8) != 5
    hidden = [rng.choice(8, 2, replace=False).tolist() for _ in scores]
    # Item 8 is past the end of the catalogue.
    wanted = [rng.choice(9, rng.integers(1, 6), replace=False).tolist() for _ in scores]
    exam = Exam(np.arange(30), np.zeros(30), sparse(hidden), sparse(wanted), allowed, n)
    before = scores.copy()

    marks = exam.grade(scores[10:], slice(10, 30))

    for user in range(10, 30):
        candidates = [item for item in range(8) if allowed[item] and item not in hidden[user]]
        expected = marks_over_every_order(scores[user], candidates, wanted[user], n)
        assert [column[user - 10] for column in marks] == pytest.approx(expected)
    assert np.array_equal(scores, before)


def test_the_only_candidate_is_a_hit_at_the_middle_rank():
    exam = Exam(np.arange(1), np.zeros(1), sparse([[0]]), sparse([[1]]), np.ones(2, np.bool_))
    marks = exam.grade(np.zeros((1, 2), np.float32), slice(0, 1))
    assert [column.item() for column in marks] == [1, 1, 0.5]


@pytest.fixture(scope="module")
def parts():
    data = matrix(tastes(n_users=700, kind=EVENT))
    [mask] = Split(method="random").test_masks(data)
    return data.select(~mask), data.select(mask)


def test_users_are_asked_at_their_first_test_time_and_without_their_training_items(parts):
    train, test = parts
    exam = Exam.held_out(train, test, max_users=50)
    assert len(exam.users) == 50
    for row, user in enumerate(exam.users):
        assert exam.times[row] == test.history(user).times.min()
        assert np.array_equal(exam.wanted.columns[exam.wanted.span(row)], test.history(user).items)
        assert np.array_equal(exam.hidden.columns[exam.hidden.span(row)], train.history(user).items)


def test_a_personal_model_beats_popularity_on_any_number_of_threads(parts):
    train, test = parts
    personal = Spec(algorithm="implicit_als").train(train, Context())
    popular = Spec(algorithm="popular").train(train, Context())
    ndcg = held_out_ndcg(personal, train, test, Context())
    assert ndcg > 1.5 * held_out_ndcg(popular, train, test, Context()) > 0
    assert ndcg == held_out_ndcg(personal, train, test, Context(Pool(2)))


def test_no_test_rows_give_zero(parts):
    train, test = parts
    model = Spec(algorithm="popular").train(train, Context())
    assert held_out_ndcg(model, train, test.select(test.values < 0), Context()) == 0
