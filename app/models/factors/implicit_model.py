"""The model that `implicit_als` fits, and the equation for one row, by which it also folds in."""

from functools import cached_property
from math import sqrt

import numpy as np
from pydantic import JsonValue

from app.compute.pool import Pool
from app.data.interactions import History, SparseRows
from app.data.storable import storable
from app.kernels.products import best_products
from app.kernels.shared.arrays import Doubles, Floats, Indices, Mask
from app.kernels.shared.vectors import zero_factors
from app.models.contract import Explanation, every_item
from app.models.factors.model import FactorModel, Taste
from app.models.factors.solver import EXACT, solve
from app.models.strengths import StrengthCurve


@storable
class Penalty:
    """λ for the rows of one side: `average`, times a row's relative total confidence to a power."""

    average: float
    power: float
    mean_confidence: float

    def of(self, boosts: SparseRows, columns: int) -> Floats:
        if self.power == 0:
            return np.full(len(boosts.starts) - 1, self.average, np.float32)
        running = np.concatenate(([0], np.cumsum(boosts.values, dtype=np.float64)))
        confidences = 1 + np.diff(running[boosts.starts]) / columns
        penalties = self.average * (confidences / self.mean_confidence) ** self.power
        return penalties.astype(np.float32)


@storable
class ImplicitAls(FactorModel):
    """The item factors are rotated so that YᵀY is the diagonal matrix of `spectrum`."""

    spectrum: Floats
    curve: StrengthCurve
    alpha: float
    penalty: Penalty

    def _boosts(self, history: History) -> SparseRows:
        boosts = np.float32(self.alpha) * self.curve.of(history.values)
        return SparseRows(np.array([0, len(boosts)]), history.items, boosts)

    def fold_in(self, history: History) -> Taste:
        boosts = self._boosts(history)
        ridges = self.penalty.of(boosts, self.n_items)
        vector = zero_factors(1, len(self.spectrum))
        solve_side(boosts, ridges, self.item_factors, vector, self.spectrum, EXACT)
        return Taste(0.0, vector[0])

    def explain(self, state: Taste, history: History, item: int, time: float) -> Explanation:
        """p̂_ui = Σ_j (y_iᵀ Wᵘ y_j) c_uj, with Wᵘ = (YᵀCᵘY + λI)⁻¹."""
        boosts = self._boosts(history)
        liked: Doubles = self.item_factors[history.items].astype(np.float64)
        system = (liked.T * boosts.values) @ liked
        system += np.diag(self.spectrum + self.penalty.of(boosts, self.n_items))
        similarities = liked @ np.linalg.solve(system, self.item_factors[item])
        return Explanation(0.0, (similarities * (1 + boosts.values)).astype(np.float32))

    @cached_property
    def _covariance(self) -> Doubles:
        return np.cov(self.item_factors, rowvar=False, bias=True)

    def deviation(self, state: Taste) -> float:
        """The standard deviation of all the user's scores, found without computing them."""
        return sqrt(max(float(state.vector @ self._covariance @ state.vector), 0))

    @cached_property
    def _no_end(self) -> Floats:
        return np.full(self.n_items, np.inf, np.float32)

    def top_n_added(
        self, vector: Floats, others: Floats, allowed: Mask, hidden: Indices, n: int
    ) -> tuple[Indices, Floats]:
        """`top_n` of vector·y_i + others[i], which still leaves most products uncomputed."""
        return best_products(
            vector, 0.0, self.item_factors, others, every_item(self.n_items),
            (self._norms, others, self._no_end), allowed, hidden, n, self.lanes,
        )  # fmt: skip

    def details(self) -> dict[str, JsonValue]:
        return {"alpha": self.alpha, "regularization": self.penalty.average}


def solve_side(
    boosts: SparseRows,
    ridges: Floats,
    fixed: Floats,
    solved: Floats,
    spectrum: Floats,
    steps: int,
    pool: Pool | None = None,
) -> None:
    """x_u = (YᵀY + Yᵀ(Cᵘ − I)Y + λ_u I)⁻¹ YᵀCᵘp(u), where the boosts are c_ui − 1."""
    solve(
        boosts,
        boosts.values + 1,
        ridges=ridges,
        diagonal=spectrum,
        mean_squares=spectrum / np.float32(len(fixed)),
        fixed=fixed,
        solved=solved,
        steps=steps,
        pool=pool,
    )
