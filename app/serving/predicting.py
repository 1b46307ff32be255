"""Predicted ratings."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from app.answers import Prediction
from app.compute.pool import Pool
from app.data.scale import Scale
from app.errors import InvalidInputError
from app.kernels.shared.arrays import Doubles, Integers
from app.models.contract import HALF_WIDTH
from app.serving.viewer import LiveModel, Viewer

_BLOCK_PAIRS = 8192


def require_ratings(live: LiveModel) -> None:
    if live.recommender.task != "rating":
        raise InvalidInputError(
            f"model: {live.name} ranks items and predicts no ratings. "
            "Use a rating model, or POST /topn with `candidates`"
        )


def predict(
    live: LiveModel, user: str, items: Sequence[str], times: Sequence[float]
) -> list[Prediction]:
    """One user's ratings of some items, each at its own time in Unix seconds."""
    require_ratings(live)
    recommender, viewer = live.recommender, live.viewer(live.mirror.users.find(user))
    predictions: list[Prediction] = []
    met, indices, met_times, unmet = [], [], [], []
    for item, time in zip(items, times, strict=True):
        prediction: Prediction = {"user": user, "item": item, "rating": 0, "source": viewer.source}
        predictions.append(prediction)
        key = live.mirror.catalogue.find(item)
        if (index := recommender.items.find(key)) >= 0:
            met.append(prediction)
            indices.append(index)
            met_times.append(time)
        else:
            prediction["source"] = "fallback"
            unmet.append((prediction, key, time))

    scale = recommender.lens.scale
    if met:
        question = viewer.state, np.array(indices, np.uint32), np.array(met_times)
        scores = viewer.model.score(*question).tolist()
        for prediction, score in zip(met, scores, strict=True):
            prediction["rating"] = scale.clip(score)
        if (stds := viewer.model.std(*question)) is not None:
            _add_intervals(met, scores, stds.tolist(), scale)
    if unmet:
        strangers, keys, unmet_times = zip(*unmet, strict=True)
        guesses = _guess(viewer, keys, max(unmet_times))
        for prediction, score in zip(strangers, guesses, strict=True):
            prediction["rating"] = scale.clip(score)
    return predictions


def predict_pairs(
    live: LiveModel, users: Sequence[str], items: Sequence[str], times: Doubles, pool: Pool
) -> list[Prediction]:
    """The batch form of `predict`. The pairs that the model knows as trained go together."""
    require_ratings(live)
    recommender, model = live.recommender, live.recommender.model
    user_indices = live.indices_as_trained(live.mirror.users.find_all(users))
    item_indices = recommender.items.find_all(live.mirror.catalogue.find_all(items))
    as_trained = (user_indices >= 0) & (item_indices >= 0)
    scores, stds = np.zeros(len(users)), np.full(len(users), np.nan)

    def score_block(rows: Integers) -> None:
        asked = user_indices[rows].astype(np.uint32), item_indices[rows].astype(np.uint32)
        scores[rows] = model.score_pairs(*asked, times[rows])
        if (found := model.pair_std(*asked, times[rows])) is not None:
            stds[rows] = found

    # A model is quickest when a user's pairs are in one block.
    by_user = np.argsort(user_indices)
    together = by_user[as_trained[by_user]]
    firsts = range(0, len(together), _BLOCK_PAIRS)
    pool.map(score_block, (together[first : first + _BLOCK_PAIRS] for first in firsts))

    scale = recommender.lens.scale
    predictions: list[Prediction] = [
        {"user": user, "item": item, "rating": rating, "source": "model"}
        for user, item, rating in zip(users, items, scale.clip_all(scores).tolist(), strict=True)
    ]
    if not np.isnan(stds).all():
        _add_intervals(predictions, scores.tolist(), stds.tolist(), scale)

    others = defaultdict(list)
    for row in np.flatnonzero(~as_trained).tolist():
        others[users[row]].append(row)
    for user, rows in others.items():
        own = predict(live, user, [items[row] for row in rows], times[rows].tolist())
        for row, prediction in zip(rows, own, strict=True):
            predictions[row] = prediction
    return predictions


def _guess(viewer: Viewer, keys: Sequence[int], time: float) -> list[float]:
    """The ratings of items that the model has never met."""
    items = viewer.live.mirror.catalogue.items
    if any(key >= 0 and items[key].categories for key in keys):
        return viewer.score_keys(np.array(keys), time).tolist()
    return [viewer.usual_rating()] * len(keys)


def _add_intervals(
    predictions: list[Prediction], scores: list[float], stds: list[float], scale: Scale
) -> None:
    for prediction, score, std in zip(predictions, scores, stds, strict=True):
        reach = HALF_WIDTH * std
        prediction["std"] = std
        prediction["interval"] = [scale.clip(score - reach), scale.clip(score + reach)]
