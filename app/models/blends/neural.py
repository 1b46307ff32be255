"""r̂ = the linear blend + a small network's correction (after Jahrer et al., 2010).

The network sees the linear blend, how far each member lies from it, and the logarithms of the
user's and the item's rating counts. So it can trust different members in different places.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field, JsonValue

from app.data.interactions import History, Interactions
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.models.blends.linear import LinearBlendParams, stack, stack_memory
from app.models.blends.members import Blend
from app.models.blends.network import Network, fit_network
from app.models.blends.weighted import States, WeightedSum
from app.models.context import Context
from app.models.contract import Explanation, Model
from app.models.means import rms
from app.models.params import search

# The network is small, so more held-out rows than this would only cost time.
_MOST_ROWS = 200_000
_STACKING_SHARE = 0.9


class NeuralBlendParams(LinearBlendParams):
    hidden_units: int = Field(
        16, ge=1, le=256, description="The size of the network.", json_schema_extra=search(4, 64)
    )
    iterations: int = Field(
        200,
        ge=1,
        le=10_000,
        description="The most steps that the optimiser takes. It stops once they no longer help.",
    )
    weight_decay: float = Field(
        20,
        ge=0,
        le=1e9,
        description="The penalty on the network's weights.",
        json_schema_extra=search(0.1, 100),
    )


class Blended(NamedTuple):
    states: States
    log_count: float  # log(1 + the user's ratings)


@storable
class Correction:
    """The network, with the scaling of what goes in and what comes out."""

    network: Network
    centres: Floats
    deviations: Floats
    unit: float

    def __call__(self, inputs: Floats) -> Floats:
        return self.unit * self.network((inputs - self.centres) / self.deviations)


def _inputs(
    blended: Floats, scores: Sequence[Floats], user_logs: Floats | float, item_logs: Floats
) -> Floats:
    inputs = np.empty((len(scores) + 3, len(blended)), np.float32)
    np.subtract(scores, blended, out=inputs[3:])
    inputs[0], inputs[1], inputs[2] = blended, user_logs, item_logs
    return inputs.T


@storable
class NeuralBlend(Model[Blended]):
    linear: WeightedSum
    correction: Correction
    user_log_counts: Floats
    item_log_counts: Floats
    findings: dict[str, JsonValue]

    @property
    def n_items(self) -> int:
        return len(self.item_log_counts)

    def user_state(self, user: int) -> Blended:
        return Blended(self.linear.user_state(user), self.user_log_counts.item(user))

    def fold_in(self, history: History) -> Blended:
        return Blended(self.linear.fold_in(history), float(np.log1p(len(history.items))))

    def score(self, state: Blended, items: Indices, times: Doubles) -> Floats:
        pairs = self.linear.paired(state.states)
        scores = [member.score(own, items, times) for member, own in pairs]
        return self._combine(scores, state.log_count, self.item_log_counts[items])

    def score_all(self, state: Blended, time: float) -> Floats:
        scores = [member.score_all(own, time) for member, own in self.linear.paired(state.states)]
        return self._combine(scores, state.log_count, self.item_log_counts)

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        scores = [member.score_pairs(users, items, times) for member in self.linear.members]
        return self._combine(scores, self.user_log_counts[users], self.item_log_counts[items])

    def _combine(
        self, scores: list[Floats], user_logs: Floats | float, item_logs: Floats
    ) -> Floats:
        blended = self.linear.combine(scores)
        return blended + self.correction(_inputs(blended, scores, user_logs, item_logs))

    def explain(self, state: Blended, history: History, item: int, time: float) -> Explanation:
        """The correction belongs to no one item, and so is left to the rest."""
        return self.linear.explain(state.states, history, item, time)

    def similar(self, items: Indices, time: float) -> Floats:
        return self.linear.similar(items, time)

    def std(self, state: Blended, items: Indices, times: Doubles) -> Floats | None:
        return self.linear.std(state.states, items, times)

    def pair_std(self, users: Indices, items: Indices, times: Doubles) -> Floats | None:
        return self.linear.pair_std(users, items, times)

    def details(self) -> dict[str, JsonValue]:
        return self.findings


def _fit_correction(
    inputs: Floats, errors: Floats, params: NeuralBlendParams, context: Context
) -> Correction:
    rng = np.random.default_rng(params.seed)
    sample = rng.permutation(len(inputs))[:_MOST_ROWS]
    inputs, errors = inputs[sample], errors[sample]
    centres = (inputs.sum(axis=0, dtype=np.float64) / max(len(inputs), 1)).astype(np.float32)
    deviations = np.array([rms(column) or 1 for column in (inputs - centres).T], np.float32)
    unit = rms(errors) or 1.0
    network = fit_network(
        (inputs - centres) / deviations,
        errors / unit,
        units=params.hidden_units,
        iterations=params.iterations,
        regularization=params.weight_decay,
        rng=rng,
        context=context,
    )
    return Correction(network, centres, deviations, unit)


def fit_neural_blend(
    data: Interactions, params: NeuralBlendParams, context: Context
) -> NeuralBlend:
    linear, held_out, predictions = stack(data, params, context.part(0, _STACKING_SHARE))
    user_logs = np.log1p(data.user_counts, dtype=np.float32)
    item_logs = np.log1p(data.item_counts, dtype=np.float32)
    scores = list(predictions.T.astype(np.float32))
    blended = linear.combine(scores)
    # The counts that the members had when they made these predictions.
    user_counts = (data.user_counts - held_out.user_counts)[held_out.users]
    item_counts = (data.item_counts - held_out.item_counts)[held_out.items]
    inputs = _inputs(blended, scores, np.log1p(user_counts), np.log1p(item_counts))
    errors = held_out.values - blended
    correction = _fit_correction(inputs, errors, params, context.part(_STACKING_SHARE, 1))
    findings = linear.details() | {
        "linear_rmse": rms(errors),
        "rmse": rms(errors - correction(inputs)),
    }
    return NeuralBlend(linear, correction, user_logs, item_logs, findings)


def _memory(data: Interactions, params: NeuralBlendParams) -> float:
    return stack_memory(data, params) + 16 * params.hidden_units * min(len(data) / 10, _MOST_ROWS)


NEURAL_BLEND = Blend(
    description="Several models combined by a small neural network that knows the rating counts.",
    params=NeuralBlendParams,
    fit=fit_neural_blend,
    memory=_memory,
)
