"""Small seeded data sets with a known structure."""

import numpy as np

from app.data.event_types import EventType, EventTypes
from app.data.feedback import RATING, in_order, records
from app.data.interactions import index_pairs
from app.data.timestamps import DAY
from app.models.recommender import Rules

START = 1_700_000_000.0
EVENT = 1
RULES = Rules(EventTypes([EventType("event")]))


def feedback(users, items, values, times=np.nan, kind=RATING):
    """Records from columns, which arrived in the order given."""
    arrivals = np.arange(len(items))
    return in_order(
        records(user=users, item=items, type=kind, value=values, time=times, arrival=arrivals)
    )


def matrix(rows):
    """The interactions of feedback that has one row per pair."""
    return index_pairs(rows)[0]


def tastes(n_users=200, n_items=80, per_user=25, seed=0, kind=RATING):
    """Users pick, and rate from 1 to 5, by three hidden traits. Keys count from 1."""
    rng = np.random.default_rng(seed)
    affinity = rng.normal(size=(n_users, 3)) @ rng.normal(size=(3, n_items)) / 3**0.5
    appeal = (2 if kind != RATING else 0.3) * affinity + rng.gumbel(size=affinity.shape)
    items = np.argsort(-appeal, axis=1)[:, :per_user].ravel()
    users = np.repeat(np.arange(n_users), per_user)
    biases = rng.normal(0, 0.4, n_users)[users] + rng.normal(0, 0.4, n_items)[items]
    ratings = 3.2 + biases + 0.8 * affinity[users, items] + rng.normal(0, 0.3, len(users))
    values = np.clip(np.round(ratings), 1, 5) if kind == RATING else np.ones(len(users))
    times = START + rng.integers(365 * DAY, size=len(users))
    return feedback(users + 1, items + 1, values, times, kind)


def as_csv(rows):
    lines = (f"{r['user']},{r['item']},{r['value']},{r['time']:.0f}" for r in rows)
    return "\n".join(["userId,movieId,rating,timestamp", *lines])
