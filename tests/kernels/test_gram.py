import numpy as np

from app.data.interactions import starts_from
from app.kernels.gram import add_gram_rows
from tests.support.generated import matrix, tastes
from tests.support.journeys import dense


def test_ranges_of_rows_add_up_to_the_lower_triangle():
    data = matrix(tastes(n_users=30, n_items=20, per_user=6))
    gram = np.ones((data.n_items, data.n_items), np.float32)
    for first, end in (0, 7), (7, data.n_items):
        add_gram_rows(
            first, end, starts_from(data.item_counts), data.item_order, data.users,
            data.by_user.starts, data.items, data.values, gram,
        )  # fmt: skip
    values = dense(data.by_user, data.n_items)
    np.testing.assert_array_equal(gram, 1 + np.tril(values.T @ values))
