import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.compute.pool import Pool
from app.data.interactions import starts_from

# Only so that a broken pool fails instead of hanging.
PATIENCE = 60


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 50])
def test_results_come_in_the_order_of_the_tasks(threads, count):
    assert Pool(threads).map(str, iter(range(count))) == [str(task) for task in range(count)]


def test_tasks_run_side_by_side_and_the_caller_takes_one():
    meeting = threading.Barrier(3, timeout=PATIENCE)

    def meet(_):
        meeting.wait()
        return threading.get_ident()

    threads = set(Pool(3).map(meet, range(3)))
    assert len(threads) == 3
    assert threading.get_ident() in threads


def test_calls_nest_without_deadlock():
    pool = Pool(2)
    assert pool.map(lambda n: sum(pool.map(abs, range(n))), range(6)) == [0, 0, 1, 3, 6, 10]


@pytest.mark.parametrize("in_caller", [True, False])
def test_a_failure_on_any_thread_reaches_the_caller(in_caller):
    pool, caller, meeting = Pool(2), threading.get_ident(), threading.Barrier(2, timeout=PATIENCE)
    finished = []

    def work(task):
        meeting.wait()
        if (threading.get_ident() == caller) == in_caller:
            raise KeyError(task)
        finished.append(task)

    with pytest.raises(KeyError):
        pool.map(work, range(2))
    assert len(finished) == 1
    assert pool.map(abs, [-1, -2]) == [1, 2]


@given(st.lists(st.sampled_from([0, 1, 3, 1000]), max_size=60), st.integers(1, 3))
def test_ranges_cover_every_row_once(lengths, threads):
    ranges = Pool(threads).map_rows(range, starts_from(np.array(lengths, np.int64)))
    assert [row for rows in ranges for row in rows] == list(range(len(lengths)))


def test_ranges_hold_about_equal_work():
    starts = starts_from(np.arange(2000))
    sizes = Pool(2).map_rows(lambda first, end: starts[end] - starts[first], starts)
    assert len(sizes) >= 2
    assert max(sizes) < 1.1 * min(sizes)
