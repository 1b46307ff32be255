"""The members that auto_ranking considers, and the values that it may try for each."""

from dataclasses import dataclass

import numpy as np
from pydantic import JsonValue

from app.data.interactions import Interactions
from app.models.factors.implicit_als import default_alpha, default_regularization
from app.models.item_to_item import ease
from app.models.registry import Spec

FADING = "half_life_steps"

# All of a member's links together, which bounds its snapshot on a large catalogue.
_LINKS = 10_000_000
_DENSE_ITEMS = 4000
# An item with fewer users gains nothing from being solved exactly.
_DENSE_USERS = 4


@dataclass(frozen=True)
class Candidate:
    role: str
    start: Spec
    # For each parameter, most telling first, its values in order. The start's own is among them.
    ladders: dict[str, list[JsonValue]]


def _candidate(role: str, algorithm: str, **params: JsonValue | tuple[JsonValue, ...]) -> Candidate:
    """A tuple is a ladder, on whose middle the search starts."""
    ladders = {name: list(given) for name, given in params.items() if isinstance(given, tuple)}
    start = {
        name: given[len(given) // 2] if isinstance(given, tuple) else given
        for name, given in params.items()
    }
    return Candidate(role, Spec(algorithm=algorithm, params=start), ladders)


def _around(value: float, step: float) -> tuple[float, ...]:
    return tuple(float(f"{np.clip(value * step**power, 1, 1e6):.3g}") for power in range(-2, 3))


def ranking_candidates(data: Interactions, effort: float, seed: int) -> list[Candidate]:
    """Without times the held-out rows are random ones, which cannot show what order is worth."""
    neighbors = int(np.clip(_LINKS // data.n_items, 50, 200))
    # A request follows ease's links from many more items, and with times it has many rivals.
    ease_neighbors = min(neighbors, 100) if data.has_times else neighbors
    worthwhile = max(int((data.item_counts >= _DENSE_USERS).sum()), 256)
    dense_items = min(worthwhile, int(_DENSE_ITEMS * max(effort, 0.125) ** (1 / 3)))
    penalties = _around(ease.default_regularization(data), 2.5)
    alpha = default_alpha(data)
    lasting = [
        _candidate(
            "items liked together", "ease",
            regularization=penalties, neighbors=ease_neighbors, dense_items=dense_items,
        ),
        _candidate(
            "long-term taste", "implicit_als",
            regularization=_around(default_regularization(data, alpha), 1.6), seed=seed,
        ),
    ]  # fmt: skip
    if not data.has_times:
        return [*lasting, _candidate("popular items", "popular")]
    recent = [
        _candidate(
            "what comes next", "next_item",
            half_life_steps=(0.75, 1.5, 3, 6, 12), backward=(0, 0.02, 0.1, 0.4, 1),
            gap_scale=(1.5, 4, 10, 20, 40), target_power=(0, 0.1, 0.2, 0.35, 0.5),
            source_power=(0.4, 0.7, 1), shrinkage=(3, 15, 75), neighbors=neighbors,
        ),
        _candidate(
            "what comes straight after", "next_item",
            half_life_steps=1, gap_scale=1.5, window=6, backward=0, source_power=0.8,
            neighbors=neighbors // 2,
        ),
        _candidate(
            "items liked together, lately", "ease",
            half_life_steps=(1, 2, 4, 8, 16), regularization=penalties,
            neighbors=ease_neighbors, dense_items=dense_items,
        ),
    ]  # fmt: skip
    trending = _candidate("popular items", "popular", half_life_days=(2, 7, 30, 365, None))
    return [*recent, *lasting, trending]
