"""One suite for both databases."""

import random

import numpy as np
import pytest

from app.data.batches import EventBatch, RatingBatch
from app.db import feed, feedback, items, users
from app.db.feedback import Selector
from app.db.ids import ItemMemory
from app.db.writing import store
from app.errors import ConflictError, InvalidInputError
from app.limits import EVENT_TYPES
from app.serving.mirror import Mirror
from app.snapshots.shelf import Shelf


def rate(database, *rows):
    """Rows are (user, item, rating, time). Return the revision."""
    with database.write() as writer:
        store(writer, RatingBatch(*zip(*rows, strict=True), range(len(rows))))
    return writer.state.revision


def act(database, *rows):
    """Rows are (user, item, type, value, time, id)."""
    users, items, types, values, times, ids = zip(*rows, strict=True)
    with database.write() as writer:
        store(writer, EventBatch(users, items, values, times, range(len(rows)), types, ids))


def stored(database, kind="ratings", **selector):
    with database.read() as reader:
        return [tuple(row) for row in feedback.list_rows(reader, kind, Selector(**selector), None)]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("first", "second", "winner"),
    [(10, 20, 5), (20, 10, 2), (10, 10, 5), (None, 10, 5), (10, None, 5), (None, None, 5)],
)
def test_a_pair_keeps_its_latest_rating(database, together, first, second, winner):
    rows = [("u", "i", 2, first), ("u", "i", 5, second)]
    for batch in [rows] if together else [rows[:1], rows[1:]]:
        rate(database, *batch)
    assert [row[2] for row in stored(database)] == [winner]


def test_old_and_new_users_share_a_batch_in_any_order(database):
    rate(database, ("old", "i", 1, 1))
    rate(database, ("new", "i", 2, 2), ("old", "i", 3, 2), ("new", "j", 4, 2), ("last", "i", 5, 2))
    assert sorted(row[2] for row in stored(database)) == [2, 3, 4, 5]


def test_an_item_that_is_deleted_during_an_import_is_not_remembered(database):
    memory = ItemMemory()
    for user in ("before", "after"):
        with database.write() as writer:
            items.remove_item(writer, "i")
        with database.write() as writer:
            store(writer, RatingBatch([user], ["i"], [3], [None], [0]), None, memory.item_keys)
    assert stored(database) == [("after", "i", 3, None)]


def test_storing_the_same_rows_again_takes_no_revision(database):
    rows = [("u", "i", 2, None), ("v", "i", 0.1, 5)]
    assert rate(database, *rows) == rate(database, *rows)


def test_ids_stay_text(database):
    ids = ["7", "07", "7.0", " a/b ", "Ünï😀", "NULL", '{"x",}\\', "'; --", "%s", "?"]
    rate(database, *[(name, name, 1, None) for name in ids])
    assert stored(database) == [(name, name, 1, None) for name in ids]


def test_an_event_is_replaced_only_by_one_with_its_id_user_item_and_type(database):
    act(database, ("u", "a", "cart", 1, 1, "o"), ("u", "b", "cart", 1, 1, "o"))
    act(database, ("u", "a", "Cart", 3, 2, "o"), ("u", "a", "view", 1, 2, "o"))
    assert stored(database, "events", user="u") == [
        ("u", "a", "cart", 3, 2, "o"),
        ("u", "b", "cart", 1, 1, "o"),
        ("u", "a", "view", 1, 2, "o"),
    ]
    assert len(stored(database, "events", type="CART")) == 2


def test_a_refused_batch_stores_nothing(database):
    with pytest.raises(InvalidInputError, match="event types"):
        act(database, *[("u", "i", f"t{n}", 1, None, "e") for n in range(EVENT_TYPES)])
    with database.read() as reader:
        assert (reader.state.revision, users.ids_of_account(reader, "u")) == (0, {})


def test_only_the_given_fields_of_an_item_change(database):
    changes = [
        {"item": "a", "title": "A", "categories": ["x"], "properties": {"p": 1, "q": [2]}},
        {"item": "a", "available": False, "properties": {"p": True}},
        {"item": "a", "title": None, "properties": {"q": None}},
    ]
    for change in changes:
        with database.write() as writer:
            store(writer, [change])
    with database.read() as reader:
        [item] = items.list_items(reader)
    assert item == (1, "a", None, ["x"], False, {"p": True})
    assert item.properties["p"] is True


def test_a_merge_moves_the_history_and_later_writes(database):
    rate(
        database,
        ("guest", "a", 1, 20),
        ("guest", "b", 1, 5),
        ("ann", "a", 5, 10),
        ("ann", "b", 5, 10),
    )
    for _ in range(2):
        with database.write() as writer:
            users.merge(writer, "guest", "ann")
    rate(database, ("guest", "c", 3, 30))
    assert stored(database) == [("ann", "a", 1, 20), ("ann", "b", 5, 10), ("ann", "c", 3, 30)]
    with pytest.raises(ConflictError), database.write() as writer:
        users.merge(writer, "guest", "bob")


def test_erasing_a_guest_id_leaves_the_account(database):
    rate(database, ("guest", "a", 1, 1))
    with database.write() as writer:
        users.merge(writer, "guest", "ann")
        assert users.erase(writer, "guest") == (["guest"], {"ratings": 0, "events": 0})
    assert stored(database) == [("ann", "a", 1, 1)]


def test_a_key_is_never_used_twice(database):
    keys = []
    for _ in range(2):
        rate(database, ("u", "i", 1, 1))
        with database.write() as writer:
            keys.append(users.ids_of_account(writer, "u")["u"].key)
            users.erase(writer, "u")
    assert keys == [1, 2]


def random_write(database, rng):
    user, item, other = f"u{rng.randrange(6)}", f"i{rng.randrange(6)}", f"u{rng.randrange(6)}"
    time = rng.choice([None, rng.randrange(5) * 1_000_001])
    kind = rng.choices(range(7), weights=[8, 8, 2, 2, 1, 1, 1])[0]
    if kind == 0:
        return rate(database, (user, item, rng.random(), time), (other, item, 3, time))
    if kind == 1:
        return act(database, (user, item, rng.choice("abc"), rng.random(), time, rng.choice("xy")))
    with database.write() as writer:
        if kind < 4:
            return feedback.remove(writer, ["ratings", "events"][kind - 2], Selector(user, item))
        if kind == 4:
            return users.erase(writer, user)
        if kind == 5:
            return items.remove_item(writer, item)
        names = users.ids_of_account(writer, user)
        return user in names and not names[user].is_alias and users.merge(writer, user, other)


def contents(mirror):
    mirror.catch_up()
    rows = mirror.feedback.histories.everything()
    names = [f"{letter}{number}" for letter in "ui" for number in range(6)]
    found = [(mirror.users.find(name), mirror.catalogue.find(name)) for name in names]
    return rows.tobytes(), found


def test_followers_at_any_pace_end_up_as_a_cold_load_does(database, tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "_STEP_ROWS", 5)
    rng, shelf = random.Random(0), Shelf(tmp_path / "snapshots")
    eager, lazy, asleep = (Mirror(database, shelf) for _ in range(3))
    for step in range(1, 241):
        random_write(database, rng)
        eager.catch_up()
        if step == 10:
            asleep.catch_up()
        if step % 13 == 0:
            assert contents(lazy) == contents(eager)
        if step % 70 == 0:
            checkpoint = eager.feedback.histories.checkpoint(eager.feedback.histories.everything())
            with database.write() as writer:
                feed.record_checkpoint(writer, shelf.add(checkpoint), checkpoint.revision)

    without_checkpoint = Mirror(database, Shelf(tmp_path / "lost"))
    assert contents(eager) == contents(asleep) == contents(without_checkpoint)
    values = [row[2] for row in stored(database)] + [row[3] for row in stored(database, "events")]
    assert len(values) > 10
    np.testing.assert_allclose(
        np.sort(eager.feedback.histories.everything()["value"]), sorted(values), 1e-6
    )
