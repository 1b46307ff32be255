"""Running a kernel over rows whose costs differ widely."""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np

from app.kernels.shared.arrays import Integers
from app.models.context import Context

_Result = TypeVar("_Result")

# In steps of an inner loop: a block takes some milliseconds.
_BLOCK_WORK = 2**22
# A block clears scratch space for all the rows, which must stay a small part of its work.
_LEAST_WORK_PER_ROW = 64
_BLOCKS_PER_THREAD = 32


def map_blocks(
    function: Callable[[int, int], _Result], work: Integers, context: Context
) -> list[_Result]:
    """Call function(first, end) on the pool for consecutive blocks of rows, reporting progress."""
    numbers = np.cumsum(work) // max(_BLOCK_WORK, _LEAST_WORK_PER_ROW * len(work))
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    blocks = list(pairwise([*firsts, len(work)]))
    return context.map_in_waves(lambda block: function(*block), blocks, _BLOCKS_PER_THREAD)
