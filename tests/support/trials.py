"""Fits that the tests of the model contract share, and ways to question any model."""

from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache

import numpy as np
import pytest

from app.data.feedback import RATING
from app.data.interactions import Interactions
from app.data.splits import Split
from app.data.timestamps import DAY
from app.models.context import Context
from app.models.contract import Model, every_item
from app.models.registry import ALGORITHM_NAMES, Spec, algorithm
from tests.support.generated import EVENT, START, matrix, tastes

NOW = START + 366 * DAY
NO_ITEMS = np.empty(0, np.uint32)

# One group per algorithm keeps the tests that share its fits in one process.
every_algorithm = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in ALGORITHM_NAMES]
)


def rates(name):
    return algorithm(name).task == "rating"


def fit(name, data, context=None, **params):
    """Train with those of the parameters that the algorithm takes."""
    taken = {key: params[key] for key in params if key in algorithm(name).params.model_fields}
    return Spec(algorithm=name, params=taken).train(data, context or Context())


def generated(name, **shape):
    """Ratings or events, whichever the algorithm learns from."""
    return matrix(tastes(kind=RATING if rates(name) else EVENT, **shape))


@dataclass(frozen=True)
class Trial:
    model: Model
    train: Interactions
    test: Interactions
    progress: list


@cache
def trial(name):
    """The default fit on planted tastes. The first user and the last item have no rows."""
    data = generated(name)
    data = data.select((data.users > 0) & (data.items < data.n_items - 1))
    (held_out,) = Split(method="random").test_masks(data)
    train, progress = data.select(~held_out), []
    model = fit(name, train, Context(report=progress.append))
    return Trial(model, train, data.select(held_out), progress)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64))))


def rmse(model, test):
    return rms(model.score_pairs(test.users, test.items, test.times) - test.values)


def trained_scores(model, users, time=NOW):
    return np.stack([model.score_all(model.user_state(user), time) for user in users])


def as_guest(history):
    return replace(history, user=None)


def answers(model, data, time=NOW):
    """One of each kind of answer, for the last user who has rows, as one array."""
    history = data.history(int(data.users[-1]))
    items, allowed = every_item(model.n_items), np.ones(model.n_items, np.bool_)
    times = np.full(len(items), time)
    parts = [model.score_pairs(data.users[:50], data.items[:50], data.times[:50])]
    parts.append(model.similar(history.items[:2], time))
    for state in model.user_state(history.user), *map(model.fold_in, (history, as_guest(history))):
        base, contributions = model.explain(state, history, 0, time)
        parts += [model.score(state, items, times), model.score_all(state, time)]
        parts += [*model.top_n(state, time, allowed, history.items, 5), [base], contributions]
        if (deviations := model.std(state, items, times)) is not None:
            parts.append(deviations)
    return np.concatenate(parts, dtype=np.float64)


def contents(value):
    """Everything that a record holds, in a form that == compares."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hash(value.tobytes())
    if isinstance(value, tuple):
        return tuple(map(contents, value))
    if is_dataclass(value):
        return {field.name: contents(getattr(value, field.name)) for field in fields(value)}
    return value
