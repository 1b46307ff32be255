"""What a fit may use besides its data and parameters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from pydantic import JsonValue

from app.compute.pool import Pool
from app.data.splits import Split

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Context:
    pool: Pool = field(default_factory=lambda: Pool(1))
    # Takes the share that is done. It raises to cancel, so call it at least every few seconds.
    report: Callable[[float], None] = lambda _done: None
    memory: float = float("inf")  # bytes
    # How the model will be judged. One that makes choices holds rows out by `split.inner()`.
    split: Split = field(default_factory=Split)
    # The `details` of the previous version with the same spec, whose choices a fit may reuse.
    earlier: Mapping[str, JsonValue] = field(default_factory=dict)

    def steps(self, count: int) -> Iterator[int]:
        """range(count), reporting progress on the way."""
        for step in range(count):
            self.report(step / count)
            yield step

    def map_in_waves(
        self, function: Callable[[_Task], _Result], tasks: Sequence[_Task], per_thread: int
    ) -> list[_Result]:
        """Map on the pool, reporting progress each time the threads have had so many tasks each."""
        wave = per_thread * self.pool.threads
        results: list[_Result] = []
        for done in range(0, len(tasks), wave):
            self.report(done / len(tasks))
            results += self.pool.map(function, tasks[done : done + wave])
        return results

    def part(self, start: float, end: float) -> Self:
        """A context whose progress from 0 to 1 is this one's from `start` to `end`."""
        return replace(self, report=lambda done: self.report(start + done * (end - start)))
