"""Finding, killing and pausing the processes of one server."""

from contextlib import contextmanager, suppress

import psutil

from tests.support.server import eventually


def family(server):
    parent = psutil.Process(server.process.pid)
    return [parent, *parent.children(recursive=True)]


def _members_with(server, argument):
    found = []
    for process in family(server):
        with suppress(psutil.NoSuchProcess):
            found += [process] * (argument in process.cmdline())
    return found


def worker_of(server):
    return eventually(lambda: _members_with(server, "--child"))[0]


def api_processes(server):
    return _members_with(server, "--multiprocessing-fork") or family(server)[:1]


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: all(map(has_ended, processes)))


def pause(process):
    process.suspend()
    eventually(lambda: process.status() == psutil.STATUS_STOPPED)


@contextmanager
def leaving_no_process(server):
    """All of the server's processes must end by themselves after the block."""
    members = family(server)
    try:
        yield
        eventually(lambda: all(map(has_ended, members)), 60)
    finally:
        kill(*members)


@contextmanager
def separate_worker(server):
    with server.spawn("worker") as started:
        try:
            yield psutil.Process(started.pid)
        finally:
            started.kill()
