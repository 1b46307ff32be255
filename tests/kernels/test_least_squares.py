import numpy as np
import pytest

from app.data.interactions import starts_from
from app.kernels.least_squares import solve_rows
from app.kernels.shared.vectors import lanes_of, zero_factors

# Empty, and on both sides of the four neighbours that are taken at a time.
LENGTHS = np.array([0, 1, 3, 4, 5, 23])
FACTORS = 10


class Problem:
    def __init__(self):
        rng = np.random.default_rng(0)
        self.starts = starts_from(LENGTHS)
        self.columns = rng.integers(30, size=LENGTHS.sum(), dtype=np.uint32)
        self.weights, self.targets = rng.uniform(0.1, 3, (2, LENGTHS.sum())).astype(np.float32)
        self.ridges = rng.uniform(0.5, 2, len(LENGTHS)).astype(np.float32)
        self.fixed = zero_factors(30, FACTORS)
        self.fixed[:, :FACTORS] = rng.normal(size=(30, FACTORS))
        self.diagonal = np.square(self.fixed).mean(axis=0)

    def solve(self, steps, first=0, end=None):
        solved = zero_factors(len(LENGTHS), FACTORS)
        solved[:, :FACTORS] = 1
        solve_rows(
            first, end or len(LENGTHS), self.starts, self.columns, self.weights, self.targets,
            self.ridges, self.diagonal, self.diagonal, self.fixed, solved, steps, lanes_of(solved),
        )  # fmt: skip
        return solved

    def equations(self, row):
        span = slice(self.starts[row], self.starts[row + 1])
        own = self.fixed[self.columns[span]].astype(np.float64)
        system = (own.T * self.weights[span]) @ own + np.diag(self.diagonal + self.ridges[row])
        return system, self.targets[span] @ own


def test_enough_steps_solve_the_normal_equations():
    problem = Problem()
    expected = [np.linalg.solve(*problem.equations(row)) for row in range(len(LENGTHS))]
    np.testing.assert_allclose(problem.solve(200), expected, atol=1e-4)


@pytest.mark.parametrize("row", [2, 5])
def test_each_step_lowers_the_loss(row):
    problem = Problem()
    system, right = problem.equations(row)
    path = [problem.solve(steps)[row] for steps in range(4)]
    assert (np.diff([x @ system @ x / 2 - right @ x for x in path]) < 0).all()


def test_only_the_range_is_solved_and_padding_stays_zero():
    solved = Problem().solve(3, first=2, end=4)
    assert list((solved[:, :FACTORS] == 1).all(axis=1)) == [True, True, False, False, True, True]
    assert not solved[:, FACTORS:].any()
