"""Made-up logs for timing. Accuracy on them shows only that two fits learned equally well."""

from typing import NamedTuple

import numpy as np

from app.kernels.shared.arrays import Integers
from benchmarks.datasets import Table

_TRAITS, _CIRCLES = 10, 30
_FIRST_SECOND, _DAY = 1_600_000_000, 86_400


class Shape(NamedTuple):
    users: int
    items: int
    rows: int


SHAPES = {
    "100k": Shape(1_000, 1_700, 100_000),
    "1m": Shape(6_000, 3_700, 1_000_000),
    "10m": Shape(70_000, 10_000, 10_000_000),
    "100m": Shape(480_000, 18_000, 100_000_000),
    "wide": Shape(400_000, 200_000, 8_000_000),
}


def generate(shape: Shape, seed: int) -> Table:
    """Ratings from 1 to 5 in order of time, with long tails of both activity and popularity."""
    rng = np.random.default_rng(seed)
    user_circles = rng.integers(_CIRCLES, size=shape.users)
    users, items = np.divmod(_distinct_pairs(shape, user_circles, rng), shape.items)

    circle_traits = rng.normal(0, 0.25, (_TRAITS, _CIRCLES))
    ratings = rng.normal(3.5, 0.75, shape.rows)
    ratings += rng.normal(0, 0.4, shape.users)[users] + rng.normal(0, 0.45, shape.items)[items]
    for of_circle in circle_traits:
        of_user = rng.normal(of_circle[user_circles], 0.3)
        of_item = rng.normal(of_circle[np.arange(shape.items) % _CIRCLES], 0.25)
        ratings += of_user[users] * of_item[items]

    # Each user comes back every fortnight for half a year, and stays for an hour.
    days = rng.integers(1_000, size=shape.users)[users] + 14 * rng.integers(13, size=shape.rows)
    times = _FIRST_SECOND + _DAY * days + rng.integers(3_600, size=shape.rows)
    order = np.argsort(times)
    table = np.empty((shape.rows, 4))
    for place, column in enumerate((users + 1, items + 1, ratings.round().clip(1, 5), times)):
        table[:, place] = column[order]
    return table


def _distinct_pairs(shape: Shape, user_circles: Integers, rng: np.random.Generator) -> Integers:
    """As user × items + item. Item i is of circle i mod 30, and low numbers are popular."""
    activity = rng.lognormal(0, 1, shape.users)
    per_circle = shape.items // _CIRCLES
    popularity = 1 / (np.arange(per_circle) + per_circle / 150)
    pairs = np.zeros(0, np.int64)
    while (missing := shape.rows - len(pairs)) > 0:
        draws = missing + missing // 3 + 100
        users = np.repeat(np.arange(shape.users), rng.multinomial(draws, activity / activity.sum()))
        strays = rng.integers(_CIRCLES, size=draws) * (rng.random(draws) < 0.7)
        ranks = rng.choice(per_circle, draws, p=popularity / popularity.sum())
        items = ranks * _CIRCLES + (user_circles[users] + strays) % _CIRCLES
        pairs = np.sort(np.concatenate((pairs, users * shape.items + items)))
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return rng.permutation(pairs)[: shape.rows]
