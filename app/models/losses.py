"""A fit's training losses: kept to be shown, and watched for divergence."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from app.models.contract import diverged

# The mean squared error, on targets of variance 1, past which a fit is lost.
_HOPELESS_LOSS = 100

_curves: ContextVar[list[list[float]]] = ContextVar("curves")


@contextmanager
def recorded_losses() -> Iterator[list[list[float]]]:
    """For each descent that starts within: each epoch's squared error, as a share of variance."""
    token = _curves.set([])
    try:
        yield _curves.get()
    finally:
        _curves.reset(token)


def record_losses(*curves: list[float]) -> None:
    _curves.get([]).extend(curves)


def check_loss(loss: float, steps: int) -> None:
    """Raise if this sum of squared errors, which may be NaN, shows that the fit is lost."""
    if not loss <= _HOPELESS_LOSS * steps:
        raise diverged()
