"""A real Dask scheduler and workers, each a process of its own on 127.0.0.1."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from distributed import Client

from tests.support.server import PATIENCE, eventually, free_port

DASK = Path(sys.executable).with_name("dask")
# Even without a dashboard there is an HTTP port, by default on every interface.
ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class DaskCluster:
    def __init__(self, folder):
        self.folder, self._port, self._processes = Path(folder), free_port(), []
        self.address = f"tcp://127.0.0.1:{self._port}"
        shutil.copy(Path(__file__).with_name("dask_guard.py"), self.folder / "sitecustomize.py")
        # For any process that should be guarded, and be able to run the tests' own tasks.
        self.python_path = f"{self.folder}{os.pathsep}{Path(__file__).parents[2]}"

    def __enter__(self):
        self.scheduler = self._spawn("scheduler", "--port", str(self._port))
        self.client = Client(self.address, timeout=PATIENCE, set_as_default=False)
        return self

    def __exit__(self, *_):
        self.client.close()
        for process in self._processes:
            process.kill()
            process.wait()
        refused = self.folder / "refused"
        assert not refused.exists(), refused.read_text()

    def add_workers(self, count, memory_limit=0, first_on_path=None):
        """Return their processes, once they have joined."""
        wanted = self.size() + count
        options = "--nthreads", "1", "--no-nanny", "--memory-limit", str(memory_limit)
        arguments = "worker", self.address, *options, "--local-directory", self.folder
        started = [self._spawn(*arguments, first_on_path=first_on_path) for _ in range(count)]
        eventually(lambda: self.size() == wanted)
        return started

    def size(self):
        return len(self.client.nthreads())

    def is_idle(self):
        """Whether every worker has neither data nor a task, cancelled ones included."""
        return not any(self.client.run(lambda dask_worker: len(dask_worker.state.tasks)).values())

    def tasks_run(self):
        """How many each worker has finished."""
        return self.client.run(lambda dask_worker: dask_worker.state.executed_count)

    def _spawn(self, *arguments, first_on_path=None):
        path = os.pathsep.join(map(str, filter(None, [first_on_path, self.python_path])))
        environment = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": ""}
        environment["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "false"  # It is never idle.
        with (self.folder / "dask.log").open("a") as log:
            process = subprocess.Popen(
                [DASK, *arguments, *ON_LOOPBACK], env=environment, stdout=log, stderr=log
            )
        self._processes.append(process)
        return process
