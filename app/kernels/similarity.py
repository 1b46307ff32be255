"""Comparing rows of a sparse matrix with all the others, and keeping the closest.

A neighbour is packed into one integer key, so that a plain rising sort puts the most similar
first, and the lower index first among equals.
"""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices, Integers
from app.kernels.shared.instructions import add_products, prefetch
from app.kernels.shared.jit import inline, kernel
from app.kernels.shared.vectors import LANE

_Rows = tuple[Integers, Indices, Floats]

_INDEX_BITS = 31
_LOW_BITS = 2**_INDEX_BITS - 1
_NO_KEY = 2**63 - 1
# What is summed over the entries x and y that two rows share.
_PRODUCTS, _OWN_SQUARES, _OTHER_SQUARES, _COUNT = range(4)
# How many columns ahead to prefetch, and how much of each. The processor streams in the rest.
_AHEAD, _PREFETCHED_ENTRIES = 3, 128


@kernel
def count_meetings(rows: _Rows, column_starts: Integers) -> Integers:
    """For each row, how many entries its columns hold: the work of comparing it."""
    starts, columns, _ = rows
    meetings = np.zeros(len(starts) - 1, np.int64)
    for row in range(len(meetings)):
        for column in columns[starts[row] : starts[row + 1]]:
            meetings[row] += column_starts[column + 1] - column_starts[column]
    return meetings


@kernel
def row_norms(rows: _Rows) -> Floats:
    starts, _, values = rows
    norms = np.empty(len(starts) - 1, np.float32)
    for row in range(len(norms)):
        squares = 0.0
        for position in range(*_span(starts, row)):
            squares += np.float64(values[position]) ** 2
        norms[row] = np.sqrt(squares)
    return norms


@inline
def _prefetch_ahead(columns: Indices, n: int, transposed: _Rows) -> None:
    """On large data, waiting for each column to arrive takes longer than adding it up."""
    starts, others, values = transposed
    prefetch(starts, columns[min(n + 2 * _AHEAD, len(columns) - 1)])
    column = columns[min(n + _AHEAD, len(columns) - 1)]
    end = min(starts[column + 1] + LANE - 1, starts[column] + _PREFETCHED_ENTRIES)
    for position in range(starts[column], end, LANE):
        prefetch(others, position)
        prefetch(values, position)


@inline
def _span(starts: Integers, row: int) -> tuple[np.uint64, np.uint64]:
    """Bounds to loop between. A slice would update a reference count that all threads share."""
    return np.uint64(starts[row]), np.uint64(starts[row + 1])


@inline
def _list_met(columns: Indices, transposed: _Rows, unmet: Indices, met: Indices) -> int:
    """Write to `met` the rows that have one of these columns. `unmet` is all ones, and stays so."""
    starts, others, _ = transposed
    count = 0
    for column in columns:
        for position in range(*_span(starts, column)):
            other = others[position]
            met[count] = other
            count += unmet[other]
            unmet[other] = 0
    for other in met[:count]:
        unmet[other] = 1
    return count


@inline
def _reverse_order(bits: np.int64) -> np.int64:
    """Map a float32's bits to an integer that falls as the float rises, or back again."""
    return bits if bits > _LOW_BITS else bits ^ _LOW_BITS


@inline
def _keep_lowest(keys: Integers, kept: Integers) -> None:
    """Fill `kept` with the lowest of these distinct keys, in any order.

    Bisecting for the cut-off takes more passes than a heap or a quickselect, but they are
    vectorised and have no branch to mispredict.
    """
    count = len(keys)
    if count > len(kept):
        low, high = 0, _NO_KEY
        while count != len(kept):
            cutoff = low + (high - low) // 2
            count = 0
            for n in range(len(keys)):
                count += keys[n] <= cutoff
            low, high = (cutoff + 1, high) if count < len(kept) else (low, cutoff)
        count = 0
        for key in keys:
            keys[count] = key
            count += key <= cutoff
    for n in range(len(kept)):
        kept[n] = keys[n] if n < count else _NO_KEY


@kernel
def find_closest(
    rows: _Rows,
    first: int,
    meetings: Integers,
    transposed: _Rows,
    n_rows: int,
    norms: Floats | None,
    shrinkage: np.float32,
    floor: np.float32,
    keep: int,
) -> Integers:
    """The unsorted keys of each row's closest others, whose similarity is over `floor` and not 0.

    `rows` are those from `first` on of the matrix whose columns are `transposed`. With `norms`
    the measure is Σxy / (‖x‖‖y‖ + shrinkage). Without, it is Σxy / √(Σx² Σy²) · n / (n + shrinkage)
    over the n shared entries.
    """
    closest = np.empty((len(meetings), keep), np.int64)
    sums = np.zeros(n_rows * (4 if norms is None else 1), np.float32)
    everyone, unmet = np.arange(n_rows).astype(np.uint32), np.ones(n_rows, np.uint32)
    met, keys = np.empty(n_rows + 1, np.uint32), np.empty(n_rows, np.int64)
    similarities = np.empty(n_rows, np.float32)
    one = np.float32(1)
    bits = similarities.view(np.uint32)
    starts, columns, values = rows
    column_starts, others, other_values = transposed

    for row in range(len(meetings)):
        for n in range(starts[row], starts[row + 1]):
            _prefetch_ahead(columns, n, transposed)
            x = values[n]
            for m in range(*_span(column_starts, columns[n])):
                y = other_values[m]
                if norms is None:
                    add_products(sums, others[m], (x, x * x, one, one), (y, one, y * y, one))
                else:
                    sums[others[m]] += x * y

        candidates = everyone
        if meetings[row] < n_rows:
            own_columns = columns[starts[row] : starts[row + 1]]
            candidates = met[: _list_met(own_columns, transposed, unmet, met)]
        for n in range(len(candidates)):
            other = candidates[n]
            if norms is None:
                place = 4 * other
                shared = sums[place + _COUNT]
                above = sums[place + _PRODUCTS] * shared
                # Two roots, since the product of the sums could overflow.
                below = np.sqrt(sums[place + _OWN_SQUARES]) * np.sqrt(sums[place + _OTHER_SQUARES])
                below *= shared + shrinkage
                for term in range(4):
                    sums[place + term] = 0
            else:
                above, below = sums[other], norms[first + row] * norms[other] + shrinkage
                sums[other] = 0
            similarities[n] = above / below if below > 0 else np.float32(0)

        count = 0
        for n in range(len(candidates)):
            other, similarity = candidates[n], similarities[n]
            keys[count] = _reverse_order(np.int64(bits[n])) << _INDEX_BITS | np.int64(other)
            count += (similarity > floor) & (similarity != 0) & (other != first + row)
        _keep_lowest(keys[:count], closest[row])
    return closest


@kernel
def unpack_keys(keys: Integers) -> tuple[Integers, Indices, Floats]:
    """How many neighbours each row of sorted keys holds; and all their indices and similarities."""
    counts = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        counts[row] = np.searchsorted(keys[row], _NO_KEY)
    indices, bits = np.empty(counts.sum(), np.uint32), np.empty(counts.sum(), np.uint32)
    place = 0
    for row in range(len(keys)):
        for key in keys[row, : counts[row]]:
            indices[place], bits[place] = key & _LOW_BITS, _reverse_order(key >> _INDEX_BITS)
            place += 1
    return counts, indices, bits.view(np.float32)
