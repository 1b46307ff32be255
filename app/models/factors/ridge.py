"""Folding in: with the items held still, all that a model knows of a user is a ridge regression.

Its solution is linear in the history's residuals, so any score splits exactly over the history.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from app.data.interactions import History
from app.data.storable import storable
from app.kernels.ridge import solve_ridge
from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.models.contract import Explanation
from app.models.factors.model import FactorModel, Taste

# Keeps the regression well posed when the parameters ask for no penalty at all.
_LEAST_PENALTY = 1e-4


class Term(NamedTuple):
    """features[n]·w, with the penalty λ‖w‖². With groups, row n uses the w of groups[n]."""

    features: Floats
    penalty: float
    groups: Indices | None = None
    n_groups: int = 1


class Regression(NamedTuple):
    """rating[n] ≈ expected[n] + Σ terms + traits[n]·Σ_j shares[j], over the history's items j."""

    expected: Floats
    terms: Sequence[Term]
    traits: Floats | None = None
    shares: Floats | None = None

    def fit(self, ratings: Floats) -> list[Floats]:
        """Each term's weights, with a row for each group."""
        residuals = (ratings - self.expected).astype(np.float64)
        if self.traits is not None and self.shares is not None:
            residuals -= self.traits @ self.shares.sum(axis=0)
        return self._solve(residuals, len(ratings))[0]

    def explain(self, ratings: Floats) -> Explanation:
        """Split the fitted value of the last row over the rows before it, which were rated."""
        query = np.zeros(len(ratings) + 1)
        query[-1] = 1
        influences = self._solve(query, len(ratings))[1]
        contributions = influences * (ratings - self.expected[:-1])
        if self.traits is not None and self.shares is not None:
            contributions += self.shares @ (self.traits[-1] - influences @ self.traits[:-1])
        return Explanation(float(self.expected[-1]), contributions.astype(np.float32))

    def _solve(self, loads: Doubles, observed: int) -> tuple[list[Floats], Doubles]:
        edges = np.cumsum([0, *(term.features.shape[1] for term in self.terms)])
        features = np.empty((len(loads), edges[-1]))
        places = np.empty((len(loads), len(self.terms)), np.int64)
        # Dividing a term's features by √λ leaves every weight with a penalty of 1.
        scales = [max(term.penalty, _LEAST_PENALTY) ** -0.5 for term in self.terms]
        spans, size = [], 0
        for t, (own, _, groups, n_groups) in enumerate(self.terms):
            np.multiply(own, scales[t], out=features[:, edges[t] : edges[t + 1]])
            places[:, t] = size if groups is None else size + groups * own.shape[1]
            spans.append(slice(size, size := size + n_groups * own.shape[1]))
        scaled, fitted = solve_ridge(features, edges, places, size, loads, observed)
        weights = [
            (scale * scaled[span]).astype(np.float32).reshape(term.n_groups, -1)
            for term, scale, span in zip(self.terms, scales, spans, strict=True)
        ]
        return weights, fitted


@storable
class Penalties:
    """What training charged each user for their parameters."""

    bias: float
    regularization: float
    prior: float

    def on_factors(self, ratings: Any) -> Any:
        """For a number of ratings, or for each of an array of them."""
        return self.regularization * ratings + self.prior

    def raised(self, rise: float) -> "Penalties":
        return Penalties(self.bias, rise * self.regularization, rise * self.prior)


def ones(rows: int) -> Floats:
    """The features of a bias."""
    return np.ones((rows, 1), np.float32)


def with_item(history: History, item: int) -> Indices:
    return np.append(history.items, np.uint32(item))


@storable
class RidgeModel(FactorModel):
    """Subclasses state a user's regression, and how its weights make a taste."""

    @abstractmethod
    def regression(self, history: History, items: Indices) -> Regression:
        """The ratings of these items by a user with this history."""

    @abstractmethod
    def taste(self, history: History, weights: Sequence[Floats]) -> Taste: ...

    def fold_in(self, history: History) -> Taste:
        return self.taste(history, self.regression(history, history.items).fit(history.values))

    def explain(self, state: Taste, history: History, item: int, time: float) -> Explanation:
        return self.regression(history, with_item(history, item)).explain(history.values)
