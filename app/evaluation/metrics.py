"""A recommender's metrics on given test rows."""

from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from app.data.event_types import EventTypes
from app.data.feedback import Feedback, in_order, ratings_in
from app.evaluation.sampling import of_some_users
from app.evaluation.scoring import HistoryOf, ListJudge, score_ratings
from app.evaluation.tallies import Difference, Tally
from app.kernels.shared.arrays import Records
from app.models.context import Context
from app.models.contract import Task
from app.models.judging import USUAL_N
from app.models.recommender import Lens, Recommender

# The metric by which the models of a task are put in order.
MAIN_METRIC: dict[Task, str] = {"rating": "rmse", "ranking": "ndcg"}
LOWER_IS_BETTER = frozenset({"rmse", "mae", "percentile_rank"})


class Report(BaseModel):
    """A result that goes out as JSON."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Evaluation(Report):
    metrics: dict[str, float] = Field(description="Empty when no row could be scored.")
    rows: int = Field(description="The ratings scored, or for a ranking model the liked pairs.")
    ignored_rows: int = Field(
        description="Events for a rating model; dislikes and repeats of a pair for a ranking one."
    )
    users: int = Field(description="The users with a scored row.")
    skipped_users: int = Field(description="The other users of the model or of the test rows.")
    fallbacks: int = Field(description="Scored rows whose user or item the model does not know.")
    trained_on: int = Field(
        description="Scored rows whose pair is among the stored ones. If the model was trained "
        "on them, its metrics flatter it."
    )
    n: int | None = Field(description="The length of the lists, if any were judged.")


class Gap(Report):
    """A model's metric less another's, with its 95% interval. One user gives no interval."""

    value: float
    low: float | None
    high: float | None

    @classmethod
    def between(cls, first: Tally, second: Tally) -> Self:
        gap = Difference.between(first, second)
        if gap.users < 2:
            return cls(value=gap.value, low=None, high=None)
        reach = gap.reach(0.95)
        return cls(value=gap.value, low=gap.value - reach, high=gap.value + reach)


def loss(metric: str, value: float) -> float:
    """A metric's value, signed so that lower is better."""
    return value if metric in LOWER_IS_BETTER else -value


def evaluate(
    recommender: Recommender,
    test: Records,
    history_of: HistoryOf,
    types: EventTypes,
    context: Context,
    *,
    n: int = USUAL_N,
    ranking: bool = False,
    max_users: int | None = None,
) -> Evaluation:
    """Score users as they were trained; their histories serve only to hide what they have seen.

    `ranking` adds the ranking metrics to a rating model's. Those cost a pass over the catalogue
    for each user, so `max_users` takes them from a sample.
    """
    test = in_order(test)
    usable = scored = recommender.lens.pairs(test, types)
    lister = ListJudge(recommender, test, history_of, types, n)
    if recommender.task == "ranking":
        scored = of_some_users(usable, max_users)
        results = lister.score(scored, context)
    else:
        results = score_ratings(recommender, scored)
        if ranking:
            liked = Lens("ranking", recommender.lens.scale, {}).pairs(test, types)
            results |= lister.score(of_some_users(liked, max_users), context)

    users = len(np.unique(scored["user"]))
    strangers = np.count_nonzero(recommender.users.find_all(np.unique(test["user"])) < 0)
    known = (recommender.users.find_all(scored["user"]) >= 0) & (
        recommender.items.find_all(scored["item"]) >= 0
    )
    return Evaluation(
        metrics=results.metrics,
        rows=len(scored),
        ignored_rows=len(test) - len(usable),
        users=users,
        skipped_users=len(recommender.users) + int(strangers) - users,
        fallbacks=int(np.count_nonzero(~known)),
        trained_on=_count_stored(scored, history_of, recommender.task),
        n=n if "ndcg" in results.tallies else None,
    )


def _count_stored(scored: Feedback, history_of: HistoryOf, task: Task) -> int:
    users, starts = np.unique(scored["user"], return_index=True)
    count = 0
    for user, items in zip(users.tolist(), np.split(scored["item"], starts)[1:], strict=True):
        history = history_of(user)
        stored = (ratings_in(history) if task == "rating" else history)["item"]
        count += int(
            np.count_nonzero(stored.searchsorted(items, "right") > stored.searchsorted(items))
        )
    return count
