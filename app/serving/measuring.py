"""A live version's metrics on rows that it has not trained on."""

from functools import partial

import numpy as np

from app.data.feedback import NO_FEEDBACK, RECORD, Feedback, select
from app.evaluation.metrics import Evaluation, evaluate
from app.models.context import Context
from app.models.judging import USUAL_N
from app.serving.service import Service
from app.serving.viewer import LiveModel

# So that asking stays quick however far behind a version is.
_LATEST_USERS = {"rating": 20_000, "ranking": 2_000}


def measure(service: Service, live: LiveModel, test: Feedback, n: int | None) -> Evaluation:
    return evaluate(
        live.recommender,
        test,
        partial(_rows_of, live, later=False),
        live.mirror.feedback.types,
        Context(service.pool),
        n=n or USUAL_N,
        ranking=n is not None,
    )


def since_training(service: Service, live: LiveModel) -> Evaluation:
    assert live.version is not None
    changed = live.mirror.feedback.histories.changed_since(live.version.revision, live.scope)
    latest = changed[: _LATEST_USERS[live.recommender.task]].tolist()
    rows = [NO_FEEDBACK, *(_rows_of(live, user, later=True) for user in latest)]
    return measure(service, live, np.concatenate(rows, dtype=RECORD), None)


def _rows_of(live: LiveModel, user: int, *, later: bool) -> Feedback:
    """A user's rows from after the version's cut-off, or from before it."""
    assert live.version is not None
    rows = live.mirror.feedback.histories.of(user)
    return select(rows, (rows["arrival"] > live.version.last_arrival) == later)
