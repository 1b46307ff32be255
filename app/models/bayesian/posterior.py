"""Running a chain, and averaging its draws in memory that does not grow with their number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.data.interactions import Interactions
from app.models.bayesian.chain import Chain
from app.models.bayesian.model import Bayesian
from app.models.bayesian.paths import Paths, merge_paths
from app.models.bayesian.tastes import Tastes, merge_tastes
from app.models.bayesian.trained_rows import TrainedRows
from app.models.bayesian.uncertainty import Uncertainty
from app.models.context import Context
from app.models.present import present_of

_BURN_IN_SHARE, _LEAST_BURN_IN = 0.15, 10
_WINDOW = 10  # sweeps


@dataclass(frozen=True)
class Posterior:
    """The mean of a chain's draws, in the ratings' units."""

    tastes: Tastes
    user_paths: list[Paths]
    item_paths: list[Paths]
    uncertainty: Uncertainty
    sweeps: int


def average_draws(
    chain: Chain, data: Interactions, sweeps: int, rank: int, context: Context
) -> Posterior:
    """Over a few sweeps factors hardly turn, so there they are averaged as they are.

    Each such window is then merged into the product so far, which is cut back to `rank`.
    """
    steps = context.steps(sweeps)
    burn_in = min(max(int(_BURN_IN_SHARE * sweeps), _LEAST_BURN_IN), sweeps // 2)
    for _ in range(burn_in):
        next(steps)
        chain.sweep(context.pool)
    chain.drop_faint_drifts()

    kept, counts = sweeps - burn_in, (data.user_counts, data.item_counts)
    tastes: list[Tastes] = []
    uncertainties: list[Uncertainty] = []
    for window in np.array_split(np.arange(kept), -(-kept // _WINDOW)):
        latest, uncertainty = _average_window(chain, len(window), steps, context)
        share = len(window) / (window.item(-1) + 1)
        shares = [1 - share, share][-len(tastes) - 1 :]
        tastes = [merge_tastes([*tastes, latest], shares, rank, counts)]
        uncertainties = [Uncertainty.merged([*uncertainties, uncertainty], shares)]
    return Posterior(
        tastes[0],
        [drift.average(chain.unit) for drift in chain.user_drifts],
        [drift.average(chain.unit) for drift in chain.item_drifts],
        uncertainties[0],
        sweeps,
    )


def _average_window(
    chain: Chain, length: int, steps: Iterator[int], context: Context
) -> tuple[Tastes, Uncertainty]:
    users, items, noise, unit = chain.users, chain.items, chain.noise, chain.unit

    def draws() -> Iterator[NDArray[Any]]:
        yield from (users.rows, items.rows, users.hints, users.trends, users.covariance)
        yield from (
            1 / (noise.precision * noise.users),
            1 / noise.items,
            users.doubts,
            items.doubts,
        )

    totals = [np.zeros_like(draw) for draw in draws()]
    for _ in range(length):
        next(steps)
        chain.sweep(context.pool)
        for total, draw in zip(totals, draws(), strict=True):
            total += draw
        for drift in chain.user_drifts + chain.item_drifts:
            drift.record()
    for total in totals:
        total /= length
    user_rows, item_rows, hints, trends, covariance, *variances = totals
    trends *= unit
    trends[0, -1] += chain.mean
    tastes = Tastes(
        user_offsets=chain.mean + unit * user_rows[:, -1],
        item_biases=unit * item_rows[:, -1],
        user_factors=unit * user_rows[:, :-1],
        item_factors=item_rows[:, :-1],
        hints=unit * hints,
        trends=trends,
        covariance=unit**2 * covariance,
    )
    return tastes, Uncertainty(unit, noise.precision, *variances)


def merge_posteriors(
    parts: Sequence[Posterior], shares: Sequence[float], rank: int, data: Interactions
) -> Bayesian:
    """One model from chains on the same rows. Its size does not grow with their number."""
    counts = data.user_counts, data.item_counts
    return Bayesian(
        merge_tastes([part.tastes for part in parts], shares, rank, counts),
        merge_paths([part.user_paths for part in parts], shares, data.n_users),
        merge_paths([part.item_paths for part in parts], shares, data.n_items),
        present_of(data.times, "linear") or 0.0,
        Uncertainty.merged([part.uncertainty for part in parts], shares),
        TrainedRows.of(data),
        findings={},
    )
