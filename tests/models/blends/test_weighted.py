from dataclasses import dataclass

import numpy as np
import pytest

from app.models.blends.weighted import WeightedSum
from app.models.contract import every_item
from app.models.popular import Popular
from tests.support.generated import matrix, tastes
from tests.support.trials import NOW, fit


@dataclass(frozen=True)
class Fixed(Popular):
    """Its scores are also its likenesses."""

    width: float | None = None

    def similar(self, items, time):
        return self.scores

    def std(self, state, items, times):
        return self.width and np.full(len(items), self.width, np.float32)


def fixed(*scores, width=None):
    return Fixed(np.array(scores, np.float32), width=width)


def blend(members, weights, offset=0.0):
    return WeightedSum(tuple(members), np.array(weights, np.float32), offset, {})


def test_exact_explanations_blend_into_an_exact_one():
    data = matrix(tastes())
    model = blend([fit("baseline", data), fit("user_mean", data)], [1.2, -0.3], 0.4)
    state = model.user_state(3)
    base, contributions = model.explain(state, data.history(3), 5, NOW)
    assert contributions.any()
    assert base + contributions.sum() == pytest.approx(model.score_all(state, NOW)[5], rel=1e-5)


def test_likeness_is_blended_in_common_units():
    members = fixed(9, 1, 0, 0.5), fixed(9000, 0, 100, 50), fixed(0, 0, 0, 0), fixed(0, 0, 0, 1)
    likeness = blend(members, [0.75, 0.25, 1, -1]).similar(np.array([0], np.uint32), NOW)
    np.testing.assert_allclose(likeness[1:], [0.75, 0.25, 0.5])


def test_deviations_are_the_mean_of_the_members_that_have_them():
    asked = every_item(2), np.full(2, NOW)
    model = blend([fixed(1, 2, width=1), fixed(3, 6), fixed(0, 0, width=3)], [0.5, 0.5, 0])
    np.testing.assert_allclose(model.std(model.user_state(0), *asked), [2, 2])
    assert blend([fixed(1, 2)], [1]).std((None,), *asked) is None
