"""The one set of compiler options, and the cache of compiled code."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import numba
import platformdirs

_Function = TypeVar("_Function", bound=Callable[..., object])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Everything that helps vectorising, but not the flags that would make isnan() false.
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}


def _cache_folder() -> Path:
    """numba misses edits to callees in other files, so the name covers all of those."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("penchant")
    return Path(root, f"kernels-{hashlib.sha256(sources).hexdigest()[:12]}")


numba.config.CACHE_DIR = str(_cache_folder())


def kernel(function: _Function) -> _Function:
    """Compile on first use. A kernel is serial and frees the GIL, so threads run it in parallel."""
    return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))


def brief(function: _Function) -> _Function:
    """A kernel that keeps the GIL, since it ends sooner than another thread would give it back."""
    return cast(_Function, numba.njit(cache=True, **_OPTIONS | {"nogil": False})(function))


def inline(function: _Function) -> _Function:
    """Mark a piece of a kernel, to be compiled into its callers."""
    return cast(_Function, numba.njit(forceinline=True, **_OPTIONS)(function))
