import os

import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from app.compute import resources


@pytest.fixture
def limit_file(tmp_path, monkeypatch):
    path = tmp_path / "memory.max"
    monkeypatch.setattr(resources, "_CGROUP_LIMITS", (tmp_path / "absent", path))
    return path


def test_a_container_limit_bounds_the_free_memory(limit_file):
    limit_file.write_text(f"{psutil.Process().memory_info().rss + 2**24}\n")
    assert 0 < resources.free_memory() < 2**25


def test_without_a_limit_the_machine_decides(limit_file):
    limit_file.write_text("max\n")
    assert 2**25 < resources.free_memory() <= psutil.virtual_memory().total


def test_some_of_the_processors_are_usable():
    assert 1 <= resources.thread_count() <= os.cpu_count()


def test_blas_is_kept_to_one_thread():
    with threadpool_limits(2, "blas"):
        resources.keep_blas_serial()
        assert {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"} == {1}
