import numpy as np
from hypothesis import given
from scipy.sparse import csr_array

from app.data.feedback import by_pair, in_order
from app.data.interactions import Index, index_pairs, original_values, residuals
from tests.support.generated import feedback, matrix, tastes
from tests.support.records import any_rows


def dense(rows, shape):
    return csr_array((rows.values, rows.columns, rows.starts), shape).toarray()


@given(any_rows())
def test_indexing_keeps_each_pair_and_leaves_no_gaps(rows):
    pairs, _ = by_pair(in_order(rows))
    data, users, items = index_pairs(pairs)
    assert users.keys[data.users].tolist() == pairs["user"].tolist()
    assert items.keys[data.items].tolist() == pairs["item"].tolist()
    assert data.values.tolist() == pairs["value"].tolist()
    assert data.user_counts.all()
    assert data.item_counts.all()


def test_an_unknown_key_has_no_index():
    index, keys = Index(np.array([0, 2, 5])), [-1, 0, 1, 2, 5, 6, 7, 2**32 - 1]
    expected = [-1, 0, -1, 1, 2, -1, -1, -1]
    assert index.find_all(np.array(keys)).tolist() == list(map(index.find, keys)) == expected
    assert Index(np.empty(0, np.int64)).find_all(np.array([0, 3], np.uint32)).tolist() == [-1, -1]


def test_both_views_show_one_matrix_even_with_empty_rows():
    whole = matrix(tastes(n_users=12, n_items=9, per_user=4))
    data = whole.select((whole.users % 11 > 0) & (whole.items < whole.n_items - 1))
    expected = np.zeros((whole.n_users, whole.n_items))
    expected[data.users, data.items] = data.values
    np.testing.assert_array_equal(dense(data.by_user, expected.shape), expected)
    np.testing.assert_array_equal(dense(data.by_item, expected.T.shape), expected.T)
    np.testing.assert_array_equal(data.user_counts, (expected > 0).sum(axis=1))
    np.testing.assert_array_equal(data.item_counts, (expected > 0).sum(axis=0))
    for user, row in enumerate(expected):
        history = data.history(user)
        assert (history.user, history.items.tolist()) == (user, np.flatnonzero(row).tolist())


def test_what_is_derived_is_computed_once_per_set_of_values():
    data, seen = matrix(feedback([1, 1], [1, 2], [2, 4])), []

    def mean(rows):
        seen.append(rows)
        return rows.mean

    doubled = data.with_values(2 * data.values)
    assert [rows.derived(mean) for rows in (data, data, doubled)] == [3, 3, 6]
    assert seen == [data, doubled]


def test_residuals_remember_the_ratings():
    data, ones = matrix(feedback([1, 1, 2], [1, 2, 1], [2, 4, 5])), np.ones(3, np.float32)
    left = residuals(residuals(data, ones), ones).select(data.items == 0)
    assert (left.values.tolist(), original_values(left).tolist()) == ([0, 3], [2, 5])
    assert original_values(left.history(1)).tolist() == [5]
