"""Seeded events in which order matters."""

import numpy as np

from app.data.timestamps import DAY
from tests.support.generated import EVENT, START, feedback, matrix

MINUTE = 60


def journeys(n_users=300, n_items=120, length=12, returning=False, seed=0):
    """Each user walks along a ring of items, a step or two a minute.

    With `returning`, every other user comes back after 90 days for two of four old favourites,
    which are the items after the ring. The others begin with two of them.
    """
    rng = np.random.default_rng(seed)
    steps = rng.choice([1, 2], (n_users, length), p=[0.8, 0.2])
    items = (rng.integers(n_items, size=(n_users, 1)) + steps.cumsum(axis=1)) % n_items
    times = START + rng.integers(100 * DAY, size=(n_users, 1)) + MINUTE * np.arange(length)
    if returning:
        favourites = n_items + np.argsort(rng.random((n_users, 4)))[:, :2]
        items[::2, -2:], items[1::2, :2] = favourites[::2], favourites[1::2]
        times[::2, -2:] += 90 * DAY
    users = np.repeat(np.arange(n_users), length)
    return matrix(feedback(users + 1, items.ravel() + 1, 1, times.ravel(), EVENT))


def dense(rows, n_columns):
    """A SparseRows as an array."""
    array = np.zeros((len(rows.starts) - 1, n_columns))
    array[np.repeat(np.arange(len(array)), np.diff(rows.starts)), rows.columns] = rows.values
    return array


def with_plays(data, seed=0):
    """The same pairs, with long-tailed strengths."""
    plays = np.ceil(np.random.default_rng(seed).lognormal(1, 1, len(data)))
    return data.with_values(plays.astype(np.float32))


def assert_explains(model, history, time):
    """Base and contributions add up to the score of every item, with no rest."""
    state = model.fold_in(history)
    scores = model.score_all(state, time)
    parts = [model.explain(state, history, item, time) for item in range(model.n_items)]
    totals = [base + contributions.sum() for base, contributions in parts]
    np.testing.assert_allclose(totals, scores, atol=1e-4 * np.abs(scores).max())
