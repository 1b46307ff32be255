"""What a fit may use besides its data and parameters."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from pydantic import JsonValue

from app.compute.pool import Pool
from app.data.splits import Split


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

    def part(self, start: float, end: float) -> Self:
        """A context whose progress from 0 to 1 is this one's from `start` to `end`."""
        return replace(self, report=lambda done: self.report(start + done * (end - start)))
