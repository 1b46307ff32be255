"""Keeps a child process running for as long as its parent does, and no longer."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import structlog

log = structlog.get_logger()

_RESTART_SECONDS = 1
_STOP_SECONDS = 8
_POLL_SECONDS = 0.1
# A paused child may hold the lock that every write needs.
_PAUSED_SECONDS = 5


@contextmanager
def supervised(command: list[str]) -> Iterator[None]:
    """The child must call `stop_with_parent`."""
    leaving = threading.Event()
    environment = dict(os.environ)

    def keep_running() -> None:
        while not leaving.is_set():
            with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as child:
                _watch(child, leaving)
            if not leaving.wait(_RESTART_SECONDS):
                log.error("The worker died; starting another", exit_code=child.returncode)

    thread = threading.Thread(target=keep_running, daemon=True)
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        thread.join()


def _watch(child: subprocess.Popen[bytes], leaving: threading.Event) -> None:
    """Return once the child has ended. Closing its pipe asks it to."""
    # Polls are counted, and not the clock, since the parent may have been paused as well.
    process, paused_polls = psutil.Process(child.pid), 0
    while child.poll() is None:
        if leaving.is_set() and child.stdin:
            child.stdin.close()
        paused_polls = paused_polls + 1 if process.status() == psutil.STATUS_STOPPED else 0
        if paused_polls * _POLL_SECONDS > _PAUSED_SECONDS:
            child.kill()
        time.sleep(_POLL_SECONDS)


def stop_with_parent(stopping: threading.Event) -> None:
    """The pipe on standard input closes however the parent ends, even by SIGKILL."""

    def watch() -> None:
        os.read(0, 1)
        stopping.set()
        time.sleep(_STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
