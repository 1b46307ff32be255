"""A leaderboard of copies that are trained and tested on one shared split."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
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
from app.evaluation.scoring import ListJudge, Results, score_ratings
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


@dataclass(frozen=True)
class _Fit:
    results: Results
    seconds: float
    size: int


@dataclass
class _Entry:
    spec: Spec
    fits: list[_Fit] = field(default_factory=list)
    error: str | None = None  # the first

    def record(self, outcome: _Fit | str) -> None:
        if isinstance(outcome, _Fit):
            self.fits.append(outcome)
        elif self.error is None:
            self.error = outcome


def _fit(spec: Spec, fold: _Fold, rules: Rules, n: int, context: Context) -> _Fit | str:
    """A failure is returned as its description."""
    try:
        began = time.perf_counter()
        copy = train(spec, fold.training, rules, context.part(0, 0.7))
        seconds = time.perf_counter() - began
        results = score_ratings(copy, ratings_in(fold.test)) if copy.task == "rating" else Results()
        lister = ListJudge(copy, fold.test, partial(of_user, fold.training), rules.types, n)
        results |= lister.score(fold.wanted, context.part(0.7, 1))
    except FIT_FAILURES as failure:
        return describe_failure(failure)
    return _Fit(results, seconds, stored_bytes(copy))


def _folds(rows: Feedback, split: Split, lens: Lens, rules: Rules) -> Iterator[_Fold]:
    max_users = affordable_lists(rows)
    for training, test in split.divide(rows):
        if len(training) == 0 or (len(test) == 0 and split.method != "kfold"):
            side = "test on" if len(training) else "train on"
            raise InvalidInputError(f"The split leaves no rows to {side}. Change it, or add data")
        yield _Fold(training, test, of_some_users(lens.pairs(test, rules.types), max_users))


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
    context = replace(context, split=split)
    runs = {name: _Entry(spec) for name, spec in entries.items()}
    folds = _folds(usable, split, _shared_lens(entries, usable, rules), rules)
    count = split.folds if split.method == "kfold" else 1
    tested = ranked_users = done = 0
    # Each fold is a copy of the rows, so no more are cut at once than there are machines.
    at_once = len(context.crew.machines(context.report))
    while wave := list(islice(folds, at_once)):
        tested += sum(len(fold.test) for fold in wave)
        ranked_users = max(ranked_users, *(len(users_in(fold.wanted)[0]) for fold in wave))
        sound = [run for run in runs.values() if run.error is None]
        tasks = [
            (run.spec, fold, rules, n) for fold in map(context.crew.share, wave) for run in sound
        ]
        outcomes = context.part(done / count, (done + len(wave)) / count).run_tasks(_fit, tasks)
        for run, outcome in zip(sound * len(wave), outcomes, strict=True):
            run.record(outcome)
        done += len(wave)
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
    results = {
        name: Results.join([fit.results for fit in run.fits])
        for name, run in runs.items()
        if run.error is None
    }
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
            fit_seconds=fmean(fit.seconds for fit in run.fits),
            snapshot_bytes=max(fit.size for fit in run.fits),
        )

    names = sorted(runs, key=lambda name: (name not in results, badness(order, name)))
    return leaders, [standing(name) for name in names]
