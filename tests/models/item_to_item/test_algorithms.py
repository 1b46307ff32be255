from dataclasses import replace

import numpy as np
import pytest

from app.compute.pool import Pool
from app.data.splits import Split
from app.models.context import Context
from app.models.item_to_item.inversion import BAND, invert
from tests.models.ranking_quality import held_out_ndcg
from tests.support.generated import EVENT, feedback, matrix, tastes
from tests.support.journeys import dense, journeys, with_plays
from tests.support.trials import fit

DATA = with_plays(matrix(tastes(n_users=150, n_items=60, per_user=8, kind=EVENT)))
CURVED = np.log1p(dense(DATA.by_user, DATA.n_items)) / np.log1p(DATA.values).mean()


def links(name, data=DATA, **params):
    return dense(fit(name, data, **params).links, data.n_items)


def closed_form(columns, regularization):
    inverse = np.linalg.inv(columns.T @ columns + regularization * np.eye(columns.shape[1]))
    return np.eye(len(inverse)) - inverse / inverse.diagonal()


@pytest.mark.parametrize("normalize", [False, True])
def test_implicit_knn_links_by_shrunk_cosine(normalize):
    norms = np.linalg.norm(CURVED, axis=0)
    expected = CURVED.T @ CURVED / (np.outer(norms, norms) + 7)
    np.fill_diagonal(expected, 0)
    if normalize:
        expected /= expected.sum(axis=1, keepdims=True)
    found = links("implicit_knn", shrinkage=7, normalize=normalize, neighbors=100)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("size", [1, BAND, 2 * BAND + 37])
def test_inversion_matches_numpy_on_any_number_of_threads(size):
    roots = np.random.default_rng(0).normal(size=(size + 50, size))
    whole = roots.T @ roots + 20 * np.eye(size)
    one, two = (np.tril(whole).astype(np.float32) for _ in range(2))
    invert(one, Context(Pool(1)))
    invert(two, Context(Pool(2)))
    np.testing.assert_array_equal(one, two)
    np.testing.assert_allclose(np.tril(one), np.tril(np.linalg.inv(whole)), atol=1e-6)


def test_ease_is_the_closed_form():
    np.testing.assert_allclose(links("ease", regularization=9), closed_form(CURVED, 9), atol=1e-5)


def test_ease_keeps_the_largest_links_of_either_sign():
    expected = closed_form(CURVED, 9)
    np.put_along_axis(expected, np.argsort(-np.abs(expected))[:, 10:], 0, axis=1)
    assert (expected < 0).any()
    np.testing.assert_allclose(links("ease", regularization=9, neighbors=10), expected, atol=1e-5)


def test_past_its_bound_ease_is_exact_for_popular_items_and_estimates_the_rest():
    found = links("ease", regularization=50, dense_items=25)
    head = np.argsort(-DATA.item_counts, kind="stable")[:25]
    among = np.ix_(head, head)
    np.testing.assert_allclose(found[among], closed_form(CURVED[:, head], 50), atol=1e-5)
    outside = np.ones_like(found, bool)
    outside[among] = False
    exact = closed_form(CURVED, 50)[outside]
    assert np.linalg.norm(found[outside] - exact) < 0.75 * np.linalg.norm(exact)
    assert found.any(axis=0).all()
    assert found.any(axis=1).all()


def test_next_item_weighs_a_link_by_its_gap_and_the_counts():
    data = matrix(feedback([1, 1, 1, 2, 2], [3, 1, 2, 3, 2], 1, [10, 20, 30, 50, 60], EVENT))
    params = {"gap_scale": 2, "source_power": 1, "target_power": 0.5, "shrinkage": 1}
    expected = np.zeros((3, 3))
    expected[0, 1] = 1 / (2 * 3**0.5)
    expected[2, 0] = 1 / (3 * 2**0.5)
    expected[2, 1] = (1 + np.exp(-1 / 2)) / (3 * 3**0.5)
    np.testing.assert_allclose(links("next_item", data, backward=0, **params), expected, rtol=1e-6)


def test_next_item_takes_arrival_for_order_when_there_are_no_times():
    data = journeys()
    untimed = replace(data, times=np.full(len(data), np.nan))
    np.testing.assert_array_equal(links("next_item", untimed), links("next_item", data))


def test_order_and_fading_find_what_comes_next():
    data = journeys(length=20)
    (held_out,) = Split(method="last").test_masks(data)
    train, test = data.select(~held_out), data.select(held_out)

    def ndcg(name, **params):
        return held_out_ndcg(fit(name, train, **params), train, test, Context())

    assert min(ndcg("next_item"), ndcg("ease", half_life_steps=2)) > ndcg("ease") + 0.1
