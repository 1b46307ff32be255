"""Weighted votes of neighbours.

A vote is cast where a row of the neighbour `graph` and a row of `ratings` share a column. For
item neighbourhoods these rows are an item's and a user's; for user neighbourhoods, the reverse.
Kernels return Σ weight · rating and Σ |weight|.
"""

import numpy as np

from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers
from app.kernels.shared.jit import inline, kernel

_Rows = tuple[Integers, Indices, Floats]
# The time of each rating and of each question; then δ, 1/β and γ.
Timing = tuple[Doubles, Doubles, float, float, float]
# Stands for NaN in a stored model, whose arrays are finite.
UNKNOWN_TIME = -1e18
_LONGEST_GAP = 1e17


@inline
def _fading(timing: Timing | None, rating: int, question: int) -> np.float32:
    """δ · exp(−|gap| / β), where an unknown gap counts as none."""
    if timing is None:
        return np.float32(1)
    rated_at, asked_at, steepness, rate, _ = timing
    gap = abs(asked_at[question] - rated_at[rating])
    return np.float32(steepness * np.exp(-gap * rate) if gap < _LONGEST_GAP else steepness)


@inline
def _weight(timing: Timing | None, similarity: np.float32, fading: np.float32) -> np.float32:
    if timing is None:
        return similarity
    one = np.float32(1)
    return one / (one + np.exp(-(similarity * fading + np.float32(timing[4]))))


@inline
def _mark(ratings: _Rows, owners: Indices, n: int, places: Indices) -> None:
    """Move `places` on to owners[n]: by column, 1 + the position of its rating, or else 0."""
    starts, columns, _ = ratings
    owner = owners[n]
    if n > 0:
        previous = owners[n - 1]
        if owner == previous:
            return
        for column in columns[starts[previous] : starts[previous + 1]]:
            places[column] = 0
    for position in range(starts[owner], starts[owner + 1]):
        places[columns[position]] = position + 1


@inline
def _match(graph: _Rows, subject: int, places: Indices, edges: Integers) -> int:
    """Fill `edges` with the subject's first edges that lead to a marked column; count them."""
    starts, columns, _ = graph
    first = starts[subject]
    neighbors = columns[first : starts[subject + 1]]
    count = 0
    for n in range(len(neighbors)):
        edges[np.uint32(count)] = first + n
        count += places[neighbors[n]] > 0
        if count == len(edges):
            break
    return count


@kernel
def pull_votes(
    graph: _Rows,
    ratings: _Rows,
    subjects: Indices,
    owners: Indices,
    n_columns: int,
    limit: int,
    timing: Timing | None,
) -> tuple[Floats, Floats]:
    """The first `limit` votes for each pair of rows. Quickest when equal owners are adjacent."""
    sums, totals = np.empty(len(subjects), np.float32), np.empty(len(subjects), np.float32)
    places, edges = np.zeros(n_columns, np.uint32), np.empty(limit, np.int64)
    for n in range(len(subjects)):
        _mark(ratings, owners, n, places)
        weighted = total = np.float32(0)
        for edge in edges[: _match(graph, subjects[n], places, edges)]:
            position = places[graph[1][edge]] - 1
            weight = _weight(timing, graph[2][edge], _fading(timing, position, n))
            weighted += weight * ratings[2][position]
            total += abs(weight)
        sums[n], totals[n] = weighted, total
    return sums, totals


@kernel
def list_votes(
    graph: _Rows,
    ratings: _Rows,
    subjects: Indices,
    owners: Indices,
    n_columns: int,
    limit: int,
    timing: Timing | None,
) -> tuple[Integers, Integers, Floats]:
    """The votes that `pull_votes` sums: each one's pair, position among the ratings and weight."""
    room = len(subjects) * limit
    pairs, positions = np.empty(room, np.int64), np.empty(room, np.int64)
    weights = np.empty(room, np.float32)
    places, edges = np.zeros(n_columns, np.uint32), np.empty(limit, np.int64)
    count = 0
    for n in range(len(subjects)):
        _mark(ratings, owners, n, places)
        for edge in edges[: _match(graph, subjects[n], places, edges)]:
            position = places[graph[1][edge]] - 1
            pairs[count], positions[count] = n, position
            weights[count] = _weight(timing, graph[2][edge], _fading(timing, position, n))
            count += 1
    return pairs[:count], positions[:count], weights[:count]


@kernel
def push_from_items(
    reversed_graph: _Rows, items: Indices, values: Floats, timing: Timing | None
) -> tuple[Floats, Floats, Indices]:
    """All the votes that one user's ratings cast for each item, and how many those are."""
    starts, columns, similarities = reversed_graph
    sums, totals = np.zeros(len(starts) - 1, np.float32), np.zeros(len(starts) - 1, np.float32)
    counts = np.zeros(len(starts) - 1, np.uint32)
    for n in range(len(items)):
        value, fading = values[n], _fading(timing, n, 0)
        for edge in range(np.uint64(starts[items[n]]), np.uint64(starts[items[n] + 1])):
            item, weight = columns[edge], _weight(timing, similarities[edge], fading)
            sums[item] += weight * value
            totals[item] += abs(weight)
            counts[item] += 1
    return sums, totals, counts


@kernel
def push_from_users(
    ratings: _Rows, neighbors: Indices, weights: Floats, n_items: int, limit: int
) -> tuple[Floats, Floats]:
    """The first `limit` votes that one user's neighbours cast for each item."""
    starts, items, values = ratings
    sums, totals = np.zeros(n_items, np.float32), np.zeros(n_items, np.float32)
    counts = np.zeros(n_items, np.uint32)
    for n in range(len(neighbors)):
        for position in range(np.uint64(starts[neighbors[n]]), np.uint64(starts[neighbors[n] + 1])):
            item = items[position]
            weight = weights[n] * np.float32(counts[item] < limit)
            sums[item] += weight * values[position]
            totals[item] += abs(weight)
            counts[item] += 1
    return sums, totals


@kernel
def look_up(matrix: _Rows, rows: Indices, columns: Indices) -> Floats:
    """The dense rows × columns part of a matrix whose rows are sorted by column."""
    part = np.zeros((len(rows), len(columns)), np.float32)
    for n in range(len(rows)):
        span = slice(matrix[0][rows[n]], matrix[0][rows[n] + 1])
        present, values = matrix[1][span], matrix[2][span]
        for m, place in enumerate(np.searchsorted(present, columns)):
            if place < len(present) and present[place] == columns[m]:
                part[n, m] = values[place]
    return part
