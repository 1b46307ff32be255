"""A ranking blend's weights, by forward selection with replacement (Caruana et al., 2004).

Each round gives one more share to the member that then raises held-out NDCG the most. A member
that never helps gets nothing, and so costs nothing to serve.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from app.data.interactions import Interactions
from app.kernels.shared.arrays import Doubles, Mask
from app.models.blends.pauses import PAUSES, UNKNOWN, Clock
from app.models.blends.shortlists import Shortlists, draw_shortlists
from app.models.context import Context
from app.models.contract import Model
from app.models.judging import Exam

_ROUNDS = 12
# The weights toward which a selection is drawn count as much as this many held-out users.
_PRIOR_USERS = 50
_FEWEST_USERS = 20
_LEAST_WEIGHT = 0.04


class Selection(NamedTuple):
    weights: Doubles  # a row for each of PAUSES, a column for each member
    users: list[int]  # how many were judged after each pause
    member_ndcg: list[float | None]
    ndcg: float | None


def select_weights(
    models: Sequence[Model[Any]], train: Interactions, exam: Exam, context: Context
) -> Selection:
    """Weights for all users, drawn toward equal ones; then for each pause, drawn toward those."""
    count, clock = len(models), Clock.of(train)
    weights = np.full((len(PAUSES), count), 1 / count)
    if len(exam.users) == 0:
        return Selection(weights, [0] * len(PAUSES), [None] * count, None)
    waits = zip(clock.latest[exam.users].tolist(), exam.times.tolist(), strict=True)
    pauses = np.array([clock.pause(*wait) for wait in waits])
    sizes = np.bincount(pauses, minlength=len(PAUSES))
    lists = draw_shortlists(models, exam, context.part(0, 0.6))

    everyone = np.ones(len(pauses), np.bool_)
    weights[:] = _select(lists, everyone, weights[UNKNOWN], context.part(0.6, 0.7))
    for pause in range(UNKNOWN + 1, len(PAUSES)):
        if sizes[pause] >= _FEWEST_USERS:
            share = context.part(0.6 + pause / 10, 0.7 + pause / 10)
            weights[pause] = _select(lists, pauses == pause, weights[UNKNOWN], share)
    total = sum(lists.ndcg(own)[pauses == pause].sum() for pause, own in enumerate(weights))
    alone = [float(lists.ndcg(only).mean()) for only in np.eye(count)]
    return Selection(weights, sizes.tolist(), [*alone], float(total / len(pauses)))


def _select(lists: Shortlists, users: Mask, prior: Doubles, context: Context) -> Doubles:
    shares = np.zeros(len(prior))
    for _ in context.steps(_ROUNDS):
        options = shares + np.eye(len(prior))
        marks = context.pool.map(lambda option: lists.ndcg(option)[users].sum(), options)
        shares = options[np.argmax(marks)]
    shares = shares / _ROUNDS * users.sum() + prior * _PRIOR_USERS
    shares[shares < min(_LEAST_WEIGHT * shares.sum(), shares.max())] = 0
    return shares / shares.sum()
