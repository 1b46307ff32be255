import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.data.feedback import RATING, RECORD, by_pair, in_order
from app.kernels import feedback
from tests.support.records import any_rows, as_dict


@given(any_rows(), any_rows(tombstones=True), st.booleans())
def test_merge_is_an_update_of_a_dict(older, newer, keep_tombstones):
    older = np.array(list(as_dict(in_order(older)).values()), RECORD)
    merged = np.empty(len(older) + len(newer), RECORD)
    length = feedback.merge(older, in_order(newer), keep_tombstones, merged)
    updated = sorted((as_dict(older) | as_dict(newer)).items())
    expected = [row for _, row in updated if keep_tombstones or not np.isnan(row["value"])]
    assert list(map(str, merged[:length])) == list(map(str, expected))


@given(any_rows(), st.integers(-1, 6))
def test_the_span_of_users_is_a_binary_search(rows, user):
    rows = in_order(rows)
    expected = np.searchsorted(rows["user"].astype(np.int64), [user, user + 2])
    assert feedback.span_of_users(rows, user, user + 2) == tuple(expected)


@given(any_rows(), any_rows(tombstones=True))
def test_finding_identities_is_a_look_up_in_a_dict(rows, wanted):
    held = as_dict(in_order(rows))
    places = feedback.find_identities(np.array(list(held.values()), RECORD), in_order(wanted))
    assert places.tolist() == [n for n, key in enumerate(held) if key in as_dict(wanted)]


@given(any_rows(), st.lists(st.sampled_from([0, 2, np.inf]), min_size=3, max_size=3))
def test_hidden_items_match_their_twin(rows, periods):
    periods, least, now = np.array(periods, float), np.array([-np.inf, 0, 3], np.float32), 4.0
    item_index = np.array([-1, 1, -1, 0])
    period, ages = periods[rows["type"]], np.nan_to_num(now - rows["time"], nan=0)
    hides = (period > 0) & (ages < period) & (rows["value"] >= least[rows["type"]])
    indices = np.append(item_index, -1).take(rows["item"][hides], mode="clip")
    hidden = feedback.hidden_items(rows, periods, least, now, item_index)
    np.testing.assert_array_equal(hidden, indices[indices >= 0])


@given(any_rows())
def test_user_starts_are_binary_searches(rows):
    rows = in_order(rows)
    keys = np.arange(rows["user"].max() + 2 if len(rows) else 1)
    np.testing.assert_array_equal(feedback.user_starts(rows), np.searchsorted(rows["user"], keys))


@given(any_rows(), st.sampled_from([0, 2]), st.booleans(), st.sampled_from([0, 2, 4]))
def test_likings_match_their_twin(rows, weight, dismissing, span):
    rows, found = in_order(rows), np.empty(len(rows), RECORD)
    weights, least = np.float32([3, weight, 1]), np.float32([-np.inf, 0, 1])
    dismisses, (threshold, span, most) = (
        np.array([0, 0, dismissing], bool),
        np.float32([2, span, 9]),
    )
    count = feedback.sum_likings(rows, weights, least, dismisses, threshold, span, most, found)

    rows = rows[rows["value"] >= least[rows["type"]]]
    rated, values = rows["type"] == RATING, rows["value"]
    likings = 1 + np.minimum((values - threshold) / span, 1) if span else 1
    strengths = np.where(rated, likings, values) * weights[rows["type"]]
    strengths[dismisses[rows["type"]] | rated & (values < threshold)] = -np.inf
    pairs, starts = by_pair(rows[strengths != 0])
    pairs["value"] = np.minimum(np.add.reduceat(strengths[strengths != 0], starts), most)
    for name in ("user", "item", "value", "time", "arrival"):
        np.testing.assert_array_equal(found[name][:count], pairs[name][pairs["value"] > 0])


@given(any_rows())
def test_unpack_copies_the_columns(rows):
    names = ("user", "item", "value")
    columns = [np.empty(len(rows), RECORD[name]) for name in names]
    feedback.unpack(rows, *columns)
    for name, column in zip(names, columns, strict=True):
        np.testing.assert_array_equal(column, rows[name])
