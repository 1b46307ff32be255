"""A ranking blend that chooses its own members, their parameters and their weights.

It holds rows out the way it will itself be judged, improves each candidate on them, and selects
weights for those it found. The members that got a weight are then fitted to all the rows.
"""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, JsonValue

from app.data.interactions import Interactions
from app.data.storable import stored_bytes
from app.models.auto.choices import Choices, Effort, lack_of_memory
from app.models.auto.ranking_candidates import ranking_candidates
from app.models.auto.ranking_search import Workshop, climb
from app.models.blends.pauses import PAUSES, Clock, by_pause, hold_out_returns
from app.models.blends.ranking import judging_memory
from app.models.blends.scaled import ScaledSum
from app.models.blends.selection import select_weights
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.judging import Exam
from app.models.params import RankingParams
from app.models.registry import Spec

# The work at an effort of 1. A trial is one fit of one member, judged on the held-out users.
_TRIALS_PER_MEMBER = 16
_ROWS_FITTED_PER_MEMBER = 40_000_000
_JUDGED_USERS = 6000
_SCORES_PER_TRIAL = 600_000_000
# With fewer held-out rows, a trial's result is mostly luck.
_ROWS_TO_SEARCH = 1000
_MOST_MEMBERS = 5


class AutoRankingParams(RankingParams):
    effort: Effort = 1


class Considered(BaseModel):
    role: str
    algorithm: str
    params: dict[str, JsonValue]
    trials: int = 0
    ndcg: float | None = None  # alone, on the held-out rows

    @property
    def spec(self) -> Spec:
        return Spec(algorithm=self.algorithm, params=self.params)


class Member(Considered):
    weights: dict[str, Annotated[float, Field(ge=0, le=1)]]  # by pause


class Dropped(Considered):
    reason: str


class RankingChoices(Choices):
    members: list[Member] = Field(min_length=1)
    dropped: list[Dropped]
    judged_users: dict[str, int]  # by pause
    ndcg: float | None


def _judged_users(data: Interactions, effort: float) -> int:
    return max(int(max(effort, 0.1) * min(_JUDGED_USERS, _SCORES_PER_TRIAL / data.n_items)), 1)


def _own_memory(data: Interactions, params: AutoRankingParams) -> float:
    """All but the members, which are dropped if they do not fit. The popular items always do."""
    popular = Spec(algorithm="popular")
    judging = judging_memory(data, _MOST_MEMBERS, _judged_users(data, params.effort))
    return judging + popular.definition.memory(data, popular.parsed)


def _choose(data: Interactions, params: AutoRankingParams, context: Context) -> RankingChoices:
    holdout = hold_out_returns(data, context)
    judged = _judged_users(data, params.effort)
    exam = Exam.held_out(holdout.train, holdout.test, judged, params.seed)
    trials = int(params.effort * min(_TRIALS_PER_MEMBER, _ROWS_FITTED_PER_MEMBER / len(data)))
    if len(holdout.test) < _ROWS_TO_SEARCH:
        trials = 0

    workshop, candidates = (
        Workshop(holdout.train),
        ranking_candidates(data, params.effort, params.seed),
    )
    room = context.memory - _own_memory(data, params)
    tried: list[Considered] = []
    dropped: list[Dropped] = []
    for place, candidate in enumerate(candidates):
        free = room - stored_bytes(tuple(model for _, model in workshop.kept))
        reason = lack_of_memory(candidate.start, data, free)
        if reason and candidate.start.algorithm != "popular":
            dropped.append(Dropped(role=candidate.role, **dict(candidate.start), reason=reason))
            continue
        share = context.part(0.8 * place / len(candidates), 0.8 * (place + 1) / len(candidates))
        used = climb(candidate, workshop, exam, trials, share)
        best = workshop.kept[-1][0]
        tried.append(
            Considered(
                role=candidate.role, algorithm=best.algorithm, params=best.params, trials=used
            )
        )

    models = [model for _, model in workshop.kept]
    selection = select_weights(models, holdout.train, exam, context.part(0.8, 1))
    members = []
    for found, ndcg, weights in zip(tried, selection.member_ndcg, selection.weights.T, strict=True):
        facts = {**dict(found), "ndcg": ndcg}
        if weights.any():
            members.append(Member(**facts, weights=by_pause(weights.tolist())))
        else:
            dropped.append(Dropped(**facts, reason="It added nothing on the held-out rows"))
    return RankingChoices(
        chosen_on_rows=len(data),
        chosen_with_times=data.has_times,
        members=members,
        dropped=dropped,
        judged_users=by_pause(selection.users),
        ndcg=selection.ndcg,
    )


def fit_auto_ranking(data: Interactions, params: AutoRankingParams, context: Context) -> ScaledSum:
    choices = RankingChoices.recall(context.earlier, data)
    reused = choices is not None
    if choices is None:
        choices = _choose(data, params, context.part(0, 0.85))
        context = context.part(0.85, 1)
    workshop, count = Workshop(data), len(choices.members)
    for place, member in enumerate(choices.members):
        spec = member.spec
        workshop.keep(spec, workshop.fit(spec, context.part(place / count, (place + 1) / count)))
    weights = [[member.weights[pause] for member in choices.members] for pause in PAUSES]
    findings = {**choices.model_dump(mode="json"), "reused_earlier_choices": reused}
    models = tuple(model for _, model in workshop.kept)
    return ScaledSum(models, np.array(weights), Clock.of(data), findings)


AUTO_RANKING = Algorithm(
    description="Chooses and blends ranking models by itself, on rows that it holds out.",
    params=AutoRankingParams,
    fit=fit_auto_ranking,
    memory=_own_memory,
)
