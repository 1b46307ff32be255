"""Several chains of `bayesian` in forms and shares chosen on held-out rows, served as one.

r̂ = Σ_k w_k r̂_k, with shares w that add up to 1. Members are all of one family so that this is again
a single product of factors, which costs no more to serve than one member and keeps its `std` and
its exact fold-in.
"""

from dataclasses import replace

import numpy as np
from pydantic import Field

from app.data.interactions import Interactions
from app.errors import TrainingError
from app.kernels.shared.arrays import Doubles
from app.models.auto.choices import Choices, Effort, any_now_fits
from app.models.auto.rating_budget import affordable_sweeps
from app.models.auto.rating_trials import (
    MOST_TRIALS,
    Contest,
    Form,
    Trial,
    Verdict,
    some_users,
    too_large,
)
from app.models.bayesian.algorithm import (
    BayesianParams,
    bayesian_memory,
    describe_drifts,
    sample,
)
from app.models.bayesian.model import Bayesian
from app.models.bayesian.posterior import Posterior, merge_posteriors
from app.models.blends.linear import fit_weighting
from app.models.context import Context
from app.models.contract import COVERAGE, HALF_WIDTH, Algorithm
from app.models.holdout import HOLDOUT_BYTES_PER_ROW, hold_out
from app.models.means import rms
from app.models.params import Params

# Past this length, a fresh chain adds more to the average than a longer one.
_LONGEST_CHAIN = 400
_TRIAL_WORK = 0.7  # for all trials, against that of the final chains
# With fewer rows, a trial's result is mostly luck.
_ROWS_TO_CHOOSE, _ROWS_TO_JUDGE = 10_000, 500
_WEIGHT_PENALTY, _LEAST_WEIGHT = 10, 0.15
_SLACK, _LEAST_STRETCH = 0.0125, 0.1
_LEANEST = Form(factors=16, time_effects=False)


class AutoRatingParams(Params):
    effort: Effort = 1


class Member(Verdict):
    weight: float = Field(gt=0, le=1)


class RatingChoices(Choices):
    members: list[Member] = Field(min_length=1)
    dropped: list[Verdict]
    held_out_rows: int = 0
    rmse: float | None = None  # of the members' short chains together
    stretch: float = Field(1, gt=0)  # what made the intervals hold nine held-out ratings in ten


def _rank(forms: list[Form], data: Interactions) -> int:
    return max(form.params().served_rank(data) for form in forms)


def _starting_form(data: Interactions, free: float) -> tuple[Form, list[Verdict]]:
    """The form that `bayesian` would take, or the nearest that fits; and those that did not."""
    usual = Form(factors=BayesianParams().width(data), time_effects=data.has_times)
    forms = usual.and_narrower()
    if usual.time_effects:
        forms += usual.without("time_effects").and_narrower()
    dropped: list[Verdict] = []
    for form in forms[:-1]:
        if (verdict := too_large(form, data, free)) is None:
            return form, dropped
        dropped.append(verdict)
    return _LEANEST, dropped


def _weigh(trials: list[Trial], test: Interactions) -> list[float]:
    """Shares that add up to 1. One too small to pay for a chain of its own is 0."""
    predictions = np.column_stack([trial.errors + test.values for trial in trials])
    weights = fit_weighting(predictions, test.values, _WEIGHT_PENALTY, nonnegative=True).weights
    weights = np.where(weights >= _LEAST_WEIGHT * weights.sum(), weights, 0)
    return (weights / weights.sum()).tolist() if weights.any() else [1 / len(trials)] * len(trials)


def _stretch(misses: Doubles) -> float:
    """The least change of scale that brings the intervals near their promise.

    `misses` are the held-out errors, in predicted standard deviations.
    """
    least, most = np.quantile(misses, [COVERAGE - _SLACK, COVERAGE + _SLACK]) / HALF_WIDTH
    return float(max(np.clip(1, least, most), _LEAST_STRETCH))


def _choose(data: Interactions, params: AutoRatingParams, context: Context) -> RatingChoices:
    start, dropped = _starting_form(data, context.memory)
    untried = RatingChoices(
        chosen_on_rows=len(data),
        chosen_with_times=data.has_times,
        members=[
            Member(params=start, weight=1, reason="Too few rows or too little effort to compare")
        ],
        dropped=dropped,
    )
    if len(data) < _ROWS_TO_CHOOSE or params.effort == 0:
        return untried
    holdout = hold_out(some_users(data), context)
    test = holdout.test
    if len(test) < _ROWS_TO_JUDGE:
        return untried

    sweeps = affordable_sweeps(start, holdout.train, params.effort * _TRIAL_WORK / MOST_TRIALS)
    contest = Contest(data, holdout, sweeps, params.seed, context, dropped=dropped)
    contest.run(start)
    weights = _weigh(contest.finalists, test)
    members = []
    for trial, weight in zip(contest.finalists, weights, strict=True):
        if weight:
            verdict = trial.verdict("It was among the best on the held-out rows")
            members.append(Member(**dict(verdict), weight=weight))
        else:
            dropped.append(trial.verdict("It added little to the others"))

    posteriors = [trial.posterior for trial in contest.finalists]
    rank = _rank([member.params for member in members], data)
    model = merge_posteriors(posteriors, weights, rank, holdout.train)
    errors = holdout.predictions([model])[:, 0] - test.values
    misses = np.abs(errors) / model.pair_std(test.users, test.items, test.times)
    findings = {
        "members": members,
        "dropped": dropped,
        "held_out_rows": len(test),
        "rmse": rms(errors),
        "stretch": _stretch(misses),
    }
    return untried.model_copy(update=findings)


def _recall(data: Interactions, context: Context) -> RatingChoices | None:
    """Earlier choices, unless what fits in memory has changed."""
    choices, free = RatingChoices.recall(context.earlier, data), context.memory
    if choices is None or any(one.params.lack_of_memory(data, free) for one in choices.members):
        return None
    return None if any_now_fits((one.needed_bytes for one in choices.dropped), free) else choices


def _chains(
    choices: RatingChoices, data: Interactions, params: AutoRatingParams
) -> list[tuple[BayesianParams, float]]:
    """Each chain to run and its share of the model. A member's work is in line with its weight."""
    rng, total = np.random.default_rng(params.seed), sum(one.weight for one in choices.members)
    rank = _rank([member.params for member in choices.members], data)
    chains = []
    for member in choices.members:
        sweeps = affordable_sweeps(member.params, data, params.effort * member.weight / total)
        count = -(-sweeps // _LONGEST_CHAIN)
        for seed in rng.integers(2**32, size=count).tolist():
            own = member.params.params(sweeps=sweeps // count, rank=rank, seed=seed)
            chains.append((own, member.weight / total / count))
    return chains


def _run_chain(data: Interactions, params: BayesianParams, context: Context) -> Posterior:
    """Its form was chosen to fit the job's own machine, and this may be a smaller one."""
    if reason := Form.model_validate(dict(params)).lack_of_memory(data, context.memory):
        raise TrainingError(f"A chain does not fit on the machine that was to run it. {reason}")
    return sample(data, params, context)


def fit_auto_rating(data: Interactions, params: AutoRatingParams, context: Context) -> Bayesian:
    context = replace(context, memory=context.memory - _own_memory(data))
    choices = _recall(data, context)
    reused = choices is not None
    if choices is None:
        choices = _choose(data, params, context.part(0, 0.45))
        context = context.part(0.45, 1)

    chains = _chains(choices, data, params)
    shares = [share for _, share in chains]
    shared = context.crew.share(data)
    posteriors = context.run_tasks(_run_chain, [(shared, own) for own, _ in chains])
    rank = chains[0][0].served_rank(data)
    model = merge_posteriors(posteriors, shares, rank, data)
    findings = {
        **choices.model_dump(mode="json"),
        "reused_earlier_choices": reused,
        "chains": [{"factors": own.factors, "sweeps": own.sweeps} for own, _ in chains],
        "rank": rank,
        **describe_drifts(model, data),
    }
    return replace(model, findings=findings, stretch=choices.stretch)


def _own_memory(data: Interactions) -> float:
    """The held-out split, and the finished chains that wait to be merged."""
    waiting = MOST_TRIALS * 4 * _rank([Form(factors=BayesianParams().width(data))], data)
    return HOLDOUT_BYTES_PER_ROW * len(data) + waiting * (data.n_users + 2 * data.n_items)


AUTO_RATING = Algorithm(
    description="The most accurate ratings, with no tuning: it chooses and averages Bayesian "
    "factorisations by itself, on rows that it holds out.",
    params=AutoRatingParams,
    fit=fit_auto_rating,
    # The least that it can make do with: larger members are dropped if they do not fit.
    memory=lambda data, _: _own_memory(data) + bayesian_memory(data, _LEANEST.params()),
)
