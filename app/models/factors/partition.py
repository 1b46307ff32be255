"""One side's rows, cut into a part for each machine, where it stays for the whole fit.

Each row is solved on its own, so the cuts change no result.
"""

from collections.abc import Callable, Sequence
from typing import Any

from app.compute.crew import Means
from app.compute.pool import even_ranges
from app.data.interactions import SparseRows
from app.kernels.shared.arrays import Floats

Parts = Sequence[object]


class Partition:
    def __init__(self, rows: SparseRows, means: Means) -> None:
        self._crew, self._starts = means.crew, rows.starts
        machines = self._crew.machines(means.report)
        # There are fewer ranges than machines if a few rows hold most of the entries.
        self._ranges = dict(zip(machines, even_ranges(rows.starts, len(machines)), strict=False))
        self.rows = self._place(lambda first, end: _some_rows(rows, first, end))

    def place_by_row(self, values: Floats) -> Parts:
        return self._place(lambda first, end: values[first:end])

    def place_by_entry(self, values: Floats) -> Parts:
        return self._place(lambda first, end: values[self._starts[first] : self._starts[end]])

    def _place(self, cut: Callable[[int, int], object]) -> Parts:
        return [self._crew.share(cut(*span), machine) for machine, span in self._ranges.items()]

    def improve(
        self, solved: Floats, step: Callable[..., None], placed: Sequence[Parts], means: Means
    ) -> None:
        """Call step(rows, *placed, solved=…, pool=…) on each part, to change `solved` in place.

        The step holds the other side's factors, and goes to every machine.
        """
        shared_step, spans = self._crew.share(step), [slice(*one) for one in self._ranges.values()]
        tasks = [
            (shared_step, solved[span], *own)
            for span, *own in zip(spans, self.rows, *placed, strict=True)
        ]
        for span, improved in zip(spans, self._crew.run(_improve, tasks, means), strict=True):
            solved[span] = improved  # numpy skips this for a view of the same place


def _some_rows(rows: SparseRows, first: int, end: int) -> SparseRows:
    starts = rows.starts[first : end + 1]
    entries = slice(starts[0], starts[-1])
    return SparseRows(starts - starts[0], rows.columns[entries], rows.values[entries])


def _improve(step: Callable[..., None], solved: Floats, *others: Any) -> Floats:
    *part, means = others
    step(*part, solved=solved, pool=means.pool)
    return solved
