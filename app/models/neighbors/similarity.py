"""The search for each row's most similar rows, without ever holding all the pairs.

Each search takes a matrix both by rows and `transposed`. It returns, for each row, the indices
and similarities of up to `keep` other rows: best first, the lower index winning a tie.
"""

from itertools import pairwise

import numpy as np

from app.data.interactions import SparseRows, starts_from
from app.data.storable import storable
from app.kernels.shared.arrays import Floats, Indices, Integers
from app.kernels.similarity import count_meetings, find_closest, unpack_keys
from app.models.context import Context

# A block takes some milliseconds. Keeping a neighbour costs about as much as 16 meetings.
_BLOCK_MEETINGS = 2**22
_MEETINGS_PER_NEIGHBOR = 16
_BLOCKS_PER_THREAD = 32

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
    norms: Floats | None = None

    def for_all(self, rows: SparseRows, context: Context) -> SparseRows:
        """The neighbours of each of the matrix's own rows."""
        meetings = count_meetings(arrays_of(rows), self.transposed.starts)

        def search(block: tuple[int, int]) -> _Found:
            first, end = block
            part = SparseRows(rows.starts[first : end + 1], rows.columns, rows.values)
            return self._search(part, first, meetings[first:end])

        blocks = self._cut_blocks(meetings)
        stride = _BLOCKS_PER_THREAD * context.pool.threads
        found: list[_Found] = []
        for done in range(0, len(blocks), stride):
            context.report(done / len(blocks))
            found += context.pool.map(search, blocks[done : done + stride])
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
        return unpack_keys(keys)

    def _cut_blocks(self, meetings: Integers) -> list[tuple[int, int]]:
        work = np.cumsum(meetings + _MEETINGS_PER_NEIGHBOR * min(self.keep, self.n_rows))
        # Each block clears scratch space for all the rows, which must stay a small part of it.
        numbers = work // max(_BLOCK_MEETINGS, 64 * self.n_rows)
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
        return list(pairwise([*firsts, len(meetings)]))


def cosine_neighbors(
    rows: SparseRows, transposed: SparseRows, keep: int, context: Context, shrinkage: float = 0.0
) -> SparseRows:
    """Each row's closest by Σxy / (‖x‖‖y‖ + shrinkage), where a missing entry counts as 0."""
    n_rows = len(rows.starts) - 1
    squares = np.bincount(transposed.columns, np.square(transposed.values, dtype=float), n_rows)
    norms = np.sqrt(squares).astype(np.float32)
    return Search(transposed, n_rows, keep, shrinkage, norms=norms).for_all(rows, context)


def search_bytes(n_rows: int, keep: int) -> int:
    """The most that a search allocates: its result twice over, and scratch space."""
    return n_rows * (16 * min(keep, n_rows) + 256) + 2**23
