"""r̂ = c + Σ α_k r̂_k, by least squares on held-out rows (stacking; Breiman, 1996).

The members are fitted without those rows to find the weights, then again on all rows.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, JsonValue
from scipy.optimize import lsq_linear

from app.data.interactions import Interactions
from app.kernels.shared.arrays import Doubles, Floats
from app.models.blends.members import (
    Blend,
    RatingMembers,
    describe,
    fit_members,
    members_memory,
    seeded,
)
from app.models.blends.weighted import WeightedSum
from app.models.context import Context
from app.models.contract import Model
from app.models.holdout import HOLDOUT_BYTES_PER_ROW, hold_out
from app.models.means import rms
from app.models.params import Params, search
from app.models.registry import Spec


class LinearBlendParams(Params):
    # The baseline earns a negative weight, which undoes some of the others' shrinking towards it.
    members: RatingMembers = Field(
        [Spec(algorithm=name) for name in ("baseline", "bias_svd", "time_svdpp", "item_knn")]
    )
    regularization: float = Field(
        10,
        ge=1e-6,
        le=1e9,
        description="How strongly the weights are pulled towards equal shares. "
        "It matters when few rows are held out.",
        json_schema_extra=search(1, 1000),
    )
    nonnegative: bool = Field(False, description="Allow no weight below 0.")


class Weighting(NamedTuple):
    weights: Doubles
    offset: float

    def apply(self, predictions: Doubles) -> Doubles:
        return predictions @ self.weights + self.offset


def fit_weighting(
    predictions: Doubles, targets: Floats, regularization: float, *, nonnegative: bool
) -> Weighting:
    """Ridge regression on a column per member, pulled towards their plain average.

    The penalty is in units of that average's error, so it means the same on any scale.
    """
    rows, count = predictions.shape
    equal = np.full(count, 1 / count)
    errors = targets - predictions @ equal
    if not (unit := rms(errors)):
        return Weighting(equal, 0.0)
    centre = float(targets.mean(dtype=np.float64))
    features = np.column_stack(((predictions - centre) / unit, np.ones(rows)))
    # Solved on a square root of the normal equations, whose size does not depend on the rows.
    spectrum, basis = np.linalg.eigh(features.T @ features)
    roots = np.sqrt(np.maximum(spectrum, 0) + regularization)
    goal = basis.T @ (features.T @ errors) / (unit * roots)
    lowest = np.append(-equal, -np.inf) if nonnegative else -np.inf
    solution = lsq_linear((basis * roots).T, goal, (lowest, np.inf), method="bvls").x
    changes, shift = solution[:-1], solution[-1]
    return Weighting(equal + changes, float(unit * shift - centre * changes.sum()))


def linear_blend(
    members: Sequence[Spec],
    models: tuple[Model[Any], ...],
    weighting: Weighting,
    predictions: Doubles,
    targets: Floats,
) -> WeightedSum:
    """The finished blend, whose details tell how it and each member did on the held-out rows."""
    errors = [rms(column - targets) for column in predictions.T]
    findings: dict[str, JsonValue] = {
        "members": describe(members, models, weight=weighting.weights.tolist(), rmse=errors),
        "offset": weighting.offset,
        "held_out_rows": len(targets),
        "rmse": rms(weighting.apply(predictions) - targets),
    }
    return WeightedSum(models, weighting.weights.astype(np.float32), weighting.offset, findings)


class Stack(NamedTuple):
    """A linear blend, with the held-out rows that it was weighted on."""

    blend: WeightedSum
    held_out: Interactions
    predictions: Doubles


def stack(data: Interactions, params: LinearBlendParams, context: Context) -> Stack:
    members, holdout = seeded(params.members, params.seed), hold_out(data, context)
    test = holdout.test
    predictions = holdout.predictions(holdout.fit(members, context.part(0, 0.5)))
    del holdout
    weighting = fit_weighting(
        predictions, test.values, params.regularization, nonnegative=params.nonnegative
    )
    models = fit_members(data, members, context.part(0.5, 1))
    return Stack(
        linear_blend(members, models, weighting, predictions, test.values), test, predictions
    )


def stack_memory(data: Interactions, params: LinearBlendParams) -> float:
    # A tenth of the rows are held out, each with a few doubles per member.
    per_row = HOLDOUT_BYTES_PER_ROW + 4 * len(params.members)
    return members_memory(data, params.members) + per_row * len(data)


LINEAR_BLEND = Blend(
    description="A weighted sum of several models, with the weights learned on held-out ratings.",
    params=LinearBlendParams,
    fit=lambda data, params, context: stack(data, params, context).blend,
    memory=stack_memory,
)
