"""A ranking blend that chooses its own members, their parameters and their weights.

It holds rows out the way it will itself be judged, improves each candidate on them, and selects
weights for those it found. The members that got a weight are then fitted to all the rows.
"""

import numpy as np

from app.data.interactions import Interactions
from app.data.storable import stored_bytes
from app.models.auto.choices import Effort, any_now_fits, lack_of_memory
from app.models.auto.ranking_candidates import ranking_candidates
from app.models.auto.ranking_choices import Considered, Dropped, Member, RankingChoices
from app.models.auto.ranking_search import MemberFitter, climb
from app.models.blends.pauses import PAUSES, Clock, by_pause
from app.models.blends.ranking import judging_memory
from app.models.blends.rehearsal import rehearse
from app.models.blends.scaled import ScaledSum
from app.models.blends.selection import select_weights
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.params import RankingParams
from app.models.registry import Spec

# The work at an effort of 1. A trial is one fit of one member, judged on the held-out users.
_TRIALS_PER_MEMBER = 16
_ROWS_FITTED_PER_MEMBER = 40_000_000
_JUDGED_USERS = 6000
_SCORES_PER_TRIAL = 600_000_000
# With fewer held-out rows, a trial's result is mostly luck.
_ROWS_TO_SEARCH = 1000
_MOST_MEMBERS = 6
_LAST_RESORT = Spec(algorithm="popular")


class AutoRankingParams(RankingParams):
    effort: Effort = 1


def _judged_users(data: Interactions, effort: float) -> int:
    return max(int(max(effort, 0.1) * min(_JUDGED_USERS, _SCORES_PER_TRIAL / data.n_items)), 1)


def _own_memory(data: Interactions, params: AutoRankingParams) -> float:
    """All but the members, which are dropped if they do not fit. The popular items always do."""
    judging = judging_memory(data, _MOST_MEMBERS, _judged_users(data, params.effort))
    return judging + _LAST_RESORT.definition.memory(data, _LAST_RESORT.parsed)


def _free_memory(fitter: MemberFitter, params: AutoRankingParams, context: Context) -> float:
    return context.memory - _own_memory(fitter.data, params) - stored_bytes(fitter.models)


def _too_large(spec: Spec, data: Interactions, free: float) -> str | None:
    return None if spec.algorithm == _LAST_RESORT.algorithm else lack_of_memory(spec, data, free)


def _choose(data: Interactions, params: AutoRankingParams, context: Context) -> RankingChoices:
    holdout, exam = rehearse(data, _judged_users(data, params.effort), context)
    trials = int(params.effort * min(_TRIALS_PER_MEMBER, _ROWS_FITTED_PER_MEMBER / len(data)))
    if exam.wanted.starts[-1] < _ROWS_TO_SEARCH:
        trials = 0

    fitter = MemberFitter(holdout.train)
    candidates = ranking_candidates(data, params.effort, params.seed)
    tried: list[Considered] = []
    dropped: list[Dropped] = []
    for place, candidate in enumerate(candidates):
        role, start = candidate.role, candidate.start
        if reason := _too_large(start, data, _free_memory(fitter, params, context)):
            needed = start.definition.memory(data, start.parsed) + stored_bytes(fitter.models)
            dropped.append(
                Dropped(**start.model_dump(), role=role, reason=reason, needed_bytes=needed)
            )
            continue
        share = context.part(0.8 * place / len(candidates), 0.8 * (place + 1) / len(candidates))
        best, used = climb(candidate, fitter, exam, trials, share)
        tried.append(Considered(**best.model_dump(), role=role, trials=used))

    selection = select_weights(fitter.models, holdout.train, exam, context.part(0.8, 1))
    members = []
    for found, ndcg, weights in zip(tried, selection.member_ndcg, selection.weights.T, strict=True):
        facts = {**found.model_dump(), "ndcg": ndcg}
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


def _recall(
    data: Interactions, params: AutoRankingParams, context: Context
) -> RankingChoices | None:
    """Earlier choices, unless what fits in memory has changed."""
    choices = RankingChoices.recall(context.earlier, data)
    free = context.memory - _own_memory(data, params)
    if choices is None or any(_too_large(member, data, free) for member in choices.members):
        return None
    return None if any_now_fits((one.needed_bytes for one in choices.dropped), free) else choices


def fit_auto_ranking(data: Interactions, params: AutoRankingParams, context: Context) -> ScaledSum:
    choices = _recall(data, params, context)
    reused = choices is not None
    if choices is None:
        choices = _choose(data, params, context.part(0, 0.85))
        context = context.part(0.85, 1)
    fitter, count = MemberFitter(data), len(choices.members)
    for place, member in enumerate(choices.members):
        share = context.part(place / count, (place + 1) / count)
        fitter.kept.append((member, fitter.fit(member, share)))
    weights = [[member.weights[pause] for member in choices.members] for pause in PAUSES]
    findings = {**choices.model_dump(mode="json"), "reused_earlier_choices": reused}
    return ScaledSum(fitter.models, np.array(weights), Clock.of(data), findings)


AUTO_RANKING = Algorithm(
    description="Chooses and blends ranking models by itself, on rows that it holds out.",
    params=AutoRankingParams,
    fit=fit_auto_ranking,
    memory=_own_memory,
)
