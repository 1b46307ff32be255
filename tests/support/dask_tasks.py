"""Tasks for a test cluster, in a module that its workers can import."""

import os
import time

from threadpoolctl import threadpool_info


def describe_machine(means):
    blas = {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}
    return {"pid": os.getpid(), "blas": blas, "nested": means.crew.is_remote}


def fail(error, _means):
    raise error


def work_until_cancelled(done, means):
    while True:
        means.report(done)
        time.sleep(0.01)
