"""Installing the peers, and talking to one in its own process."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from app.compute.resources import thread_count
from benchmarks.datasets import Table

Ask = Callable[..., Any]

_HERE = Path(__file__).parent


def install(environment: Path) -> Path:
    """Return the environment's Python."""
    python = environment / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    requirements = _HERE / "requirements.txt"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
    return python


@contextmanager
def contestant(python: Path, name: str, training: Table, test: Table) -> Iterator[Ask]:
    """Yields ask(method, *arguments), which calls the contestant's method of that name."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "LK_NUM_THREADS"), str(thread_count()))
    with tempfile.NamedTemporaryFile(suffix=".npz") as rows, tempfile.TemporaryFile("w+") as log:
        np.savez(rows.name, training=training, test=test)
        with subprocess.Popen(
            [python, "-P", _HERE / "contestants.py", name, rows.name],
            env=os.environ | threads,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process:

            def ask(*call: object) -> Any:
                assert process.stdout is not None
                print(json.dumps(call), file=process.stdin, flush=True)
                if answer := process.stdout.readline():
                    return json.loads(answer)
                log.seek(0)
                raise SystemExit(f"{name} failed:\n{log.read()[-2000:]}")

            ask("prepare")
            yield ask
