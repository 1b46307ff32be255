from functools import cache

import numpy as np
import pytest

from app.data.event_types import EventType, EventTypes
from app.data.feedback import in_order, overlay, records
from app.data.timestamps import DAY
from app.evaluation.validation import validate
from app.models.context import Context
from app.models.recommender import Rules
from app.models.registry import Spec
from app.snapshots import store
from tests.support.generated import EVENT, RATING, RULES, START

YEAR = 365 * DAY
USERS, ITEMS = range(400), range(150)
RATER, RANKER = Spec(algorithm="bias_svd"), Spec(algorithm="implicit_als")
MODELS = {
    "rater": (RATER, RATING),
    "ranker": (RANKER, RATING),
    "events": (RANKER, EVENT),
    "trending": (Spec(algorithm="popular", params={"half_life_days": 30.0}), EVENT),
}


def activity(users=USERS, items=ITEMS, per_user=30, year=0, mood=0, seed=0):
    """One population's ratings. Some items are popular; another `mood` gives other tastes."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    traits, quality, fame = world.normal(size=(3, 3_000)), *world.normal(size=(2, 3_000))
    likings = np.random.default_rng(100 + mood).normal(size=(3_000, 3))
    affinity = likings[users] @ traits[:, items] / 3**0.5
    appeal = 1.5 * affinity + fame[items] + rng.gumbel(size=affinity.shape)
    picks = np.argsort(-appeal, axis=1)[:, :per_user]
    item = np.array(items)[picks].ravel()
    liking = np.take_along_axis(affinity, picks, axis=1).ravel()
    value = 3 + 0.6 * (quality[item] + liking) + rng.normal(0, 0.5, len(item))
    return records(
        user=np.repeat(users, per_user),
        item=item,
        type=RATING,
        value=np.clip(value.round(), 1, 5),
        time=START + YEAR * (year + rng.random(len(item))),
        arrival=0,
    )


def stored(batches, kind=RATING):
    rows = np.concatenate(batches)
    rows["arrival"], rows["type"] = np.arange(len(rows)), kind
    if kind == EVENT:
        rows["value"] = 1
    return overlay(rows[:0], in_order(rows))


def altered(rows, **columns):
    return records(**{name: rows[name] for name in rows.dtype.names} | columns)


def swapped(rows, offset=0):
    """With an offset, no user has the id of an item."""
    return altered(rows, user=rows["item"] + offset, item=rows["user"] + offset)


def shuffled(rows):
    return altered(rows, value=np.random.default_rng(0).permutation(rows["value"]))


def untimed(rows):
    return altered(rows, time=np.nan)


OLD = activity()


@cache
def live_probe(model):
    spec, kind = MODELS[model]
    return validate(spec, stored([OLD], kind), RULES, Context()).probe


def verdict(model, *imports):
    spec, kind = MODELS[model]
    rows = stored([OLD, *imports], kind)
    return validate(spec, rows, RULES, Context(), live_probe(model)).held_back


def between(spec, before, after, new_spec=None, new_rules=RULES):
    live = validate(spec, before, RULES, Context()).probe
    return validate(new_spec or spec, after, new_rules, Context(), live).held_back


SWAPS = {
    "the same file": swapped(OLD),
    "without times": untimed(swapped(OLD)),
    "ids that do not overlap": swapped(OLD[::2], offset=1_000),
    "the next year's file": swapped(activity(per_user=60, year=1, seed=1)),
}
SHUFFLES = {
    "the same file": shuffled(OLD),
    "dated now": altered(shuffled(OLD), time=START + 2 * YEAR),
    "new users": shuffled(activity(range(400, 1_000), year=1)),
    "the next year's file": shuffled(activity(year=1, seed=1)),
    "three times the rows, later": shuffled(activity(range(400, 1_700), year=1)),
    "ten times the rows": shuffled(activity(range(400, 3_000), per_user=50)),
}
GROWTH = {
    "ten times the rows": activity(range(400, 3_000), per_user=50),
    "nothing": OLD[:0],
    "the same file again": OLD,
    "more users": activity(range(400, 1_200)),
    "a few users on the whole catalogue": activity(range(60), year=1, mood=1, per_user=60),
    "many more items": activity(items=range(150, 1_000), per_user=20, year=1),
    "more items": activity(items=range(150, 450)),
    "more of the past": activity(year=-1, seed=1),
    "more rows without times": untimed(activity(seed=1)),
    "a moving catalogue": activity(range(200, 700), range(100, 300), year=1, seed=1),
    "users moving on": activity(year=1, mood=1, seed=1),
    "a second market": activity(range(400, 800), range(150, 300)),
    "a rush on one new item": activity(range(400, 3_000), [200], per_user=1, year=1),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("case", SWAPS)
def test_swapped_columns_are_held_back(model, case):
    assert "swapped" in verdict(model, SWAPS[case])


@pytest.mark.parametrize("model", ["rater", "ranker"])
@pytest.mark.parametrize("case", SHUFFLES)
def test_shuffled_ratings_are_held_back(model, case):
    assert "RMSE rose from" in verdict(model, SHUFFLES[case])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("case", GROWTH)
def test_honest_growth_passes(model, case):
    assert verdict(model, GROWTH[case]) is None


@pytest.mark.parametrize("model", ["rater", "ranker"])
def test_a_bad_import_stays_held_back_until_it_is_repaired_or_outgrown(model):
    traffic = activity(range(400, 450), year=1)
    assert verdict(model, shuffled(OLD), traffic)
    assert verdict(model, swapped(OLD), traffic)
    assert verdict(model, shuffled(OLD), traffic, OLD) is None
    assert verdict(model, shuffled(OLD), activity(range(400, 1_200), year=1)) is None


@pytest.mark.parametrize("spec", [RATER, RANKER])
def test_repairing_a_bad_first_import_passes(spec):
    assert between(spec, stored([shuffled(OLD)]), stored([shuffled(OLD), OLD])) is None


@pytest.mark.parametrize("spec", [RATER, RANKER])
def test_erasures_pass(spec):
    rows = stored([OLD])
    for kept in (rows["user"] > 20, rows["user"] % 4 == 0, rows["time"] > START + 0.7 * YEAR):
        assert between(spec, rows, rows[kept]) is None


@pytest.mark.parametrize("spec", [RATER, RANKER])
@pytest.mark.parametrize("share", [0.5, 0.8])
def test_rewriting_the_oldest_rows_is_not_taken_for_erasure(spec, share):
    oldest = OLD[OLD["time"] < START + share * YEAR]
    assert between(spec, stored([OLD]), stored([OLD, shuffled(oldest)]))


@pytest.mark.parametrize("spec", [RATER, RANKER])
@pytest.mark.parametrize("dated", [True, False])
def test_growth_with_a_mirrored_shape_does_not_stay_blocked(spec, dated):
    pilot = activity(range(40), range(400), per_user=50)
    growth = activity(range(40, 3_000), range(400, 700), per_user=10, year=1)
    growth = growth if dated else untimed(growth)
    assert between(spec, stored([pilot]), stored([pilot, growth])) is None


def test_event_weights_in_capitals_leave_the_gate_on():
    spec = Spec(algorithm="popular", params={"event_weights": {"Event": 1, "*": 0}})
    assert spec.parsed.event_weights == {"event": 1, "*": 0}
    assert between(spec, stored([OLD], EVENT), stored([OLD, swapped(OLD)], EVENT))


def test_a_sequence_model_may_follow_its_users():
    # Everyone walks along the catalogue, so what came next before is now long past.
    users, steps = np.divmod(np.arange(200 * 24), 24)
    walk = records(
        user=users, item=(7 * users + steps) % 300, type=EVENT, value=1, time=np.nan, arrival=0
    )
    walk = altered(walk, time=START + DAY * steps)
    before, spec = walk[steps < 20], Spec(algorithm="next_item")
    for added in (walk[steps == 20], untimed(walk[steps >= 20])):
        assert between(spec, stored([before], EVENT), stored([before, added], EVENT)) is None


def test_a_model_that_breaks_on_the_same_data_is_held_back():
    rows, broken = stored([OLD], EVENT), {"regularization": 1e6}
    assert "NDCG fell" in between(RANKER, rows, rows, Spec(algorithm="implicit_als", params=broken))


def test_a_probe_of_another_aim_is_ignored():
    good, bad = stored([OLD], EVENT), stored([OLD, swapped(OLD)], EVENT)
    reweighed = Spec(algorithm="implicit_als", params={"event_weights": {"event": 2.0}})
    assert between(RANKER, good, bad, reweighed) is None
    assert between(RANKER, good, bad, new_rules=Rules(EventTypes([EventType("event", 2)]))) is None
    one_more_type = Rules(EventTypes([EventType("event"), EventType("other")]))
    assert between(RANKER, good, bad, new_rules=one_more_type)
    assert between(RANKER, stored([OLD]), stored([OLD, swapped(OLD)]), RATER) is None


@pytest.mark.parametrize("spec", [RATER, RANKER])
@pytest.mark.parametrize("times", [True, False])
def test_noise_on_small_data_does_not_trip_it(spec, times):
    for seed in range(8):
        rows = activity(range(60), range(40), per_user=15, seed=seed)
        rows = np.random.default_rng(seed).permutation(rows if times else untimed(rows))
        live = None
        for size in (500, 520, 700, 900):
            result = validate(spec, stored([rows[:size]]), RULES, Context(), live)
            assert result.held_back is None
            live = result.probe


@pytest.mark.parametrize("spec", [RATER, RANKER])
def test_a_swap_that_leaves_no_mark_on_the_shape_is_caught_by_its_harm(spec):
    square = activity(range(300), range(300))
    reason = between(spec, stored([square]), stored([square, swapped(square)]))
    assert "on the same held-out rows" in reason


def test_junk_that_changes_what_is_popular_is_held_back_even_when_dated_later():
    unloved = np.argsort(np.bincount(OLD["item"], minlength=150))[:75]
    robots = activity(range(400, 700), unloved, per_user=70, year=1)
    assert "now look popular" in verdict("trending", robots)


@pytest.mark.parametrize("model", ["rater", "ranker"])
def test_a_saved_probe_gives_the_same_verdict(model, tmp_path):
    store.save(live_probe(model), tmp_path / "probe")
    loaded, rows = store.load(tmp_path / "probe"), stored([OLD, shuffled(OLD)])
    result = validate(MODELS[model][0], rows, RULES, Context(), loaded)
    assert result.held_back == verdict(model, shuffled(OLD)) is not None
