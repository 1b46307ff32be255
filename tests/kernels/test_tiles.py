from collections import Counter

import numpy as np

from app.kernels.tiles import label_tiles, shuffle_tiles


def test_a_tile_is_the_sum_of_the_user_s_part_and_the_item_s():
    users, items, by_user, by_item = np.random.default_rng(0).integers(30, size=(4, 30), dtype="u4")
    tiles = label_tiles(users, items, by_user, by_item)
    np.testing.assert_array_equal(tiles, by_user[users] + by_item[items])


def twin(order, starts, state):
    for rows in np.split(order, starts)[1:-1]:
        for last in reversed(range(1, len(rows))):
            state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
            other = (state // 2**32) * (last + 1) // 2**32
            rows[[last, other]] = rows[[other, last]]


def test_shuffling_matches_its_twin_and_stays_within_tiles():
    starts = np.array([3, 20, 20, 21, 45])
    actual, expected = np.arange(50, dtype=np.uint32), np.arange(50, dtype=np.uint32)
    shuffle_tiles(actual, starts, np.uint64(2**63 + 5))
    twin(expected, starts, 2**63 + 5)
    np.testing.assert_array_equal(actual, expected)
    assert list(np.concatenate([np.sort(tile) for tile in np.split(actual, starts)])) == [
        *range(50)
    ]


def test_every_order_is_as_likely_as_any_other():
    order = np.arange(18_000, dtype=np.uint32) % 3
    shuffle_tiles(order, np.arange(0, len(order) + 1, 3), np.uint64(1))
    counts = Counter(map(tuple, order.reshape(-1, 3).tolist()))
    assert len(counts) == 6
    assert all(900 < count < 1100 for count in counts.values())
