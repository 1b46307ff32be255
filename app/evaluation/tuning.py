"""The search for better parameters: Optuna's TPE sampler, pruned by successive halving.

A trial is first trained and scored on a share of the users. Only the best third of the trials
at each share go on to three times as many, and so to all.

Trials are asked for in waves, which a cluster runs side by side. The waves are the same on one
machine, and the pruner hears of their trials in order, so the search is too.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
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
_WAVE = 4

_Params = dict[str, JsonValue]
_Asked = tuple["optuna.Trial", _Params]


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
    rungs = _rungs(spec, rows, rules, context.split)
    search = _Search(spec, {share: context.crew.share(one) for share, one in rungs.items()})
    random_trials = min(max(trials // 4, 2), _MOST_RANDOM_TRIALS)
    study = _study(spec.parsed.seed, random_trials)

    # The sampler is told of the current values that lie in its space; the others stay unset.
    current = spec.parsed.model_dump(mode="json")
    inside = {name: values for name, values in space.items() if values.holds(current[name])}
    study.enqueue_trial({name: current[name] for name in inside})

    def ask(number: int) -> _Asked:
        trial = study.ask()
        suggested = _suggest(trial, space if number else inside)
        return trial, spec.params | suggested if number else spec.params

    # The random trials learn nothing from each other, so they form one wave.
    runs, count = [], trials + 1
    for first, end in pairwise([0, *range(random_trials, count, _WAVE), count]):
        wave = [ask(number) for number in range(first, end)]
        runs += search.run(wave, context.part(first / count, end / count))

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
        rows=len(rungs[1.0].pairs),
        split=context.split,
    )


@dataclass(frozen=True)
class _Run:
    trial: Trial
    results: Results


@dataclass(frozen=True)
class _Search:
    spec: Spec
    rungs: dict[float, object]  # the shared holdouts, by share of the users, rising to 1

    @property
    def metric(self) -> str:
        return MAIN_METRIC[self.spec.task]

    def run(self, wave: list[_Asked], context: Context) -> list[_Run]:
        """Take a wave up the rungs, on each of which some of its trials may end."""
        ended: dict[int, _Run] = {}
        done, work = 0.0, sum(self.rungs)
        for rung, (share, holdout) in enumerate(self.rungs.items()):
            climbing = [(trial, params) for trial, params in wave if trial.number not in ended]
            tasks = [(holdout, self.spec.algorithm, params) for _, params in climbing]
            outcomes = context.part(done / work, (done + share) / work).run_tasks(_measure, tasks)
            done += share
            for (trial, params), outcome in zip(climbing, outcomes, strict=True):
                if run := self._judge(trial, params, outcome, rung, share):
                    ended[trial.number] = run
        return [ended[trial.number] for trial, _ in wave]

    def _judge(
        self,
        trial: "optuna.Trial",
        params: _Params,
        outcome: Results | str,
        rung: int,
        share: float,
    ) -> _Run | None:
        """Tell the study of an outcome. None if the trial goes on to the next rung."""
        from optuna.trial import TrialState

        ended = partial(Trial, params=params, share=share)
        if isinstance(outcome, str):
            # Told as the worst of values, not as a failure, so that the sampler keeps away.
            trial.study.tell(trial, float("inf"))
            return _Run(ended(status="failed", error=outcome), Results())
        value = loss(self.metric, outcome.metrics[self.metric])
        if share == 1:
            trial.study.tell(trial, value)
            return _Run(ended(status="complete", metrics=outcome.metrics), outcome)
        trial.report(value, _REDUCTION**rung)
        # The first trial has no rival, so the start is never pruned.
        if not trial.should_prune():
            return None
        trial.study.tell(trial, state=TrialState.PRUNED)
        return _Run(ended(status="pruned", metrics=outcome.metrics), outcome)


def _measure(holdout: Holdout, algorithm: str, params: _Params, context: Context) -> Results | str:
    """A failure is returned as its description."""
    try:
        spec = Spec(algorithm=algorithm, params=params)
        copy = holdout.training.train(spec, context.part(0, 0.8))
        return holdout.score(copy, context.part(0.8, 1))
    except FIT_FAILURES as failure:
        return describe_failure(failure)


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


def _study(seed: int, random_trials: int) -> "optuna.Study":
    # Imported here because it is slow to load, and most processes never tune.
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(
        direction="minimize",
        # The liar counts the trials that are under way as bad, which spreads a wave out.
        sampler=optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=random_trials, multivariate=False, constant_liar=True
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
