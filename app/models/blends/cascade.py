"""r̂ = Σ r̂_k, where stage k is fitted to r − Σ_{j<k} r̂_j (Xiang, 2012)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from app.data.interactions import History, Interactions, residuals
from app.data.storable import storable
from app.models.blends.members import (
    RatingMembers,
    describe,
    member_context,
    members_memory,
    seeded,
)
from app.models.blends.weighted import States, WeightedSum
from app.models.context import Context
from app.models.contract import Algorithm, Model
from app.models.means import rms
from app.models.params import Params
from app.models.registry import Spec

_CLASS_MEANS = [
    Spec(algorithm="class_mean", params={"user_class": users, "item_class": items, "damping": 1})
    for users, items in (
        ("all", "all"),
        ("id", "all"),
        ("all", "id"),
        ("activity", "all"),
        ("activity", "id"),
        ("all", "popularity"),
        ("id", "popularity"),
        ("activity", "popularity"),
        ("mean", "all"),
        ("mean", "id"),
        ("all", "mean"),
        ("id", "mean"),
        ("mean", "mean"),
    )
]


class CascadeParams(Params):
    members: RatingMembers = Field(
        _CLASS_MEANS,
        description='The stages, in order, each as {"algorithm": …, "params": {…}}.',
    )


@storable
class Cascade(WeightedSum):
    """All weights are 1."""

    def fold_in(self, history: History) -> States:
        states = []
        for stage in self.members:
            states.append(stage.fold_in(history))
            history = _unexplained(history, stage, states[-1])
        return tuple(states)

    def member_histories(self, state: States, history: History) -> Iterator[History]:
        for stage, own in self.paired(state):
            yield history
            history = _unexplained(history, stage, own)


def _unexplained(history: History, stage: Model[Any], state: Any) -> History:
    return residuals(history, stage.score(state, history.items, history.times))


def fit_cascade(data: Interactions, params: CascadeParams, context: Context) -> Cascade:
    members = seeded(params.members, params.seed)
    stages: list[Model[Any]] = []
    errors = []
    for member in members:
        stage = member.train(data, member_context(context, members, stages))
        data = residuals(data, stage.score_pairs(data.users, data.items, data.times))
        stages.append(stage)
        errors.append(rms(data.values))
    described = describe(members, stages, weight=[1] * len(stages), training_rmse=errors)
    return Cascade(tuple(stages), np.ones(len(stages), np.float32), 0.0, {"members": described})


CASCADE = Algorithm(
    description="A chain of models, each fitted to what those before it got wrong.",
    params=CascadeParams,
    fit=fit_cascade,
    memory=lambda data, params: members_memory(data, params.members) + 32 * len(data),
)
