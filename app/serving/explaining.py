"""Why an item got its score, and why it is or is not listed."""

import numpy as np

from app.answers import Contribution, Exclusion, Explanation
from app.serving.listing import Lister
from app.serving.viewer import Viewer


def explain(lister: Lister, user: str, item: str, most_contributions: int) -> Explanation:
    live, catalogue = lister.live, lister.live.mirror.catalogue
    viewer, key = live.viewer(live.mirror.users.find(user)), catalogue.find(item)
    index = live.recommender.items.find(key)
    base = score = float(viewer.score_keys(np.array([key]), lister.now)[0])
    contributions = []
    history = viewer.history()
    if index >= 0 and viewer.source != "fallback" and len(history.items):
        # Folded in afresh, since a write or a new event rule may have come between the two reads.
        base, parts = viewer.model.explain(
            viewer.model.fold_in(history), history, index, lister.now
        )
        for place in np.argsort(-np.abs(parts), kind="stable")[:most_contributions]:
            if parts[place] != 0:
                own = catalogue.items[live.recommender.items.keys[history.items[place]]]
                entry: Contribution = {"item": own.id, "contribution": float(parts[place])}
                if own.title is not None:
                    entry["title"] = own.title
                contributions.append(entry)

    listed = lister.rank(viewer, len(catalogue.items)).keys
    rank = listed.index(key) + 1 if key in listed else None
    return {
        **live.heading(),
        "user": user,
        "item": item,
        "source": viewer.source if index >= 0 else "fallback",
        "score": score,
        "base": float(base),
        "contributions": contributions,
        "rest": score - float(base) - sum(entry["contribution"] for entry in contributions),
        "rank": rank,
        "excluded": None if rank else _rule_against(lister, viewer, key),
    }


def _rule_against(lister: Lister, viewer: Viewer, key: int) -> Exclusion:
    catalogue, rules = lister.live.mirror.catalogue, lister.rules
    if key < 0:
        return "unknown"
    if not catalogue.items[key].available:
        return "unavailable"
    rows, types = viewer.rows()
    every_key = np.arange(key + 1)
    if key in types.hidden(rows, lister.now, every_key, include_seen=True):
        return "dismissed"
    if key in types.hidden(rows, lister.now, every_key, include_seen=rules.include_seen):
        return "seen"
    if catalogue.items[key].id in rules.exclude:
        return "exclude"
    if not catalogue.matching(rules.conditions)[key]:
        return "filter"
    if rules.min_rating is not None and lister.ratings(viewer, np.array([key])) < rules.min_rating:
        return "min_rating"
    return "min_support"
