"""Running every scoring path once, so that no request waits for numba to compile."""

import time

import numpy as np

from app.data.event_types import EventTypes
from app.data.feedback import NO_FEEDBACK, RATING, records, replaced_in
from app.data.histories import Changes, Histories
from app.data.interactions import History
from app.models.contract import every_item
from app.models.popular import Popular
from app.models.recommender import Recommender


def warm_feedback() -> None:
    rows = records(user=0, item=[0], type=RATING, value=1, time=0, arrival=0)
    histories = Histories()
    histories.apply(Changes(1, rows, np.ones(1, np.int64)))
    histories.of(0)
    replaced_in(rows, rows)
    hidden = EventTypes().hidden(NO_FEEDBACK, 0.0, np.zeros(1, np.int64))
    Popular(np.ones(1, np.float32)).top_n(None, 0.0, np.ones(1, np.bool_), hidden, 1)


def warm_model(recommender: Recommender) -> None:
    model, now = recommender.model, time.time()
    first, times = every_item(1), np.array([now])
    history = History(first, np.ones(1, np.float32), times, np.zeros(1, np.int64))
    folded = model.fold_in(history)
    for state in (model.user_state(0), folded):
        model.score(state, first, times)
        model.std(state, first, times)
        model.top_n(state, now, recommender.listable, first, 1)
        model.score_all(state, now)
    model.top_n_block([folded], now, recommender.listable, [first], 1)
    model.explain(folded, history, 0, now)
    model.similar(first, now)
    model.score_pairs(first, first, times)
    model.pair_std(first, first, times)
