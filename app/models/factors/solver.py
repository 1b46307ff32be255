"""Half of an alternating least squares epoch: every row of one side, against the other."""

import numpy as np

from app.compute.pool import Pool
from app.data.interactions import SparseRows
from app.kernels.least_squares import solve_rows
from app.kernels.shared.arrays import Doubles, Floats
from app.kernels.shared.vectors import lanes_of

# The solver stops by itself at float32's precision, long before this many steps.
EXACT = 200
_BLOCK_ROWS = 2048


def _blocks(factors: Floats) -> list[Floats]:
    return [factors[first : first + _BLOCK_ROWS] for first in range(0, len(factors), _BLOCK_ROWS)]


def diagonalize(fixed: Floats, solved: Floats, factors: int, pool: Pool) -> Floats:
    """Rotate both sides' first `factors` columns so that YᵀY is diagonal, and return its diagonal.

    No product p·q changes. The solver then needs no matrix product, and converges sooner.
    """
    gram: Doubles = np.sum(pool.map(lambda block: block.T @ block, _blocks(fixed)), 0, np.float64)
    rotation = np.eye(len(gram), dtype=np.float32)
    spectrum = gram.diagonal().astype(np.float32)
    spectrum[:factors], rotation[:factors, :factors] = np.linalg.eigh(gram[:factors, :factors])
    pool.map(lambda block: np.copyto(block, block @ rotation), _blocks(fixed) + _blocks(solved))
    return np.maximum(spectrum, 0)


def solve(
    weights: SparseRows,
    targets: Floats,
    *,
    ridges: Floats,
    diagonal: Floats,
    mean_squares: Floats,
    fixed: Floats,
    solved: Floats,
    steps: int,
    pool: Pool | None = None,
) -> None:
    """Improve `solved` in place; `kernels.least_squares.solve_rows` gives the equations."""

    def solve_range(first: int, end: int) -> None:
        solve_rows(
            first, end, weights.starts, weights.columns, weights.values, targets,
            ridges, diagonal, mean_squares, fixed, solved, steps, lanes_of(fixed),
        )  # fmt: skip

    if pool is None:
        solve_range(0, len(solved))
    else:
        pool.map_rows(solve_range, weights.starts)
