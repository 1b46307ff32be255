"""Keeps a child process running for as long as its parent does, and no longer."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import structlog

log = structlog.get_logger()

_RESTART_SECONDS = 1
_STOP_SECONDS = 8


@contextmanager
def supervised(command: list[str]) -> Iterator[None]:
    """The child must call `stop_with_parent`."""
    leaving = threading.Event()
    environment = dict(os.environ)

    def keep_running() -> None:
        while not leaving.is_set():
            # Leaving this block closes the pipe and waits for the child.
            with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as child:
                while child.poll() is None and not leaving.wait(0.1):
                    pass
            if not leaving.wait(_RESTART_SECONDS):
                log.error("The worker died; starting another", exit_code=child.returncode)

    thread = threading.Thread(target=keep_running, daemon=True)
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        thread.join()


def stop_with_parent(stopping: threading.Event) -> None:
    """The pipe on standard input closes however the parent ends, even by SIGKILL."""

    def watch() -> None:
        os.read(0, 1)
        stopping.set()
        time.sleep(_STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
