"""What this process may use, a container's limits included."""

from pathlib import Path

import joblib
import psutil
from threadpoolctl import threadpool_limits

_CGROUP_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def thread_count(configured: int | None = None, sharers: int = 1) -> int:
    """What was configured, or else an equal share of the processors."""
    return configured or max(int(joblib.cpu_count()) // sharers, 1)


def free_memory() -> int:
    """The bytes that can still be allocated."""
    free = psutil.virtual_memory().available
    for path in _CGROUP_LIMITS:
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def keep_blas_serial() -> None:
    """Parallel work goes through the pool. BLAS threads would fight it and vary the results."""
    import scipy.linalg  # noqa: F401  Its own copy of BLAS must be loaded to be limited.

    threadpool_limits(1, "blas")
