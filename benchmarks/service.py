"""A fresh service for one measurement."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from app.client import Penchant, ServiceError
from benchmarks.datasets import ITEM, Table, write_csv


class Service(Penchant):
    process: psutil.Process
    variables: dict[str, str]  # with which a command calls this service

    def result(self, job: Any) -> dict[str, Any]:
        ended = self.finish(job)
        if ended["result"] is None:
            raise SystemExit(f"A job {ended['status']}: {ended['error']}")
        return ended["result"]

    def load(self, rows: Table, *, as_events: bool = False, values: bool = True) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rows.csv")
            write_csv(rows, path, ("value" if as_events else "rating") if values else None)
            with path.open("rb") as file:
                self.result(self.import_file(file, kind="events" if as_events else "ratings"))

    def categorize(self, rows: Table) -> None:
        """Put the items, which count from 1, into the categories 0 to 9."""
        items = range(1, int(rows[:, ITEM].max()) + 1)
        self.change_items([{"item": item, "categories": [item % 10]} for item in items])

    def fit(self, algorithm: str, *, validate: bool = False, **params: Any) -> dict[str, Any]:
        """Train a model named after its algorithm. `seconds` in the result is the whole job's."""
        self.put_model(algorithm, algorithm, validate=validate, params=params)
        started = time.perf_counter()
        return self.result(self.train(algorithm)) | {"seconds": time.perf_counter() - started}

    @property
    def worker(self) -> psutil.Process:
        return self.process.children()[0]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(**variables: str) -> Iterator[Service]:
    """Training is by request, unless the environment variables say otherwise."""
    port = free_port()
    command = [sys.executable, "-m", "app.cli", "serve", "--port", str(port)]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        settings = {"PENCHANT_DATA_DIR": folder, "PENCHANT_AUTO_TRAIN": "false", **variables}
        with (
            subprocess.Popen(command, env=os.environ | settings, stderr=log) as process,
            Service(f"http://127.0.0.1:{port}", timeout=900) as service,
        ):
            try:
                service.process = psutil.Process(process.pid)
                service.variables = os.environ | {"PENCHANT_URL": str(service.http.base_url)}
                _wait_until_ready(service, process)
                yield service
            finally:
                process.terminate()


def _wait_until_ready(service: Service, process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        with suppress(ServiceError):
            service.call("GET", "/ready")
            return
        time.sleep(0.02)
    raise SystemExit("The service did not start")
