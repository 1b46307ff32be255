"""A made-up film catalogue with ratings, for a newcomer who has no data yet."""

from itertools import product

import numpy as np

from app.data.batches import Batch, ItemChange, RatingBatch
from app.data.timestamps import DAY, MICROSECONDS, now_microseconds

_USERS = 400
_MOODS = (
    "Last",
    "Silent",
    "Golden",
    "Hidden",
    "Second",
    "Broken",
    "Distant",
    "Restless",
    "Northern",
    "Midnight",
)
_SUBJECTS = {
    "Science fiction": ("Orbit", "Android", "Signal"),
    "Romance": ("Waltz", "Promise", "Letter"),
    "Crime": ("Alibi", "Heist", "Witness"),
    "Comedy": ("Picnic", "Mix-Up", "Roommate"),
    "Horror": ("Cellar", "Séance", "Scarecrow"),
    "Adventure": ("Expedition", "Compass", "Summit"),
    "Documentary": ("Glacier", "Archive", "Harvest"),
}


def demo_batches(low: float, high: float) -> list[Batch]:
    """Users "1" to "400" rate items "1" to "210" in nine steps from `low` to `high`."""
    rng = np.random.default_rng(0)
    genres = list(_SUBJECTS)
    films = [(m, s, g) for m, g in product(_MOODS, genres) for s in _SUBJECTS[g]]
    catalogue: list[ItemChange] = [
        {
            "item": str(number),
            "title": f"The {mood} {subject}",
            "categories": [genre],
            "properties": {"year": int(rng.integers(1970, 2025))},
        }
        for number, (mood, subject, genre) in enumerate(films, 1)
    ]

    tastes = rng.normal(size=(_USERS, len(genres)))[:, [genres.index(g) for _, _, g in films]]
    quality, fame = rng.normal(0, 0.5, len(films)), rng.normal(size=len(films))
    pull = tastes + quality + fame + rng.gumbel(size=tastes.shape)
    watched = (-pull).argsort().argsort() < rng.integers(15, 60, (_USERS, 1))
    users, items = np.nonzero(watched)
    stars = 3 + rng.normal(0, 0.3, _USERS)[users] + quality[items] + 0.7 * tastes[users, items]
    steps = np.clip(np.round(2 * (stars + rng.normal(0, 0.4, len(users)) - 1)), 0, 8)
    ages = rng.integers(365 * DAY, size=len(users)) * MICROSECONDS
    ratings = RatingBatch(
        users=[str(user + 1) for user in users],
        items=[str(item + 1) for item in items],
        values=(low + (high - low) * steps / 8).tolist(),
        timestamps=(now_microseconds() // MICROSECONDS * MICROSECONDS - ages).tolist(),
        positions=range(len(users)),
    )
    return [catalogue, ratings]
