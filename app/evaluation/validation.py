"""Measuring a version before it is fitted to all the rows, by a copy trained on most of them."""

from dataclasses import dataclass

from pydantic import Field, JsonValue

from app.data.feedback import Feedback
from app.data.splits import Split
from app.evaluation.gate import FEWEST_USERS, judge
from app.evaluation.holdout import Holdout
from app.evaluation.metrics import Report
from app.evaluation.probe import Candidate, Probe
from app.evaluation.sampling import users_in
from app.models.context import Context
from app.models.recommender import Rules
from app.models.registry import Spec


class ValidationReport(Report):
    metrics: dict[str, float]
    baseline: dict[str, float] = Field(
        description="The same metrics for `baseline`, or for `popular` beside a ranking model."
    )
    rows: int = Field(description="The held-out ratings, or liked pairs, that were scored.")
    users: int
    split: Split

    def flat(self) -> dict[str, JsonValue]:
        """As JSON, with each metric at the top level too."""
        return self.metrics | self.model_dump(mode="json")


@dataclass(frozen=True)
class Validation:
    report: ValidationReport
    details: dict[str, JsonValue]  # the copy's choices, for the final fit to reuse
    probe: Probe  # to be saved with the version
    held_back: str | None  # why the version should not go live by itself


def validate(
    spec: Spec, rows: Feedback, rules: Rules, context: Context, live: Probe | None = None
) -> Validation | None:
    """None if there are too few rows to hold any out. `live` is the serving version's probe."""
    if live and not (live.suits(spec, rules) and len(users_in(live.rows)[0]) >= FEWEST_USERS):
        live = None
    holdout = Holdout.cut(spec, rows, rules, context.split, live.rows if live else None)
    if holdout is None:
        return None
    copy = holdout.training.train(spec, context.part(0, 0.8))
    candidate = Candidate(copy, holdout, context.part(0.8, 0.82))
    report = ValidationReport(
        metrics=holdout.score(copy, context.part(0.82, 0.88)).metrics,
        baseline=holdout.score(candidate.fallback, context.part(0.88, 0.9)).metrics,
        rows=len(holdout.pairs),
        users=len(users_in(holdout.pairs)[0]),
        split=context.split,
    )
    probe = Probe.take(candidate, context.part(0.9, 0.95))
    held_back = judge(candidate, live, context.part(0.95, 1)) if live else None
    return Validation(report, copy.model.details(), probe, held_back)
