"""The threads that run kernels side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import count, pairwise
from typing import TypeVar

import numpy as np

from app.kernels.shared.arrays import Integers

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

# Several ranges per thread even out rows that cost more than their length suggests.
_RANGES_PER_THREAD = 8


class Pool:
    """Results never depend on the number of threads, as long as tasks write to separate places."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._executor = ThreadPoolExecutor(max(threads - 1, 1), "kernel")

    def map(self, function: Callable[[_Task], _Result], tasks: Iterable[_Task]) -> list[_Result]:
        """Apply a function to each task. The calling thread takes its share, so calls may nest."""
        pending = list(tasks)
        results: dict[int, _Result] = {}
        tickets = count()

        def work() -> None:
            while (ticket := next(tickets)) < len(pending):
                results[ticket] = function(pending[ticket])

        others = [self._executor.submit(work) for _ in range(min(self.threads, len(pending)) - 1)]
        try:
            work()
        finally:
            started = [other for other in others if not other.cancel()]
            wait(started)
        for other in started:
            other.result()
        return [results[ticket] for ticket in range(len(pending))]

    def map_rows(self, function: Callable[[int, int], _Result], starts: Integers) -> list[_Result]:
        """Call function(first, end) on ranges of a sparse matrix's rows, of about equal work."""
        ranges = even_ranges(starts, self.threads * _RANGES_PER_THREAD)
        return self.map(lambda span: function(*span), ranges)


def even_ranges(starts: Integers, most: int) -> list[tuple[int, int]]:
    """The first and the end row of each of at most so many ranges of about equal work."""
    work = starts + np.arange(len(starts))
    marks = np.linspace(0, work[-1], most + 1)
    return list(pairwise(np.unique(np.searchsorted(work, marks)).tolist()))
