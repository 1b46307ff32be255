"""A real `penchant serve` on loopback, and short ways to call it."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

PENCHANT = Path(sys.executable).with_name("penchant")
# Long enough to compile every kernel on a busy machine.
PATIENCE = 180


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=PATIENCE):
    """Return the first true result."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s"
        time.sleep(0.03)
    return result


class Server:
    """Settings are given in lower case, without their prefix. Training is by request by default."""

    def __init__(self, folder, *arguments, program=PENCHANT, **settings):
        self.folder, self.port = Path(folder), free_port()
        self.data_dir, self.log = self.folder / "data", self.folder / f"{self.port}.log"
        self.url = f"http://127.0.0.1:{self.port}"
        settings = {"data_dir": self.data_dir, "url": self.url, "auto_train": False} | settings
        self.environment = {
            **{name: v for name, v in os.environ.items() if not name.startswith("PENCHANT_")},
            "PYTHONDONTWRITEBYTECODE": "",
            **{f"PENCHANT_{name.upper()}": str(v) for name, v in settings.items() if v is not None},
        }
        self._program, self._arguments = program, arguments
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE + 30, trust_env=False)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.http.close()

    def start(self, *more):
        self.process = self.spawn("serve", "--port", str(self.port), *self._arguments, *more)
        eventually(self._is_ready)

    def stop(self):
        self.process.terminate()
        self.process.wait(30)

    def restart(self):
        self.stop()
        self.start()

    def spawn(self, *arguments):
        """Start a command with this server's settings and log."""
        with self.log.open("a") as log:
            return subprocess.Popen(
                [self._program, *arguments],
                env=self.environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )

    def command(self, *arguments):
        return subprocess.run(
            [self._program, *arguments],
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get("/ready").is_success
        except httpx.TransportError:
            return False

    def call(self, method, path, body=None, /, **query):
        response = self.http.request(method, path, json=body, params=query or None)
        assert response.is_success, f"{response.text}\n{self.log.read_text()[-3000:]}"
        return response.json()

    def get(self, path, /, **query):
        return self.call("GET", path, **query)

    def post(self, path, body=None, /, **query):
        return self.call("POST", path, body, **query)

    def put(self, path, body):
        return self.call("PUT", path, body)

    def delete(self, path, /, **query):
        return self.call("DELETE", path, **query)

    def refusal(self, status, method, path, body=None, **request):
        """The detail of a problem that must have this status."""
        response = self.http.request(method, path, json=body, **request)
        assert response.status_code == status, response.text
        assert response.headers["content-type"] == "application/problem+json"
        return response.json()["detail"]

    def import_text(self, text, **query):
        response = self.http.post("/import", content=text, params={"wait": PATIENCE, **query})
        assert response.status_code == 200, response.text
        return response.json()

    def train(self, name, algorithm=None, *, validate=None, **params):
        """Return the result of a training that must succeed, registering the model if asked."""
        if algorithm:
            model = {"algorithm": algorithm, "params": params, "validate": validate}
            self.put(f"/models/{name}", model)
        job = self.post(f"/models/{name}/train", wait=PATIENCE)
        assert job["status"] == "succeeded", f"{job}\n{self.log.read_text()[-3000:]}"
        return job["result"]

    def top(self, **body):
        """The ids that POST /topn lists."""
        return [entry["item"] for entry in self.post("/topn", body)["items"]]
