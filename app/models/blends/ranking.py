"""A weighted sum of ranking models, each scaled per user, with weights chosen on held-out rows.

score_i = Σ_k w_k · s_ki / σ_k, with w by forward selection (Caruana et al., 2004). The members are
fitted without those rows to find the weights, then again on all rows.
"""

from pydantic import Field, JsonValue

from app.data.interactions import Interactions
from app.models.blends.members import (
    Blend,
    RankingMembers,
    describe,
    fit_members,
    members_memory,
    seeded,
)
from app.models.blends.pauses import Clock, by_pause
from app.models.blends.rehearsal import rehearse
from app.models.blends.scaled import ScaledSum
from app.models.blends.selection import select_weights
from app.models.blends.shortlists import shortlist_bytes
from app.models.context import Context
from app.models.holdout import HOLDOUT_BYTES_PER_ROW
from app.models.params import RankingParams
from app.models.registry import Spec


class RankingBlendParams(RankingParams):
    members: RankingMembers = Field(
        [Spec(algorithm=name) for name in ("implicit_als", "ease", "next_item")]
    )
    judged_users: int = Field(
        5000, ge=1, le=100_000, description="On how many users' held-out rows to try the weights."
    )


def fit_ranking_blend(
    data: Interactions, params: RankingBlendParams, context: Context
) -> ScaledSum:
    members = seeded(params.members, params.seed)
    holdout, exam = rehearse(data, params.judged_users, context)
    selection = select_weights(
        holdout.fit(members, context.part(0, 0.4)), holdout.train, exam, context.part(0.4, 0.6)
    )
    del holdout, exam
    models = fit_members(data, members, context.part(0.6, 1))
    weights = [by_pause(column) for column in selection.weights.T.tolist()]
    findings: dict[str, JsonValue] = {
        "members": describe(members, models, weights=weights, ndcg=selection.member_ndcg),
        "judged_users": by_pause(selection.users),
        "ndcg": selection.ndcg,
    }
    return ScaledSum(models, selection.weights, Clock.of(data), findings)


def judging_memory(data: Interactions, members: int, judged_users: int) -> float:
    users = min(judged_users, data.n_users)
    return HOLDOUT_BYTES_PER_ROW * len(data) + shortlist_bytes(members, users, data.n_items)


RANKING_BLEND = Blend(
    description="A weighted sum of ranking models, with the weights chosen on held-out rows.",
    params=RankingBlendParams,
    fit=fit_ranking_blend,
    memory=lambda data, params: (
        members_memory(data, params.members)
        + judging_memory(data, len(params.members), params.judged_users)
    ),
)
