"""The search for each row's most similar rows, without ever holding all the pairs.

Each search takes a matrix both by rows and `transposed`. It returns, for each row, the indices
and similarities of up to `keep` other rows: best first, the lower index winning a tie.
"""

import numpy as np

from app.data.interactions import SparseRows, starts_from
from app.data.storable import storable
from app.kernels.shared.arrays import Floats, Indices, Integers
from app.kernels.similarity import count_meetings, find_closest, row_norms, unpack_keys
from app.models.context import Context
from app.models.neighbors.blocks import map_blocks

# Sorting and storing a neighbour costs about as much as this many meetings of two entries.
_MEETINGS_PER_NEIGHBOR = 16

_Found = tuple[Integers, Indices, Floats]


def arrays_of(matrix: SparseRows) -> tuple[Integers, Indices, Floats]:
    return matrix.starts, matrix.columns, matrix.values


def one_row(columns: Indices, values: Floats) -> SparseRows:
    return SparseRows(np.array([0, len(columns)]), columns, values)


@storable
class Search:
    """A matrix in which rows are looked up, and the measure by which they are compared.

    With `norms`, it is the plain cosine Σxy / (‖x‖‖y‖ + shrinkage). Without, it is
    Σxy / √(Σx² Σy²) · n / (n + shrinkage) over the n entries that two rows share.
    """

    transposed: SparseRows
    n_rows: int
    keep: int
    shrinkage: float = 0.0
    floor: float = 0.0  # a neighbour's similarity is above this, and never 0
    amplification: float = 1.0  # the power to which its size is then raised
    norms: Floats | None = None

    def for_all(self, rows: SparseRows, context: Context) -> SparseRows:
        """The neighbours of each of the matrix's own rows."""
        meetings = count_meetings(arrays_of(rows), self.transposed.starts)

        def search(first: int, end: int) -> _Found:
            part = SparseRows(rows.starts[first : end + 1], rows.columns, rows.values)
            return self._search(part, first, meetings[first:end])

        work = meetings + _MEETINGS_PER_NEIGHBOR * min(self.keep, self.n_rows)
        found = map_blocks(search, work, context)
        counts, indices, similarities = map(np.concatenate, zip(*found, strict=True))
        return SparseRows(starts_from(counts), indices, similarities)

    def for_one(self, row: SparseRows, itself: int | None) -> tuple[Indices, Floats]:
        """The neighbours, by shared entries, of a row that is new or replaces row `itself`."""
        meetings = count_meetings(arrays_of(row), self.transposed.starts)
        return self._search(row, -1 if itself is None else itself, meetings)[1:]

    def _search(self, rows: SparseRows, first: int, meetings: Integers) -> _Found:
        keys = find_closest(
            arrays_of(rows), first, meetings, arrays_of(self.transposed), self.n_rows, self.norms,
            np.float32(self.shrinkage), np.float32(self.floor),
            min(self.keep, self.n_rows, int(meetings.max())),
        )  # fmt: skip
        keys.sort()
        counts, indices, similarities = unpack_keys(keys)
        if self.amplification != 1:
            similarities *= np.abs(similarities) ** (self.amplification - 1)
        return counts, indices, similarities


def cosine_neighbors(
    rows: SparseRows, transposed: SparseRows, keep: int, context: Context, shrinkage: float = 0.0
) -> SparseRows:
    """Each row's closest by Σxy / (‖x‖‖y‖ + shrinkage), where a missing entry counts as 0."""
    norms = row_norms(arrays_of(rows))
    return Search(transposed, len(norms), keep, shrinkage, norms=norms).for_all(rows, context)


def search_bytes(n_rows: int, keep: int) -> int:
    """The most that a search allocates: its result twice over, and scratch space."""
    return n_rows * (16 * min(keep, n_rows) + 256) + 2**23
