import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from app.data.splits import Split
from app.data.storable import stored_bytes
from app.models.blends.members import (
    MOST_DEPTH,
    MOST_MEMBERS,
    RankingMembers,
    describe,
    fit_members,
    member_context,
    seeded,
)
from app.models.context import Context
from app.models.holdout import hold_out
from app.models.registry import Spec
from tests.support.generated import matrix, tastes

BASELINE = {"algorithm": "baseline"}


def blend(*members):
    return {"algorithm": "linear_blend", "params": {"members": list(members)}}


def nested(depth):
    spec = BASELINE
    for _ in range(depth):
        spec = blend(spec)
    return spec


def test_the_largest_blends_are_accepted():
    assert len(Spec(**blend(*[BASELINE] * MOST_MEMBERS)).parsed.members) == MOST_MEMBERS
    assert Spec(**nested(MOST_DEPTH)).parsed.members == [Spec(**nested(MOST_DEPTH - 1))]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (blend(), "at least 1"),
        (blend(*[BASELINE] * (MOST_MEMBERS + 1)), f"at most {MOST_MEMBERS} members"),
        (blend(*[blend(*[BASELINE] * 6)] * 6), f"at most {MOST_MEMBERS} members"),
        (nested(MOST_DEPTH + 1), f"at most {MOST_DEPTH} deep"),
        (blend({"algorithm": "popular"}), "popular is a ranking algorithm"),
        (blend(BASELINE, {"algorithm": "nope"}), r"members\[1\].algorithm: Unknown algorithm"),
        (blend({**BASELINE, "params": {"epochs": 0}}), r"members\[0\].params: epochs"),
        (blend("baseline"), r"members\[0\]"),
        (blend({**BASELINE, "params": []}), r"members\[0\].params"),
    ],
)
def test_wrong_members_are_refused_with_the_cause(spec, cause):
    with pytest.raises(ValidationError, match=cause):
        Spec(**spec)


def test_event_weights_belong_to_the_blend():
    member = {"algorithm": "popular", "params": {"event_weights": {"view": 2}}}
    with pytest.raises(ValidationError, match="give event_weights to the blend"):
        TypeAdapter(RankingMembers).validate_python([member])


def test_members_get_distinct_seeds_unless_they_have_their_own():
    members = [Spec(**BASELINE), Spec(**BASELINE), Spec(**BASELINE, params={"seed": 9})]
    first, again, other = ([m.parsed.seed for m in seeded(members, seed)] for seed in (1, 1, 2))
    assert first == again
    assert first[2] == other[2] == 9
    assert len({*first, *other}) == 5


def test_a_member_gets_its_share_of_progress_memory_and_earlier_choices():
    members, progress = [Spec(algorithm="item_mean"), Spec(**BASELINE)], []
    models = fit_members(matrix(tastes()), members, Context())
    earlier = {"members": describe(members, models)}
    context = Context(report=progress.append, memory=1e6, earlier=earlier)
    second = member_context(context, members, models[:1])
    second.report(0.5)
    assert progress == [0.75]
    assert second.memory == 1e6 - stored_bytes(models[0])
    assert second.earlier == models[1].details() != {}
    assert member_context(context, members[::-1], models[:1]).earlier == {}


def test_rows_are_held_out_as_the_blend_will_be_judged():
    data = matrix(tastes())
    for method, latest_only in ("last", True), ("random", False):
        holdout = hold_out(data, Context(split=Split(method=method)))
        arrivals = np.append(holdout.train.arrivals, holdout.test.arrivals)
        assert sorted(arrivals) == sorted(data.arrivals)
        trained_until = np.maximum.reduceat(holdout.train.times, holdout.train.by_user.starts[:-1])
        assert (holdout.test.times >= trained_until[holdout.test.users]).all() == latest_only


def test_no_held_out_row_belongs_to_a_stranger():
    data = matrix(tastes(n_users=400, n_items=800, per_user=2))
    holdout = hold_out(data, Context(split=Split(method="random")))
    assert len(holdout.test)
    assert holdout.train.user_counts.all()
    assert holdout.train.item_counts.all()
