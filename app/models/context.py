"""What a fit may use besides its data and parameters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypeVar

from pydantic import JsonValue

from app.compute.crew import Arguments, Means
from app.data.splits import Split

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Context(Means):
    # How the model will be judged. One that makes choices holds rows out by `split.inner()`.
    split: Split = field(default_factory=Split)
    # The `details` of the previous version with the same spec, whose choices a fit may reuse.
    earlier: Mapping[str, JsonValue] = field(default_factory=dict)

    def steps(self, count: int) -> Iterator[int]:
        """range(count), reporting progress on the way."""
        for step in range(count):
            self.report(step / count)
            yield step

    def at(self, done: float) -> Self:
        """A context whose progress stands still, and which can still be cancelled."""
        return self.part(done, done)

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

    def run_tasks(
        self,
        function: Callable[..., _Result],
        tasks: Sequence[Arguments],
        size: Callable[[_Result], float] = lambda _result: 0,
    ) -> list[_Result]:
        """Call function(*task, context) on the crew; see `Crew.run`. No task gets `earlier`."""
        return self.crew.run(partial(_in_context, function, self.split), tasks, self, size)


def _in_context(function: Callable[..., _Result], split: Split, *arguments: Any) -> _Result:
    *task, means = arguments
    return function(*task, Context(means.pool, means.report, means.memory, means.crew, split))
