from itertools import chain

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.data.feedback import NO_FEEDBACK, RATING, RECORD
from app.data.histories import RATINGS_ONLY, Changes, Histories
from tests.support.generated import feedback
from tests.support.records import any_rows, as_dict


def changes(revision, rows):
    return Changes(revision, rows, np.full(len(rows), revision))


def printed(rows):
    """So that unknown times compare as equal."""
    return [str(row) for row in rows]


@given(st.lists(st.tuples(any_rows(tombstones=True), st.booleans()), max_size=12))
def test_histories_behave_as_a_dict(steps):
    histories, held, touched, rated = Histories(), {}, {}, {}
    for revision, (rows, restarts) in enumerate(steps, 1):
        histories.apply(changes(revision, rows))
        if restarts:
            histories = Histories(histories.checkpoint(histories.everything()))
        held |= as_dict(rows)
        touched |= dict.fromkeys(rows["user"].tolist(), revision)
        rated |= dict.fromkeys(rows["user"][rows["type"] == RATING].tolist(), revision)

        alive = [held[key] for key in sorted(held) if not np.isnan(held[key]["value"])]
        expected = np.array(alive, RECORD)
        assert histories.revision == revision
        assert printed(histories.everything()) == printed(expected)
        assert printed(chain.from_iterable(histories.blocks())) == printed(expected)
        for user in (-1, 0, 1, 2, 3, 4, 99):
            assert printed(histories.of(user)) == printed(expected[expected["user"] == user])
            assert histories.changed_at(user) == touched.get(user, 0)
            assert histories.changed_at(user, RATINGS_ONLY) == rated.get(user, 0)


def test_blocks_cut_large_data_between_users():
    users, histories = np.arange(600_000) // 7, Histories()
    histories.apply(changes(1, feedback(users, np.arange(600_000) % 7, np.ones(600_000))))
    histories = Histories(histories.checkpoint(histories.everything()))
    histories.apply(changes(2, feedback([0, 50_000, 90_000], [0, 1, 2], [np.nan, 2, 3])))
    blocks = list(histories.blocks())
    assert len(blocks) > 2
    assert np.concatenate(blocks).tobytes() == histories.everything().tobytes()


def test_a_later_rating_replaces_the_earlier():
    histories = Histories()
    histories.apply(changes(1, feedback([1], [1], [2])))
    histories.apply(changes(2, feedback([1], [1], [5])))
    assert histories.of(1)["value"].tolist() == [5]


def test_what_a_reader_holds_is_not_changed_by_later_writes():
    histories = Histories()
    histories.apply(changes(1, feedback([1, 1], [1, 2], [2, 3])))
    checkpoint, history = histories.checkpoint(histories.everything()), histories.of(1)
    for follower in histories, Histories(checkpoint):
        follower.apply(changes(2, feedback([1, 1], [1, 2], [np.nan, 5])))
        assert follower.of(1)["value"].tolist() == [5]
    assert history["value"].tolist() == checkpoint.rows["value"].tolist() == [2, 3]
    assert checkpoint.changed_at.max() == 1


def test_a_revision_without_feedback_still_counts():
    histories = Histories()
    histories.apply(changes(4, NO_FEEDBACK))
    assert (histories.revision, len(histories.everything())) == (4, 0)
