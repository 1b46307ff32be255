"""The link to a scheduler, and the checks that keep a job from waiting on it for ever."""

import time
from collections.abc import Callable
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import dask
from distributed import Client

from app.compute.crew import ClusterError

POLL_SECONDS = 0.25
_CONNECT_SECONDS = 10
# A scheduler is slow to answer while it takes in a large value.
_ANSWER_SECONDS = 60
_PACKAGE = "penchant"


class Connection:
    """Opened on first use, so that a job with no tasks needs no cluster."""

    def __init__(self, address: str, patience: float) -> None:
        self._address, self._patience = address, patience
        self._client: Client | None = None
        self._release = version(_PACKAGE)
        self._vetted: set[str] = set()
        # Data travels in the graph on purpose: see `DaskCrew.share`.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"})

    @property
    def client(self) -> Client:
        if self._client is None:
            self._client = self._connect()
            self._vet_scheduler()
        if self._client.status != "running":
            raise self.lost()
        return self._client

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def lost(self) -> ClusterError:
        return ClusterError(f"The Dask scheduler at {self._address} stopped answering")

    def workers(self, report: Callable[[], None]) -> list[str]:
        """Those that take tasks, all of this release. It waits a while for the first to join."""
        deadline = time.monotonic() + self._patience
        while not (workers := sorted(self._ask(lambda client: client.scheduler.ncores_running()))):
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"The Dask scheduler at {self._address} has had no workers for "
                    f"{self._patience:g} s, or only ones paused for lack of memory. Start some"
                )
            report()
            time.sleep(POLL_SECONDS)
        if newcomers := sorted(set(workers) - self._vetted):
            self._vet_workers(newcomers)
        return workers

    def _connect(self) -> Client:
        try:
            return Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"The Dask scheduler at {self._address} cannot be reached ({error}). "
                "Start it, or check PENCHANT_DASK_SCHEDULER"
            ) from error

    def _ask(self, question: Callable[[Any], Any]) -> Any:
        """Call question(client) on Dask's own thread, where it can be given a time limit."""
        client = self.client
        try:
            return client.sync(question, client, callback_timeout=_ANSWER_SECONDS)
        except OSError as error:
            raise self.lost() from error

    def _vet_scheduler(self) -> None:
        try:
            release = self._ask(lambda client: client.run_on_scheduler(version, _PACKAGE))
        except PackageNotFoundError as absence:
            release = absence
        self._check_release(f"scheduler at {self._address}", release)

    def _vet_workers(self, workers: list[str]) -> None:
        """The question is the standard library's, so that any installation can answer it."""
        releases = self._ask(
            lambda client: client.run(version, _PACKAGE, workers=workers, on_error="return")
        )
        for worker, release in releases.items():
            if not isinstance(release, OSError):  # It has just left.
                self._check_release(f"worker at {worker}", release)
                self._vetted.add(worker)

    def _check_release(self, who: str, release: str | Exception) -> None:
        if release != self._release:
            found = f"Penchant {release}" if isinstance(release, str) else "no Penchant"
            raise ClusterError(
                f"The Dask {who} has {found}. Install Penchant {self._release} there"
            )
