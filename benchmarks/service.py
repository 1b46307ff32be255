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
from benchmarks.datasets import Table, as_csv


class Service(Penchant):
    process: psutil.Process

    def result(self, job: Any) -> dict[str, Any]:
        ended = self.finish(job)
        if ended["result"] is None:
            raise SystemExit(f"A job {ended['status']}: {ended['error']}")
        return ended["result"]

    def load(self, rows: Table, *, as_events: bool = False) -> None:
        text = as_csv(rows, "value" if as_events else "rating")
        self.result(self.import_file([text], kind="events" if as_events else "ratings"))

    def fit(self, algorithm: str, *, validate: bool = False, **params: Any) -> dict[str, Any]:
        """Train a model named after its algorithm. `seconds` in the result is the whole job's."""
        self.put_model(algorithm, algorithm, validate=validate, params=params)
        started = time.perf_counter()
        return self.result(self.train(algorithm)) | {"seconds": time.perf_counter() - started}

    @property
    def worker(self) -> psutil.Process:
        return self.process.children()[0]


def peak_megabytes(process: psutil.Process) -> int:
    """The most memory that a process has had resident since the last call. Linux only."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


@contextmanager
def running(**variables: str) -> Iterator[Service]:
    """Training is by request, unless the environment variables say otherwise."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "app.cli", "serve", "--port", str(port)]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        settings = {"PENCHANT_DATA_DIR": folder, "PENCHANT_AUTO_TRAIN": "false", **variables}
        with (
            subprocess.Popen(command, env=os.environ | settings, stderr=log) as process,
            Service(f"http://127.0.0.1:{port}", timeout=900) as service,
        ):
            try:
                service.process = psutil.Process(process.pid)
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
