"""A live version's metrics on rows that it has not trained on."""

import numpy as np

from app.data.feedback import NO_FEEDBACK, Feedback
from app.db import feed
from app.evaluation.metrics import Evaluation, evaluate
from app.models.context import Context
from app.models.judging import USUAL_N
from app.serving.service import Service
from app.serving.viewer import LiveModel

# So that asking stays quick however far behind a version is.
_LATEST_ROWS = 200_000
_RANKED_USERS = 2_000


def measure(
    service: Service, live: LiveModel, test: Feedback, n: int | None, max_users: int | None = None
) -> Evaluation:
    feedback = live.mirror.feedback
    return evaluate(
        live.recommender,
        test,
        feedback.histories.of,
        feedback.types,
        Context(service.pool),
        n=n or USUAL_N,
        ranking=n is not None,
        max_users=max_users,
    )


def since_training(service: Service, live: LiveModel) -> Evaluation:
    assert live.version is not None
    later = NO_FEEDBACK
    with service.database.read() as reader:
        for changes in feed.changes_since(reader, live.version.revision):
            rows = changes.rows
            # A merge gives old rows a new revision, but not a new arrival.
            is_new = (rows["arrival"] > live.version.last_arrival) & ~np.isnan(rows["value"])
            later = np.concatenate((later, rows[is_new]), dtype=rows.dtype)[-_LATEST_ROWS:]
    live.mirror.catch_up()
    return measure(service, live, later, None, _RANKED_USERS)
