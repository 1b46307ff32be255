"""The search for better parameters: Optuna's TPE sampler, pruned by successive halving.

A trial is first trained and scored on a share of the users. Only the best third of the trials
at each share go on to three times as many, and so to all.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from pydantic import Field, JsonValue

from app.data.feedback import Feedback
from app.data.splits import Split
from app.errors import NoDataError, TrainingError
from app.evaluation.failures import FIT_FAILURES, describe_failure
from app.evaluation.holdout import Holdout
from app.evaluation.metrics import MAIN_METRIC, Gap, Report, loss
from app.evaluation.sampling import of_some_users, users_in
from app.evaluation.scoring import Results
from app.evaluation.space import Choice, Space, search_space
from app.models.context import Context
from app.models.recommender import Rules
from app.models.registry import Spec

if TYPE_CHECKING:
    import optuna

_REDUCTION = 3
# The fewest rows with which a third, then a ninth, of the users say enough about all of them.
_RUNG_ROWS = (1_000, 100_000)
_MOST_RANDOM_TRIALS = 10


class Trial(Report):
    params: dict[str, JsonValue]
    status: Literal["complete", "pruned", "failed"]
    share: float = Field(description="The share of the users on which it was last trained.")
    metrics: dict[str, float] = Field({}, description="On that share.")
    error: str | None = None


class Tuning(Report):
    params: dict[str, JsonValue] = Field(description="The best found; the start's if none beat it.")
    metric: str
    improved: bool
    gap: Gap | None = Field(
        description="The best less the start. It flatters, since these rows chose the best."
    )
    start: Trial
    best: Trial
    trials: list[Trial]
    rows: int = Field(description="The held-out ratings, or liked pairs, that were scored.")
    split: Split


def tune(spec: Spec, rows: Feedback, rules: Rules, context: Context, *, trials: int) -> Tuning:
    """Measure the spec as it is, then so many others. The spec's seed fixes the search."""
    space = search_space(spec)
    context = replace(context, earlier={})
    search = _Search(spec, _rungs(spec, rows, rules, context.split))
    study = _study(spec.parsed.seed, trials)

    # The sampler is told of the current values that lie in its space; the others stay unset.
    current = spec.parsed.model_dump(mode="json")
    inside = {name: values for name, values in space.items() if values.holds(current[name])}
    study.enqueue_trial({name: current[name] for name in inside})
    runs = []
    for number in context.steps(trials + 1):
        trial = study.ask()
        suggested = _suggest(trial, space if number else inside)
        params = spec.params | suggested if number else spec.params
        progress = context.part(number / (trials + 1), (number + 1) / (trials + 1))
        runs.append(search.run(trial, params, progress))

    metric = search.metric
    finished = [run for run in runs if run.trial.status == "complete"]
    if not finished:
        raise TrainingError(f"Every trial failed. The current parameters: {runs[0].trial.error}")
    start, best = runs[0], min(finished, key=lambda run: loss(metric, run.trial.metrics[metric]))
    before = start.results.tallies.get(metric)
    return Tuning(
        params=best.trial.params,
        metric=metric,
        improved=best is not start,
        gap=Gap.between(best.results.tallies[metric], before) if before else None,
        start=start.trial,
        best=best.trial,
        trials=[run.trial for run in runs[1:]],
        rows=len(search.rungs[1.0].pairs),
        split=context.split,
    )


@dataclass(frozen=True)
class _Run:
    trial: Trial
    results: Results


@dataclass(frozen=True)
class _Search:
    spec: Spec
    rungs: dict[float, Holdout]  # by share of the users, rising to 1

    @property
    def metric(self) -> str:
        return MAIN_METRIC[self.spec.task]

    def run(self, trial: "optuna.Trial", params: dict[str, JsonValue], context: Context) -> _Run:
        from optuna.trial import TrialState

        done, work = 0.0, sum(self.rungs)
        for rung, (share, holdout) in enumerate(self.rungs.items()):
            progress = context.part(done / work, (done + share) / work)
            done += share
            try:
                spec = Spec(algorithm=self.spec.algorithm, params=params)
                copy = holdout.training.train(spec, progress.part(0, 0.8))
                results = holdout.score(copy, progress.part(0.8, 1))
            except FIT_FAILURES as failure:
                # Told as the worst of values, not as a failure, so that the sampler keeps away.
                trial.study.tell(trial, float("inf"))
                error = describe_failure(failure)
                failed = Trial(params=params, status="failed", share=share, error=error)
                return _Run(failed, Results())
            value = loss(self.metric, results.metrics[self.metric])
            if share < 1:
                trial.report(value, _REDUCTION**rung)
                # The first trial has no rival, so the start is never pruned.
                if trial.should_prune():
                    trial.study.tell(trial, state=TrialState.PRUNED)
                    break
        else:
            trial.study.tell(trial, value)
        status: Literal["complete", "pruned"] = "complete" if share == 1 else "pruned"
        ended = Trial(params=params, status=status, share=share, metrics=results.metrics)
        return _Run(ended, results)


def _rungs(spec: Spec, rows: Feedback, rules: Rules, split: Split) -> dict[float, Holdout]:
    whole = Holdout.cut(spec, rows, rules, split)
    if whole is None:
        raise TrainingError("There are too few rows to hold any out for tuning. Add more data")
    rungs, users = {1.0: whole}, len(users_in(rows)[0])
    for rung, fewest_rows in enumerate(_RUNG_ROWS, 1):
        share = 1 / _REDUCTION**rung
        if share * len(whole.training.data) >= fewest_rows:
            with suppress(NoDataError):
                some = of_some_users(rows, round(share * users))
                if holdout := Holdout.cut(spec, some, rules, split):
                    rungs[share] = holdout
    return dict(sorted(rungs.items()))


def _study(seed: int, trials: int) -> "optuna.Study":
    # Imported here because it is slow to load, and most processes never tune.
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    random_trials = min(max(trials // 4, 2), _MOST_RANDOM_TRIALS)
    return optuna.create_study(
        direction="minimize",
        sampler=optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=random_trials, multivariate=False
        ),
        pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=_REDUCTION),
    )


def _suggest(trial: "optuna.Trial", space: Space) -> dict[str, JsonValue]:
    params: dict[str, JsonValue] = {}
    for name, values in space.items():
        if isinstance(values, Choice):
            params[name] = trial.suggest_categorical(name, values.options)
        elif values.whole:
            params[name] = trial.suggest_int(
                name, int(values.low), int(values.high), log=values.log
            )
        else:
            params[name] = trial.suggest_float(name, values.low, values.high, log=values.log)
    return params
