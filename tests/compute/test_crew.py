import numpy as np
import pytest

from app.compute.crew import Crew, Means
from app.data.interactions import SparseRows
from app.models.context import Context
from app.models.factors.partition import Partition
from app.models.registry import Spec
from tests.support.generated import matrix, tastes


def test_tasks_run_in_turn_with_their_share_of_progress_and_what_memory_is_left():
    def task(size, means):
        means.report(0.5)
        return size, means.memory

    shares = []
    means = Means(report=shares.append, memory=100)
    results = Crew().run(task, [(30,), (5,)], means, size=lambda result: result[0])
    assert results == [(30, 100), (5, 70)]
    assert shares == [0, 0.25, 0.5, 0.75]


def test_one_machine_copies_neither_rows_nor_factors():
    rows = SparseRows(np.array([0, 1, 3]), np.zeros(3, np.uint32), np.ones(3, np.float32))
    factors, seen = np.zeros((2, 16), np.float32), []

    def step(part, solved, pool):
        seen.extend([(part.columns, rows.columns), (part.values, rows.values), (solved, factors)])

    Partition(rows, Means()).improve(factors, step, [], Means())
    assert [np.shares_memory(*pair) for pair in seen] == [True] * 3


@pytest.mark.parametrize("algorithm", ["als", "implicit_als"])
@pytest.mark.parametrize("count", [3, 50])
def test_the_number_of_parts_changes_nothing_even_with_more_machines_than_rows(algorithm, count):
    class Several(Crew):
        def machines(self, report):
            return list(map(str, range(count)))

    spec, data = Spec(algorithm=algorithm), matrix(tastes(30, 12, 6))
    cut, whole = spec.train(data, Context(crew=Several())), spec.train(data, Context())
    assert cut.user_factors.tobytes() == whole.user_factors.tobytes()
