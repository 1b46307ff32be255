"""Building an items × items matrix a block of rows at a time."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from app.data.interactions import SparseRows, starts_from
from app.kernels.shared.arrays import Floats, Indices, Integers
from app.models.context import Context

_Result = TypeVar("_Result")

# Consecutive sparse rows: their lengths, columns and values.
Block = tuple[Integers, Indices, Floats]

_OCCURRENCES_PER_BLOCK = 2**15
_BLOCKS_PER_REPORT = 16  # for each thread


def map_items(
    function: Callable[[int, int], _Result], item_starts: Integers, context: Context
) -> list[_Result]:
    """Call function(first, end) on ranges of items that occur about equally often."""
    marks = np.searchsorted(item_starts, np.arange(0, item_starts[-1], _OCCURRENCES_PER_BLOCK))
    spans = list(pairwise(np.unique([0, *marks, len(item_starts) - 1]).tolist()))
    return context.map_in_waves(lambda span: function(*span), spans, _BLOCKS_PER_REPORT)


def stack_rows(blocks: Sequence[Block]) -> SparseRows:
    lengths, columns, values = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    return SparseRows(starts_from(lengths), columns, values)
