"""The lasting part of the model: a product of factors, and the prior of a user's factors."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from app.data.interactions import History
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers
from app.kernels.shared.vectors import zero_factors
from app.models.factors.model import FactorModel, Taste

_HINT_POWER = -0.4
# Directions in which the items vary less than this, against the widest, are rounding errors.
_NEGLIGIBLE = 1e-5


def hint_shares(counts: Integers) -> Floats:
    """What each hint counts for in a row that has so many."""
    return (np.maximum(counts, 1) ** _HINT_POWER).astype(np.float32)


def trend_features(counts: Integers) -> Floats:
    return np.column_stack((np.ones(len(counts)), np.log1p(counts))).astype(np.float32)


@storable
class Tastes(FactorModel):
    """The columns of the prior's arrays are those of a user's row: their factors, then offset."""

    hints: Floats  # a row for each item: what having rated it says about a user
    trends: Floats  # a row for each of the `trend_features`
    covariance: Floats  # of what those two leave open

    def prior_parts(self, items: Indices) -> tuple[Floats, Floats]:
        """The row expected of anyone with so many ratings, and what each of these items adds."""
        count = np.array([len(items)])
        return trend_features(count)[0] @ self.trends, hint_shares(count) * self.hints[items]

    def expect(self, items: Indices) -> Floats:
        """The row expected of a user who rated these items, before looking at the ratings."""
        plain, hints = self.prior_parts(items)
        return plain + hints.sum(axis=0)

    def fold_in(self, history: History) -> Taste:
        """Only that expectation: weighing the ratings takes the drifts and noises too."""
        return taste_from(self.expect(history.items))

    @cached_property
    def design_moments(self) -> Floats:
        """The mean over items of (q_i, 1)(q_i, 1)ᵀ."""
        design = np.column_stack((self.item_factors, np.ones(self.n_items, np.float32)))
        return design.T @ design / self.n_items


def taste_from(row: Floats | Doubles) -> Taste:
    return Taste(row.item(-1), row[:-1].astype(np.float32))


def merge_tastes(
    parts: Sequence[Tastes], shares: Sequence[float], rank: int, counts: tuple[Integers, Integers]
) -> Tastes:
    """The weighted mean of the parts' scores, as the nearest product of at most `rank` factors.

    Factors cannot be averaged as they are, since each part may have turned them its own way.
    `counts`, of the users and of the items, say whose scores matter most.
    """
    user_factors = np.hstack(
        [share * part.user_factors for part, share in zip(parts, shares, strict=True)]
    )
    item_factors = np.hstack([part.item_factors for part in parts])
    for_users, for_items = _nearest_product(
        _moments(user_factors, counts[0]), _moments(item_factors, counts[1]), rank
    )
    users = np.matmul(user_factors, for_users, out=zero_factors(len(user_factors), rank))
    items = np.matmul(item_factors, for_items, out=zero_factors(len(item_factors), rank))
    del user_factors, item_factors

    width = users.shape[1] + 1
    offsets, biases = np.zeros(len(users), np.float32), np.zeros(len(items), np.float32)
    hints, trends, covariance = (np.zeros((n, width), np.float32) for n in (len(items), 2, width))
    turns = np.split(
        for_users, np.cumsum([part.item_factors.shape[1] for part in parts[:-1]], dtype=int)
    )
    for part, share, factor_turn in zip(parts, shares, turns, strict=True):
        turn = np.zeros((len(factor_turn) + 1, width), np.float32)
        turn[:-1, :-1], turn[-1, -1] = factor_turn, 1
        offsets += share * part.user_offsets
        biases += share * part.item_biases
        hints += part.hints @ (share * turn)
        trends += part.trends @ (share * turn)
        covariance += turn.T @ part.covariance @ (share * turn)
    return Tastes(offsets, biases, users, items, hints, trends, covariance)


def _moments(factors: Floats, counts: Integers) -> Doubles:
    weighted = factors * np.sqrt(counts / counts.sum(), dtype=np.float32)[:, None]
    return (weighted.T @ weighted).astype(np.float64)


def _nearest_product(
    user_moments: Doubles, item_moments: Doubles, rank: int
) -> tuple[Floats, Floats]:
    """A and B such that (PA)(QB)ᵀ is the truncated SVD of PQᵀ, from PᵀP and QᵀQ alone."""
    spectrum, axes = np.linalg.eigh(item_moments)
    real = spectrum > _NEGLIGIBLE * spectrum[-1]
    lengths, axes = np.sqrt(spectrum[real]), axes[:, real]
    energies, best = np.linalg.eigh((axes * lengths).T @ user_moments @ (axes * lengths))
    energies, best = energies[::-1][:rank], best[:, ::-1][:, :rank]
    # Each side takes the root of a singular value, so that cosines between items mean something.
    balance = np.maximum(energies / (energies.max(initial=0) or 1), _NEGLIGIBLE) ** 0.25
    for_users, for_items = zero_factors(len(axes), rank), zero_factors(len(axes), rank)
    for_users[:, : len(balance)] = axes * lengths @ best / balance
    for_items[:, : len(balance)] = axes / lengths @ best * balance
    return for_users, for_items
