import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.data.interactions import starts_from
from app.kernels.grouping import count_labels, renumber, sort_by_label, transpose

SIZE = 7
any_labels = st.lists(st.integers(0, SIZE - 1)).map(lambda labels: np.array(labels, np.uint32))


@given(any_labels)
def test_count_labels_is_bincount(labels):
    np.testing.assert_array_equal(count_labels(labels, SIZE), np.bincount(labels, minlength=SIZE))


@given(any_labels, st.permutations(range(SIZE)).map(np.array))
def test_renumber_is_a_lookup_in_place(labels, numbers):
    expected = numbers[labels]
    renumber(labels, numbers)
    np.testing.assert_array_equal(labels, expected)


@given(any_labels)
def test_sort_by_label_is_a_stable_sort(labels):
    starts = starts_from(np.bincount(labels, minlength=SIZE))
    np.testing.assert_array_equal(sort_by_label(labels, starts), np.argsort(labels, kind="stable"))
    assert starts[0] == 0


@given(any_labels)
def test_transpose_moves_columns_as_a_stable_sort_does(labels):
    rows = np.arange(len(labels), dtype=np.uint32), np.arange(len(labels), dtype=np.float32) / 2
    moved = tuple(map(np.empty_like, rows))
    transpose(labels, starts_from(np.bincount(labels, minlength=SIZE)), rows, moved)
    np.testing.assert_array_equal(moved, np.array(rows)[:, np.argsort(labels, kind="stable")])
