"""The schedule of parallel stochastic gradient descent, without locks or races.

Users and items are each cut into bands, which cuts the matrix into blocks. Blocks that share no
band run side by side (Gemulla et al., 2011). Within a block, rows are visited tile by tile, so
that the factors in use stay in the cache. The grid follows the data, not the number of threads,
so one seed gives one model.
"""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from app.compute.pool import Pool
from app.data.interactions import Interactions, starts_from
from app.kernels.grouping import count_labels, sort_by_label
from app.kernels.shared.arrays import Integers
from app.kernels.tiles import label_tiles, shuffle_tiles
from app.models.losses import check_loss, record_losses

_Scalar = TypeVar("_Scalar", bound=np.generic)
_Descend = Callable[[slice], float]

_NO_ROWS = np.empty(0, np.int64)
_LEAST_BLOCK_ROWS = 20_000
_MOST_BANDS = 32
_TILE_SIDE = 1024
_LEAST_TILE_ROWS = 256


class Descent:
    """The `spare` rows form the last tile of each block, so that they can be treated apart."""

    def __init__(
        self, data: Interactions, rng: np.random.Generator, pool: Pool, spare: Integers = _NO_ROWS
    ) -> None:
        self._pool = pool
        self._losses: list[float] = []
        record_losses(self._losses)
        bands = _count_bands(len(data))
        side = max(
            _TILE_SIDE, math.sqrt(data.n_users * data.n_items * _LEAST_TILE_ROWS / len(data))
        )
        down, across = (math.ceil(size / bands / side) for size in (data.n_users, data.n_items))
        per_block = down * across + 1

        user_band, user_strip = np.divmod(_equal_shares(data.user_counts, bands * down), down)
        item_band, item_strip = np.divmod(_equal_shares(data.item_counts, bands * across), across)
        by_user = (user_band * bands * per_block + user_strip * across).astype(np.uint32)
        by_item = (item_band * per_block + item_strip).astype(np.uint32)
        tiles = label_tiles(data.users, data.items, by_user, by_item)
        tiles[spare] += per_block - 1 - tiles[spare] % per_block
        starts = starts_from(count_labels(tiles, bands * bands * per_block))
        self._order = sort_by_label(tiles, starts)
        del tiles

        blocks = [starts[k * per_block : (k + 1) * per_block + 1] for k in range(bands * bands)]
        seeds = rng.integers(2**64, size=len(blocks), dtype=np.uint64)
        pool.map(lambda k: shuffle_tiles(self._order, blocks[k], seeds[k]), range(len(blocks)))
        self._spans = [slice(block[0], block[-1]) for block in blocks]
        self._rounds = [
            [blocks[band * bands + (band + shift) % bands] for band in range(bands)]
            for shift in range(bands)
        ]
        # Where the spare rows are in an arranged column.
        self.spare = np.concatenate([np.arange(block[-2], block[-1]) for block in blocks])
        self.users, self.items = self.arrange(data.users), self.arrange(data.items)

    def arrange(self, column: NDArray[_Scalar]) -> NDArray[_Scalar]:
        """A column of the data, in the order of the visits."""
        arranged = np.empty_like(column)
        self._pool.map(
            lambda span: column.take(self._order[span], out=arranged[span], mode="clip"),
            self._spans,
        )
        return arranged

    def run_epoch(self, descend: _Descend, descend_spare: _Descend | None = None) -> None:
        """Visit each block once. `descend` takes a span of arranged rows and returns its loss.

        It may write only to what belongs to a row's user or to its item.
        """

        def visit(block: Integers) -> float:
            first, spare, end = block[0], block[-2], block[-1]
            if descend_spare is None:
                return descend(slice(first, end))
            return descend(slice(first, spare)) + descend_spare(slice(spare, end))

        loss = sum(sum(self._pool.map(visit, blocks)) for blocks in self._rounds)
        check_loss(loss, len(self._order))
        self._losses.append(round(loss / len(self._order), 5))


def _count_bands(rows: int) -> int:
    """A power of two, since thread counts tend to be."""
    doublings = int(math.log(max(rows / _LEAST_BLOCK_ROWS, 1), 4))
    return min(1 << doublings, _MOST_BANDS)


def _equal_shares(counts: Integers, shares: int) -> Integers:
    """Cut consecutive users or items into shares that hold about as many rows each."""
    before = np.cumsum(counts) - counts
    return np.minimum(before * shares // counts.sum(), shares - 1)
