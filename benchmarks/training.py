"""Fit times beside the peers', taking turns, on the same rows and threads."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from app.compute.resources import usable_cpus
from app.models.registry import algorithm
from benchmarks.accuracy import score
from benchmarks.datasets import Folders
from benchmarks.service import running

# Each algorithm's peer, and the rounds to run.
PEERS = {"bias_svd": ("cornac", 5), "implicit_als": ("irspack", 5), "bayesian": ("myfm", 1)}
_PEER_SCRIPT = Path(__file__).with_name("peer_fit.py")


def measure(folders: Folders, environment: Path, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    python = _install_peers(environment, [PEERS[name][0] for name in names])
    for name in names:
        peer, rounds = PEERS[name]
        as_events = algorithm(name).task == "ranking"
        training, test = folders.split("ml-1m", "random", as_events=as_events)
        with running() as service, tempfile.NamedTemporaryFile(suffix=".npz") as file:
            np.savez(file.name, training=training, test=test)
            service.load(training, as_events=as_events)
            service.fit(name, epochs=2)  # to compile, or to load the compiled kernels
            ours, theirs = [], []
            for _ in range(rounds):
                ours.append(service.fit(name)["fit_seconds"])
                theirs.append(_run_peer(python, peer, file.name))
            metric, quality = next(iter(score(service, name, test).items()))
        seconds = median(run["seconds"] for run in theirs)
        yield {
            "algorithm": name,
            "fit s": median(ours),
            metric: quality,
            "peer": peer,
            "peer fit s": seconds,
            f"peer {metric}": median(run["quality"] for run in theirs),
            "ratio": round(seconds / median(ours), 1),
        }


def _install_peers(environment: Path, packages: list[str]) -> Path:
    python = environment / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


def _run_peer(python: Path, peer: str, data: str) -> dict[str, float]:
    variables = os.environ | {"OMP_NUM_THREADS": str(usable_cpus())}
    command = [str(python), "-P", str(_PEER_SCRIPT), peer, data]
    done = subprocess.run(command, env=variables, check=True, capture_output=True, text=True)
    return json.loads(done.stdout.splitlines()[-1])
