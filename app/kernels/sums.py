"""Sums of factors over the rows of a sparse matrix."""

from app.kernels.shared.arrays import Floats, Indices, Integers
from app.kernels.shared.jit import kernel
from app.kernels.shared.vectors import Lanes, width


@kernel
def sum_factors(
    first: int,
    end: int,
    starts: Integers,
    columns: Indices,
    factors: Floats,
    sums: Floats,
    lanes: Lanes,
) -> None:
    """sums[row] = Σ factors[j] over the row's columns, four at a time to spare the stores."""
    for row in range(first, end):
        own, total = columns[starts[row] : starts[row + 1]], sums[row]
        for f in range(width(lanes)):
            total[f] = 0
        whole = len(own) // 4 * 4
        for n in range(0, whole, 4):
            a, b, c, d = own[n], own[n + 1], own[n + 2], own[n + 3]
            for f in range(width(lanes)):
                total[f] += factors[a, f] + factors[b, f] + factors[c, f] + factors[d, f]
        for n in range(whole, len(own)):
            for f in range(width(lanes)):
                total[f] += factors[own[n], f]
