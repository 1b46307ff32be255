"""Fills the kernel cache by training and scoring the default models on the demo data."""

import numpy as np

from app.data.batches import RatingBatch
from app.data.demo import demo_batches
from app.data.feedback import RATING, in_order, records
from app.data.timestamps import MICROSECONDS
from app.evaluation.validation import validate
from app.models.context import Context
from app.models.recommender import Rules, train
from app.models.registry import STAND_INS, Spec
from app.serving.warming import warm_feedback, warm_model

_WIDTHS = (16, 32, 48, 64)


def compile_default_models() -> None:
    [ratings] = (batch for batch in demo_batches(1, 5) if isinstance(batch, RatingBatch))
    rows = in_order(
        records(
            user=np.array(ratings.users, int),
            item=np.array(ratings.items, int),
            type=RATING,
            value=ratings.values,
            time=np.array(ratings.timestamps) / MICROSECONDS,
            arrival=ratings.positions,
        )
    )
    warm_feedback()
    defaults = [Spec(algorithm=name) for name in (*STAND_INS, *STAND_INS.values())]
    for spec in defaults:
        validate(spec, rows, Rules(), Context())
    # Kernels are compiled for each width, and larger data takes other widths than the demo's.
    widths = [
        Spec(algorithm="bayesian", params={"factors": factors, "sweeps": 2}) for factors in _WIDTHS
    ]
    for spec in defaults + widths:
        warm_model(train(spec, rows, Rules(), Context()))
