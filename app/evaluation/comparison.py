"""A leaderboard of copies that are trained and tested on one shared split."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean

from pydantic import Field, JsonValue

from app.data.feedback import Feedback, of_user, ratings_in
from app.data.splits import Split
from app.data.storable import stored_bytes
from app.errors import InvalidInputError, NoDataError
from app.evaluation.failures import FIT_FAILURES, describe_failure
from app.evaluation.holdout import affordable_lists, relevant
from app.evaluation.metrics import MAIN_METRIC, Gap, Report, loss
from app.evaluation.sampling import of_some_users, users_in
from app.evaluation.scoring import Lister, Results, score_ratings
from app.models.context import Context
from app.models.contract import Task
from app.models.params import RankingParams
from app.models.recommender import Lens, Rules, train
from app.models.registry import Spec


class Standing(Report):
    name: str
    algorithm: str
    params: dict[str, JsonValue]
    task: Task
    metrics: dict[str, float] = Field({}, description="Empty if the entry failed.")
    gaps: dict[str, Gap] = Field({}, description="To each metric's leader; none for coverage.")
    fit_seconds: float | None = Field(None, description="The mean over the folds.")
    snapshot_bytes: int | None = None
    error: str | None = None


class Leaderboard(Report):
    split: Split
    n: int
    rows: int = Field(description="The held-out rows of all folds.")
    ranked_users: int = Field(description="The users whose lists were judged, in the largest fold.")
    metric: str = Field(description="The metric that orders the entries.")
    leaders: dict[str, str] = Field(description="The name of the best entry by each metric.")
    entries: list[Standing] = Field(description="Best first; those that failed last.")


@dataclass(frozen=True)
class _Fold:
    training: Feedback
    test: Feedback
    wanted: Feedback  # the liked test pairs of the users whose lists are judged


@dataclass
class _Entry:
    spec: Spec
    folds: list[Results] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    size: int = 0
    error: str | None = None

    def run(self, fold: _Fold, rules: Rules, n: int, context: Context) -> None:
        try:
            began = time.perf_counter()
            copy = train(self.spec, fold.training, rules, context.part(0, 0.7))
            self.seconds.append(time.perf_counter() - began)
            self.size = max(self.size, stored_bytes(copy))
            ratings = ratings_in(fold.test)
            results = score_ratings(copy, ratings) if copy.task == "rating" else Results()
            lister = Lister(copy, fold.test, partial(of_user, fold.training), rules.types, n)
            self.folds.append(results | lister.score(fold.wanted, context.part(0.7, 1)))
        except FIT_FAILURES as failure:
            self.error = describe_failure(failure)


def compare(
    entries: Mapping[str, Spec],
    rows: Feedback,
    rules: Rules,
    split: Split,
    n: int,
    context: Context,
) -> Leaderboard:
    """Rating models alone are ordered by RMSE; with a ranking model among them, all by NDCG."""
    task: Task = "rating" if all(spec.task == "rating" for spec in entries.values()) else "ranking"
    usable = relevant(rows, task)
    if len(usable) == 0:
        wanted = "ratings" if task == "rating" else "ratings or events"
        raise NoDataError(f"There are no {wanted} to compare models on. Post or import some")
    context = replace(context, split=split, earlier={})
    lens, max_users = _shared_lens(entries, usable, rules), affordable_lists(usable)
    runs = {name: _Entry(spec) for name, spec in entries.items()}
    fits = len(runs) * (split.folds if split.method == "kfold" else 1)
    tested = ranked_users = done = 0
    for training, test in split.divide(usable):
        fold = _Fold(training, test, of_some_users(lens.pairs(test, rules.types), max_users))
        if len(training) == 0 or (len(test) == 0 and split.method != "kfold"):
            side = "test on" if len(training) else "train on"
            raise InvalidInputError(f"The split leaves no rows to {side}. Change it, or add data")
        tested += len(test)
        ranked_users = max(ranked_users, len(users_in(fold.wanted)[0]))
        for run in runs.values():
            context.report(done / fits)
            if run.error is None:
                run.run(fold, rules, n, context.part(done / fits, (done + 1) / fits))
            done += 1
    leaders, standings = _standings(runs, MAIN_METRIC[task])
    return Leaderboard(
        split=split,
        n=n,
        rows=tested,
        ranked_users=ranked_users,
        metric=MAIN_METRIC[task],
        leaders=leaders,
        entries=standings,
    )


def _shared_lens(entries: Mapping[str, Spec], rows: Feedback, rules: Rules) -> Lens:
    """All must look for the same pairs, so event weights apply only if the rankers agree."""
    parsed = [spec.parsed for spec in entries.values()]
    weights = [params.event_weights for params in parsed if isinstance(params, RankingParams)]
    agreed = weights[0] if weights and weights.count(weights[0]) == len(weights) else {}
    return Lens("ranking", rules.scale.for_ratings(ratings_in(rows)["value"]), agreed)


def _standings(runs: Mapping[str, _Entry], order: str) -> tuple[dict[str, str], list[Standing]]:
    results = {name: Results.join(run.folds) for name, run in runs.items() if run.error is None}
    metrics = {name: results[name].metrics if name in results else {} for name in runs}

    def badness(metric: str, name: str) -> float:
        return loss(metric, metrics[name][metric]) if metric in metrics[name] else float("inf")

    measured = dict.fromkeys(metric for values in metrics.values() for metric in values)
    leaders = {metric: min(runs, key=partial(badness, metric)) for metric in measured}

    def standing(name: str) -> Standing:
        run, spec = runs[name], runs[name].spec
        row = partial(
            Standing, name=name, algorithm=spec.algorithm, params=spec.params, task=spec.task
        )
        if run.error is not None:
            return row(error=run.error)
        gaps = {
            metric: Gap.between(tally, results[leaders[metric]].tallies[metric])
            for metric, tally in results[name].tallies.items()
        }
        return row(
            metrics=metrics[name],
            gaps=gaps,
            fit_seconds=fmean(run.seconds),
            snapshot_bytes=run.size,
        )

    names = sorted(runs, key=lambda name: (name not in results, badness(order, name)))
    return leaders, [standing(name) for name in names]
