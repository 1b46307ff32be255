"""The commands that run on the service's own machine."""

import os
import signal
import sys
import threading
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from app.settings import Settings

_DRAIN_SECONDS = 10
# If an API process dies during a ping, uvicorn waits this long, deaf even to SIGTERM.
_PING_SECONDS = 15
# The worker yields the processor to requests.
_WORKER_NICENESS = 10


def serve(
    host: Annotated[
        str, typer.Option(envvar="PENCHANT_HOST", help="Past loopback, calls need a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="API processes.")] = 1,
    worker: Annotated[bool, typer.Option(help="Also run jobs: imports and training.")] = True,
    demo: Annotated[bool, typer.Option("--demo", help="Load made-up films and ratings.")] = False,
) -> None:
    """Migrate the database, and start the API and a worker."""
    import uvicorn

    from app.cli.metrics_folder import metrics_folder, remove_abandoned_metrics
    from app.cli.supervisor import supervised

    os.environ["PENCHANT_HOST"] = host
    settings = _prepare(demo=demo)
    remove_abandoned_metrics()
    # uvicorn raises the signal again once it has drained; the worker must still be stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        if worker:
            stack.enter_context(
                supervised([sys.executable, "-P", "-m", "app.cli", "worker", "--child"])
            )
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(stack.enter_context(metrics_folder()))
        uvicorn.run(
            "app.cli.api_processes:child_app" if workers > 1 else "app.main:app",
            factory=workers > 1,
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            log_level=settings.log_level,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            timeout_worker_healthcheck=_PING_SECONDS,
        )


def worker(child: Annotated[bool, typer.Option("--child", hidden=True)] = False) -> None:
    """Run jobs: imports, training, comparing and tuning."""
    from app.cli.supervisor import stop_with_parent

    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    if child:
        stop_with_parent(stopping)
    settings = _prepare()

    from app.worker.main import run_worker

    # Only now, or a busy machine would be slow to replace a worker.
    os.nice(_WORKER_NICENESS)
    run_worker(settings, stopping)


def migrate() -> None:
    """Bring the database to this release's schema."""
    _prepare()
    typer.echo("The database is up to date.")


def compile_kernels() -> None:
    """Compile the default models' kernels now, so that their first training starts at once."""
    from app.worker.compiling import compile_default_models

    compile_default_models()


def _prepare(*, demo: bool = False) -> "Settings":
    import structlog

    from app.db.database import Database
    from app.db.migrate import migrate
    from app.errors import ConflictError
    from app.logs import configure_logs
    from app.settings import read_settings

    settings = read_settings()
    configure_logs(settings.log_level)
    with closing(Database(settings)) as database:
        migrate(database)
        if demo:
            from app.db.demo import load_demo

            try:
                with database.write() as writer:
                    load_demo(writer, settings.scale)
            except ConflictError as refusal:
                structlog.get_logger().info(str(refusal))
    return settings
