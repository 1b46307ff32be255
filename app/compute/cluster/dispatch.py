"""The crew whose machines are the workers of a Dask scheduler."""

import asyncio
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, wait
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any, TypeVar

from distributed import Future, KilledWorker
from distributed.comm.core import CommClosedError

from app.compute.cluster.connection import POLL_SECONDS, Connection
from app.compute.cluster.remote import PROGRESS_TOPIC, pack, perform
from app.compute.crew import Arguments, ClusterError, Crew, Means, Report

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class _Shared:
    packed: "Future[bytes]"
    machine: str | None

    def __del__(self) -> None:
        """Dask's own references to the future would last until a garbage collection."""
        self.packed.release()


class DaskCrew(Crew):
    """It serves one job. `patience` is the seconds for which it waits while there is no worker."""

    is_remote = True

    def __init__(self, scheduler: str, patience: float = 30) -> None:
        self._connection = Connection(scheduler, patience)

    def close(self) -> None:
        self._connection.close()

    def machines(self, report: Report) -> Sequence[str]:
        return self._connection.workers(partial(report, 0))

    def share(self, value: object, machine: str | None = None) -> object:
        """As a task's result, which Dask restores if its worker dies, unlike scattered data."""
        return _Shared(self._submit(machine, bytes, pack(value)), machine)

    def run(
        self,
        function: Callable[..., _Result],
        tasks: Sequence[Arguments],
        means: Means,
        size: Callable[[_Result], float] = lambda _result: 0,
    ) -> list[_Result]:
        if not tasks:
            return []
        self.machines(means.report)
        futures = [self._start(function, task) for task in tasks]
        try:
            return [pickle.loads(packed) for packed in self._gather(futures, means.report)]
        finally:
            # A task that is still running sees this at its next report, and stops.
            for future in futures:
                future.release()

    def _start(self, function: Callable[..., object], task: Arguments) -> "Future[bytes]":
        homes = (one.machine for one in task if isinstance(one, _Shared) and one.machine)
        packed = [one.packed if isinstance(one, _Shared) else pack(one) for one in task]
        return self._submit(next(homes, None), perform, pack(function), *packed)

    def _submit(
        self, machine: str | None, function: Callable[..., bytes], *arguments: object
    ) -> "Future[bytes]":
        """The machine is only a preference, so that another takes over if it is lost."""
        return self._connection.client.submit(
            function, *arguments, pure=False, workers=machine, allow_other_workers=bool(machine)
        )

    def _gather(self, futures: "list[Future[bytes]]", report: Report) -> list[bytes]:
        """Wait on Dask's own thread, which leaves this one free to report and to watch."""
        client, shares = futures[0].client, {future.key: 0.0 for future in futures}

        def note(event: tuple[float, Any]) -> None:
            _, (key, done) = event
            if key in shares:
                shares[key] = max(shares[key], done)

        def tell() -> None:
            shares.update({future.key: 1 for future in futures if future.done()})
            report(fmean(shares.values()))

        client.subscribe_topic(PROGRESS_TOPIC, note)
        gathering = asyncio.run_coroutine_threadsafe(
            client.gather(futures, asynchronous=True), client.loop.asyncio_loop
        )
        try:
            ended = False
            while not ended:
                ended = bool(wait([gathering], POLL_SECONDS).done)
                tell()
                # After the end too, since a worker of another release may have just joined.
                self._connection.workers(tell)
            return gathering.result()
        except (CancelledError, CommClosedError) as error:
            raise self._connection.lost() from error
        except KilledWorker as error:
            raise ClusterError(
                f"{error.allowed_failures + 1} Dask workers died on one task; "
                "they may be short of memory"
            ) from error
        finally:
            gathering.cancel()
