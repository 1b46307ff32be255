"""Predicted ratings."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from app.answers import Prediction
from app.errors import InvalidInputError
from app.serving.viewer import LiveModel, Viewer

Pair = tuple[str, str, float]  # user, item, Unix seconds


def require_ratings(live: LiveModel) -> None:
    if live.recommender.task != "rating":
        raise InvalidInputError(
            f"model: {live.name} ranks items and predicts no ratings. "
            "Use a rating model, or POST /topn with `candidates`"
        )


def predict(live: LiveModel, pairs: Sequence[Pair]) -> list[Prediction]:
    require_ratings(live)
    rows_by_user = defaultdict(list)
    for row, pair in enumerate(pairs):
        rows_by_user[pair[0]].append(row)
    found: dict[int, Prediction] = {}
    for user, rows in rows_by_user.items():
        viewer = live.viewer(live.mirror.users.find(user))
        found.update(zip(rows, _predict_for(viewer, [pairs[row] for row in rows]), strict=True))
    return [found[row] for row in range(len(pairs))]


def _predict_for(viewer: Viewer, pairs: list[Pair]) -> list[Prediction]:
    recommender, catalogue = viewer.live.recommender, viewer.live.mirror.catalogue
    scale = recommender.lens.scale

    def clip(rating: float) -> float:
        return min(max(rating, scale.low), scale.high)

    predictions: list[Prediction] = []
    met, indices, times, unmet = [], [], [], []
    for user, item, time in pairs:
        prediction: Prediction = {"user": user, "item": item, "rating": 0, "source": "fallback"}
        predictions.append(prediction)
        key = catalogue.find(item)
        if (index := recommender.items.find(key)) >= 0:
            met.append(prediction)
            indices.append(index)
            times.append(time)
        else:
            unmet.append((prediction, key, time))

    if met:
        question = viewer.state, np.array(indices, np.uint32), np.array(times)
        for prediction, score in zip(met, viewer.model.score(*question).tolist(), strict=True):
            prediction["rating"], prediction["source"] = clip(score), viewer.source
        if spread := viewer.model.spread(*question):
            columns = (column.tolist() for column in spread)
            for prediction, std, low, high in zip(met, *columns, strict=True):
                prediction["std"], prediction["interval"] = std, [clip(low), clip(high)]
    if unmet:
        strangers, keys, unmet_times = zip(*unmet, strict=True)
        if any(key >= 0 and catalogue.items[key].categories for key in keys):
            scores = viewer.score_keys(np.array(keys), max(unmet_times)).tolist()
        else:
            scores = [viewer.usual_rating()] * len(keys)
        for prediction, score in zip(strangers, scores, strict=True):
            prediction["rating"] = clip(score)
    return predictions
