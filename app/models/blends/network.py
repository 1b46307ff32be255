"""A network with one hidden layer, y = tanh(xW + b)·v, trained by L-BFGS with early stopping."""

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats
from app.models.context import Context

_WATCHED_SHARE = 0.2
_PATIENCE = 25


@storable
class Network:
    hidden_weights: Floats
    hidden_biases: Floats
    output_weights: Floats

    def hidden(self, inputs: Floats) -> Floats:
        activations = inputs @ self.hidden_weights
        activations += self.hidden_biases
        return np.tanh(activations, out=activations)

    def __call__(self, inputs: Floats) -> Floats:
        return self.hidden(inputs) @ self.output_weights


def unpack(weights: Doubles, inputs: Floats) -> Network:
    """The optimiser's flat vector as a network that computes in the inputs' precision."""
    rows = weights.astype(inputs.dtype).reshape(inputs.shape[1] + 2, -1)
    return Network(rows[:-2], rows[-2], rows[-1])


def loss_and_gradient(
    weights: Doubles, inputs: Floats, targets: Floats, regularization: float
) -> tuple[float, Doubles]:
    """½ (Σ error² + regularization · ‖weights‖²), divided by the number of rows."""
    network = unpack(weights, inputs)
    hidden = network.hidden(inputs)
    errors = hidden @ network.output_weights - targets
    slopes = 1 - hidden * hidden
    slopes *= errors[:, None]
    gradient = np.vstack(
        (
            inputs.T @ slopes * network.output_weights,
            slopes.sum(axis=0) * network.output_weights,
            errors @ hidden,
        )
    )
    loss = np.square(errors, dtype=np.float64).sum() + regularization * (weights @ weights)
    return loss / 2 / len(inputs), (gradient.ravel() + regularization * weights) / len(inputs)


def fit_network(
    inputs: Floats,
    targets: Floats,
    *,
    units: int,
    iterations: int,
    regularization: float,
    rng: np.random.Generator,
    context: Context,
) -> Network:
    """The weights that did best on a share of the rows kept aside.

    The first candidate outputs 0, so where there is nothing to learn, nothing is.
    """
    start = rng.normal(0, inputs.shape[1] ** -0.5, (inputs.shape[1] + 2, units))
    start[-1] = 0
    best = start.ravel()
    watched = rng.random(len(inputs)) < _WATCHED_SHARE
    if watched.all() or not watched.any():
        return unpack(best, inputs)
    watched_inputs, watched_targets = inputs[watched], targets[watched]
    losses = [loss_and_gradient(best, watched_inputs, watched_targets, 0)[0]]

    def watch(intermediate_result: OptimizeResult) -> None:
        nonlocal best
        context.report(len(losses) / iterations)
        weights = intermediate_result.x
        losses.append(loss_and_gradient(weights, watched_inputs, watched_targets, 0)[0])
        since_best = len(losses) - 1 - np.argmin(losses)
        if since_best == 0:
            best = weights.copy()
        elif since_best > _PATIENCE:
            raise StopIteration

    minimize(
        loss_and_gradient,
        best,
        args=(inputs[~watched], targets[~watched], regularization),
        method="L-BFGS-B",
        jac=True,
        callback=watch,
        options={"maxiter": iterations},
    )
    return unpack(best, inputs)
