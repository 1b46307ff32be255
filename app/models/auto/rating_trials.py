"""Short chains of `bayesian` on held-out rows, to learn which of its forms suit the data."""

from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import BaseModel, Field

from app.data.interactions import Interactions
from app.kernels.shared.arrays import Doubles
from app.models.auto.choices import lack_of_memory
from app.models.bayesian.algorithm import BayesianParams, bayesian_memory, sample
from app.models.bayesian.posterior import Posterior, merge_posteriors
from app.models.context import Context
from app.models.holdout import InnerSplit
from app.models.means import rms
from app.models.registry import Spec

MOST_TRIALS = 5
_WIDTHS = (16, 32, 48, 64, 96, 128)
# Short chains are noisy, so a part is only left out when that helps by this many standard errors.
_CLEARLY = 2
_MOST_ROWS = 2_500_000


def some_users(data: Interactions) -> Interactions:
    """The rows of every k-th user, when there are more than a trial needs."""
    step = -(-len(data) // _MOST_ROWS)
    if step == 1:
        return data
    some = data.select(data.users % step == data.users[0] % step)
    return replace(some, n_users=-(-data.n_users // step), users=some.users // np.uint32(step))


class Form(BaseModel):
    """The parameters of `bayesian` that are worth choosing."""

    factors: int = Field(ge=1, le=256)
    who_rated_what: bool = True
    time_effects: bool = True

    def params(self, **others: int) -> BayesianParams:
        return BayesianParams.model_validate({**dict(self), **others})

    def lack_of_memory(self, data: Interactions, free: float) -> str | None:
        return lack_of_memory(Spec(algorithm="bayesian", params=dict(self)), data, free)

    def resized(self, steps: int) -> "Form":
        """So many steps wider or narrower, as far as that goes."""
        place = min(max(_WIDTHS.index(self.factors) + steps, 0), len(_WIDTHS) - 1)
        return self.model_copy(update={"factors": _WIDTHS[place]})

    def and_narrower(self) -> list["Form"]:
        return [self.resized(-steps) for steps in range(_WIDTHS.index(self.factors) + 1)]

    def without(self, part: str) -> "Form":
        return self.model_copy(update={part: False})


class Verdict(BaseModel):
    params: Form
    rmse: float | None = None  # of its short chain alone
    reason: str
    needed_bytes: float | None = None  # if it was dropped for lack of them


def too_large(form: Form, data: Interactions, free: float) -> Verdict | None:
    if reason := form.lack_of_memory(data, free):
        needed = bayesian_memory(data, form.params())
        return Verdict(params=form, reason=reason, needed_bytes=needed)
    return None


@dataclass(frozen=True)
class Trial:
    form: Form
    posterior: Posterior
    errors: Doubles

    def advantage(self, other: "Trial") -> float:
        """By how many standard errors its squared errors are the smaller."""
        gains = np.square(other.errors) - np.square(self.errors)
        return float(gains.mean() * len(gains) ** 0.5 / (gains.std() or np.inf))

    def verdict(self, reason: str) -> Verdict:
        return Verdict(params=self.form, rmse=rms(self.errors), reason=reason)


@dataclass
class Contest:
    """`finalists` are the trials that the held-out rows cannot tell from the best."""

    data: Interactions  # all the rows, with which a finalist must fit in memory
    holdout: InnerSplit
    sweeps: int
    seed: int
    context: Context
    finalists: list[Trial] = field(default_factory=list)
    dropped: list[Verdict] = field(default_factory=list)
    _trials: int = 0

    def run(self, start: Form) -> None:
        """Try to leave out each part, then the widths on either side of the start."""
        best = self._try(start)
        for part in "time_effects", "who_rated_what":
            if getattr(start, part):
                simpler = self._try(best.form.without(part))
                if simpler.advantage(best) > _CLEARLY:
                    self.dropped.append(best.verdict(f"It did clearly better without {part}"))
                    best = simpler
                else:
                    self.dropped.append(simpler.verdict(f"Leaving out {part} did not clearly help"))

        trials = [best]
        for form in best.form.resized(-1), best.form.resized(1):
            if verdict := too_large(form, self.data, self.context.memory):
                self.dropped.append(verdict)
            elif form != best.form:
                trials.append(self._try(form))
        best = min(trials, key=lambda trial: float(trial.errors @ trial.errors))
        for trial in trials:
            if best.advantage(trial) > _CLEARLY:
                self.dropped.append(
                    trial.verdict(f"{best.form.factors} factors did clearly better")
                )
            else:
                self.finalists.append(trial)

    def _try(self, form: Form) -> Trial:
        share = self.context.part(self._trials / MOST_TRIALS, (self._trials + 1) / MOST_TRIALS)
        self._trials += 1
        train, test = self.holdout.train, self.holdout.test
        params = form.params(sweeps=self.sweeps, seed=self.seed)
        posterior = sample(train, params, share)
        model = merge_posteriors([posterior], [1], params.served_rank(train), train)
        return Trial(form, posterior, self.holdout.predictions([model])[:, 0] - test.values)
