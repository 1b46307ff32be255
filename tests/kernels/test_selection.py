import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.kernels.selection import select_best

# Each item's score, whether it is allowed and whether it is hidden. Few scores make many ties.
catalogues = st.lists(
    st.tuples(st.integers(-3, 3), st.sampled_from([1, 1, 0]), st.sampled_from([0, 0, 1])),
    min_size=1,
    max_size=40,
)


@given(catalogues, st.integers(1, 45))
def test_select_best_is_the_start_of_a_stable_sort(catalogue, n):
    scores, allowed, hidden = np.array(catalogue).T
    order = np.argsort(-scores, kind="stable")
    expected = order[(allowed > hidden)[order]][:n]
    twice_hidden = np.tile(np.flatnonzero(hidden), 2).astype(np.uint32)
    items, best = select_best(scores.astype(np.float32), allowed > 0, twice_hidden, n)
    np.testing.assert_array_equal(items, expected)
    np.testing.assert_array_equal(best, scores[expected])
