"""What the commands that call a running service share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from rich.progress import Progress

    from app.answers import Job
    from app.client import Penchant

AsJson = Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")]


def connect() -> "Penchant":
    """Beside the service's data folder, the key that the service generated is found there."""
    from app.client import Penchant

    client = Penchant()
    # That key must never travel to another machine.
    if client.is_local and "authorization" not in client.http.headers:
        with suppress(OSError):
            folder = os.environ.get("PENCHANT_DATA_DIR") or "penchant-data"
            key = Path(folder, "admin.key").read_text().strip()
            client.http.headers["authorization"] = f"Bearer {key}"
    return client


@contextmanager
def progress_bars() -> "Iterator[Progress]":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:
        yield bars


def follow(client: "Penchant", job: "Job", label: str, as_json: bool) -> dict[str, Any] | None:
    """Show a job's progress, and return its result unless that was printed as JSON.

    Ctrl-C cancels the job.
    """
    from app.cli.output import print_json
    from app.errors import PenchantError

    with progress_bars() as bars:
        bar = bars.add_task(label, total=1)
        try:
            job = client.finish(job, lambda now: bars.update(bar, completed=now["progress"]))
        except KeyboardInterrupt:
            client.cancel(job)
            raise
    if as_json:
        print_json(job)
    if job["status"] != "succeeded":
        raise PenchantError(job["error"] or f"Job {job['id']} was {job['status']}")
    return None if as_json else job["result"]
