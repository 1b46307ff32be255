"""The machines that run a job's tasks: this one alone, or a cluster (see `cluster`)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from app.compute.pool import Pool
from app.errors import PenchantError

_Result = TypeVar("_Result")

# Takes the share that is done. It raises to cancel, so call it at least every few seconds.
Report = Callable[[float], None]
Arguments = tuple[Any, ...]


class ClusterError(PenchantError):
    """The cluster cannot be used. That is no fault of any one task, so it ends the whole job."""


class Crew:
    """This machine alone: tasks run in turn, and nothing is copied.

    For a cluster's sake, a task must pickle, and must return all that it has to tell.
    """

    is_remote = False

    def machines(self, report: Report) -> Sequence[str]:
        """The names of those that can work now, of which there is at least one."""
        return ["here"]

    def share(self, value: object, machine: str | None = None) -> object:
        """Send a value once. The result stands for it as an argument of any number of tasks.

        With a machine, the value and those tasks go there.
        """
        return value

    def run(
        self,
        function: Callable[..., _Result],
        tasks: Sequence[Arguments],
        means: "Means",
        size: Callable[[_Result], float] = lambda _result: 0,
    ) -> list[_Result]:
        """Call function(*task, means) for each task, with the means of the machine that runs it.

        `size` gives the memory that a result takes from the tasks that follow it there.
        """
        results: list[_Result] = []
        for done, task in enumerate(tasks):
            own = means.part(done / len(tasks), (done + 1) / len(tasks))
            own.report(0)
            free = means.memory - sum(map(size, results))
            results.append(function(*task, replace(own, memory=free)))
        return results

    def close(self) -> None:
        """End all tasks, and drop all that was shared."""


@dataclass(frozen=True)
class Means:
    """What a piece of work may use."""

    pool: Pool = field(default_factory=lambda: Pool(1))
    report: Report = lambda _done: None
    memory: float = float("inf")  # bytes
    crew: Crew = field(default_factory=Crew)

    def part(self, start: float, end: float) -> Self:
        """The same, but its progress from 0 to 1 is this one's from `start` to `end`."""
        return replace(self, report=lambda done: self.report(start + done * (end - start)))
