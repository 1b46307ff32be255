"""How near the busiest kernels come to what one core can compute and move."""

import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from app.compute.resources import keep_blas_serial
from app.data.feedback import RATING, in_order, records
from app.data.interactions import Interactions, index_pairs
from app.models.context import Context
from app.models.factors.bias_svd import BiasSvdParams
from app.models.factors.implicit_als import ImplicitAlsParams, fit_implicit_als
from app.models.factors.implicit_model import solve_side
from app.models.factors.training import Factorization
from app.models.neighbors.similarity import cosine_neighbors
from benchmarks.datasets import Folders, renumbered

_FACTORS = 64
_ROW_BYTES = 4 * _FACTORS
_MATRIX_SIDE = 1024
# Both operands together: past a first-level cache, and within a second-level one.
_CACHED_BYTES = 2**19
_SOLVER_STEPS = 2


class _Work(NamedTuple):
    run: Callable[[], object]
    steps: int
    operations: int  # for each step, as are the bytes that it reads and writes
    bytes: int


def measure(folders: Folders, name: str) -> Iterator[dict[str, Any]]:
    keep_blas_serial()
    [table] = renumbered(folders.read(name))
    users, items, values = table.T[:3]
    rows = records(user=users, item=items, type=RATING, value=values, time=np.nan, arrival=0)
    square = np.ones((_MATRIX_SIDE, _MATRIX_SIDE), np.float32)
    left, right = np.ones((2, _CACHED_BYTES // 8), np.float32)
    most_operations = 2 * _MATRIX_SIDE**3 / _seconds(lambda: square @ square)
    most_bytes = _CACHED_BYTES / _seconds(partial(np.dot, left, right))
    yield {
        "work": "Limit",
        "GFLOP/s": round(most_operations / 1e9),
        "GB/s": round(most_bytes / 1e9),
    }
    for label, work in _kernels(index_pairs(in_order(rows))[0]).items():
        rate = work.steps / _seconds(work.run)
        yield {
            "work": label,
            "ns": round(1e9 / rate, 2),
            "GFLOP/s": _beside(rate * work.operations, most_operations),
            "GB/s": _beside(rate * work.bytes, most_bytes),
        }


def _kernels(data: Interactions) -> dict[str, _Work]:
    descent = Factorization(data, BiasSvdParams(factors=_FACTORS), Context(), adaptive=False)
    model = fit_implicit_als(data, ImplicitAlsParams(factors=_FACTORS, epochs=2), Context())
    ridges = model.penalty.of(data.by_user, data.n_items)

    def half_epoch() -> None:
        solved = np.zeros_like(model.user_factors)
        solve_side(data.by_user, ridges, model.item_factors, solved, model.spectrum, _SOLVER_STEPS)

    compare = partial(cosine_neighbors, data.by_item, data.by_user, 50, Context())
    score = partial(model.score_all, model.user_state(0), 0.0)
    visits, meetings = (_SOLVER_STEPS + 1) * len(data), int(data.user_counts @ data.user_counts)
    return {
        "SGD, a rating": _Work(
            partial(descent.run_epoch, 0.01), len(data), 8 * _FACTORS, 4 * _ROW_BYTES
        ),
        "ALS, a rating in one pass": _Work(half_epoch, visits, 4 * _FACTORS, _ROW_BYTES),
        "Scoring, an item": _Work(score, data.n_items, 2 * _FACTORS, _ROW_BYTES),
        "Cosine, two items of one user": _Work(compare, meetings, 2, 16),
    }


def _seconds(run: Callable[[], object]) -> float:
    """The best of several, since a limit is what the core does when nothing disturbs it."""
    timer = timeit.Timer(run)
    run()
    calls, _ = timer.autorange()
    return min(timer.repeat(3, calls)) / calls


def _beside(rate: float, limit: float) -> str:
    return f"{rate / 1e9:.0f} ({rate / limit:.0%})"
