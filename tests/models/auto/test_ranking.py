import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from app.compute.pool import Pool
from app.data.splits import Split
from app.models.auto.ranking_candidates import Candidate
from app.models.auto.ranking_search import MemberFitter, climb
from app.models.blends.rehearsal import rehearse
from app.models.context import Context
from app.models.registry import Spec, algorithm
from tests.models.ranking_quality import held_out_ndcg
from tests.support.generated import EVENT, matrix, tastes
from tests.support.journeys import assert_explains, journeys
from tests.support.trials import NOW, contents, fit


def divided(data):
    (held_out,) = Split(seed=5).test_masks(data)
    return data.select(~held_out), data.select(held_out)


# Large enough for parameters to be searched.
WALKS, LATER_WALKS = divided(journeys(n_users=700, length=20))
TASTES, LATER_TASTES = divided(matrix(tastes(n_users=400, kind=EVENT)))


@cache
def chosen(data):
    return fit("auto_ranking", data)


def say_of(model, name):
    members = model.details()["members"]
    return sum(one["weights"]["unknown"] for one in members if one["algorithm"] == name)


def trials_of(model):
    return [one["trials"] for one in model.details()["members"] + model.details()["dropped"]]


@pytest.mark.parametrize(("train", "test"), [(WALKS, LATER_WALKS), (TASTES, LATER_TASTES)])
def test_it_is_as_good_as_the_algorithm_that_suits_the_data(train, test):
    singles = [fit(name, train) for name in ("popular", "implicit_als", "ease", "next_item")]
    own, *others = (held_out_ndcg(one, train, test, Context()) for one in (chosen(train), *singles))
    assert own > 0.97 * max(others)


def test_order_counts_only_where_it_tells():
    assert say_of(chosen(WALKS), "next_item") > 0.5 > say_of(chosen(TASTES), "next_item")


def test_without_times_no_member_relies_on_order():
    details = fit("auto_ranking", replace(TASTES, times=np.full(len(TASTES), np.nan))).details()
    considered = details["members"] + details["dropped"]
    assert {one["algorithm"] for one in considered} == {"ease", "implicit_als", "popular"}
    assert not any("half_life_steps" in one["params"] for one in considered)


def test_an_explanation_adds_up():
    assert_explains(chosen(TASTES), TASTES.history(3), NOW)


def test_effort_bounds_the_trials():
    assert max(trials_of(chosen(WALKS))) > 2
    assert max(trials_of(fit("auto_ranking", WALKS, effort=0.125))) <= 2
    assert max(trials_of(fit("auto_ranking", WALKS, effort=0))) == 0


def test_the_search_gives_one_model_on_any_number_of_threads():
    assert contents(fit("auto_ranking", WALKS, Context(Pool(2)))) == contents(chosen(WALKS))


def test_earlier_choices_give_the_same_model_without_choosing(monkeypatch):
    earlier = json.loads(json.dumps(chosen(WALKS).details()))
    monkeypatch.delattr("app.models.auto.ranking.rehearse")
    again = fit("auto_ranking", WALKS, Context(earlier=earlier))
    assert again.details() == {**earlier, "reused_earlier_choices": True}
    assert contents(again.members) == contents(chosen(WALKS).members)
    np.testing.assert_array_equal(again.weights, chosen(WALKS).weights)


def test_choices_lapse_once_the_data_has_grown_even_by_small_steps():
    details, reused = {}, []
    for users in 200, 260, 340:
        context = Context(earlier=details)
        details = fit("auto_ranking", TASTES.select(TASTES.users < users), context).details()
        reused.append(details["reused_earlier_choices"])
    assert reused == [False, True, False]


@pytest.mark.parametrize(
    "damage", [{"algorithm": "gone"}, {"params": {"gone": 1}}, {"weights": {"unknown": 1}}]
)
def test_unreadable_choices_are_made_afresh(damage):
    earlier = chosen(TASTES).details()
    earlier = {**earlier, "members": [{**earlier["members"][0], **damage}]}
    again = fit("auto_ranking", TASTES, Context(earlier=earlier))
    assert again.details() == chosen(TASTES).details()


def test_members_that_do_not_fit_are_dropped_even_if_chosen_before():
    definition = algorithm("auto_ranking")
    least = definition.memory(TASTES, definition.params())
    model = fit("auto_ranking", TASTES, Context(memory=least, earlier=chosen(TASTES).details()))
    assert [one["algorithm"] for one in model.details()["members"]] == ["popular"]
    assert all("memory" in one["reason"] for one in model.details()["dropped"])


def test_what_lacked_memory_is_reconsidered_once_it_fits():
    definition = algorithm("auto_ranking")
    least = definition.memory(TASTES, definition.params())

    def details(**context):
        return fit("auto_ranking", TASTES, Context(**context)).details()

    lean = details(memory=least)
    assert details(memory=least, earlier=lean)["reused_earlier_choices"]
    assert details(earlier=lean) == chosen(TASTES).details()


def test_a_climb_leaves_a_poor_start_and_stops_at_the_top():
    holdout, exam = rehearse(WALKS, 300, Context())
    start = Spec(algorithm="ease", params={"half_life_steps": 30})
    candidate = Candidate("test", start, {"half_life_steps": [2.001, 2, 8, 30, 1000]})
    fitter = MemberFitter(holdout.train)
    best, used = climb(candidate, fitter, exam, 10, Context())
    assert (best.params, used) == ({"half_life_steps": 2}, 4)
    assert fitter.models[0].half_life_steps == 2


def test_members_that_differ_only_in_fading_share_their_links():
    fitter, lasting = MemberFitter(TASTES), Spec(algorithm="ease")
    fitter.kept.append((lasting, fitter.fit(lasting, Context())))
    faded, other = (
        fitter.fit(Spec(algorithm="ease", params={name: 4}), Context())
        for name in ("half_life_steps", "neighbors")
    )
    assert faded.links is fitter.models[0].links is not other.links
    assert faded.half_life_steps == 4
