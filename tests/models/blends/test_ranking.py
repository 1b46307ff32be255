from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from app.data.splits import Split
from app.data.timestamps import DAY
from app.kernels.selection import select_best
from app.models.blends.pauses import PAUSES, Clock
from app.models.blends.rehearsal import rehearse
from app.models.blends.scaled import ScaledSum
from app.models.blends.shortlists import draw_shortlists
from app.models.context import Context
from app.models.judging import Exam
from app.models.registry import Spec
from tests.support.generated import EVENT, START, feedback, matrix
from tests.support.journeys import MINUTE, assert_explains, journeys
from tests.support.trials import fit

DATA = journeys(n_users=600, returning=True)
MEMBERS = [{"algorithm": "next_item"}, {"algorithm": "popular"}]


@cache
def blend():
    return fit("ranking_blend", DATA, members=MEMBERS)


def test_a_score_is_the_weighted_sum_of_scores_scaled_per_user():
    members = fit("implicit_als", DATA, factors=8), fit("popular", DATA)
    model = ScaledSum(members, np.tile([0.7, 0.3], (len(PAUSES), 1)), Clock.of(DATA), {})
    taste, counts = (member.score_all(member.user_state(3), START) for member in members)
    expected = 0.7 * taste / taste.std() + 0.3 * counts / counts.std()
    np.testing.assert_allclose(model.score_all(model.user_state(3), START), expected, atol=1e-4)


@pytest.mark.parametrize("weights", [[0.1, 0.9], [0.8, 0.2], [0, 1]])
def test_skipping_items_changes_no_list(weights):
    data = journeys(n_items=700)
    members = fit("next_item", data), fit("implicit_als", data, factors=8, regularization=1)
    model = ScaledSum(members, np.tile(weights, (len(PAUSES), 1)), Clock.of(data), {})
    allowed = np.arange(data.n_items) % 3 > 0
    for history in map(data.history, range(20)):
        state = model.user_state(history.user)
        items, scores = model.top_n(state, START, allowed, history.items, 10)
        every = model.score_all(state, START)
        np.testing.assert_allclose(scores, every[items], rtol=1e-4)
        expected = select_best(every, allowed, history.items, 10)[1]
        np.testing.assert_allclose(scores, expected, rtol=1e-4)


def test_a_visit_follows_the_latest_items_and_a_return_does_not():
    history = DATA.history(1)
    allowed, latest = np.ones(DATA.n_items, np.bool_), history.times.max()
    ahead = (history.items[history.times.argmax()] + 1) % 120
    for state in blend().user_state(1), blend().fold_in(history):
        assert blend().top_n(state, latest + MINUTE, allowed, history.items, 1)[0] == [ahead]
        assert blend().top_n(state, latest + 90 * DAY, allowed, history.items, 1)[0] >= 120


def test_details_show_the_weights_and_that_the_blend_leads():
    details = blend().details()
    following, popular = details["members"]
    assert following["weights"]["under_an_hour"] > following["weights"]["longer"]
    assert details["ndcg"] > max(following["ndcg"], popular["ndcg"])
    assert sum(details["judged_users"].values()) == DATA.n_users


@pytest.mark.parametrize("wait", [MINUTE, 90 * DAY, np.nan])
def test_an_explanation_adds_up(wait):
    history = DATA.history(5)
    assert_explains(fit("ranking_blend", DATA), history, history.times.max() + wait)


def test_similar_items_come_from_the_members():
    likeness = blend().similar(np.array([10], np.uint32), START)
    assert likeness.argmax() == 11


def test_with_nothing_held_out_the_weights_are_equal():
    model = fit("ranking_blend", matrix(feedback([1, 2], [1, 2], 1, START, EVENT)), members=MEMBERS)
    assert (model.weights == 0.5).all()
    assert model.details()["ndcg"] is None


def test_a_rating_member_is_refused():
    with pytest.raises(ValueError, match="baseline is a rating algorithm"):
        Spec(algorithm="ranking_blend", params={"members": [{"algorithm": "baseline"}]})


@pytest.mark.parametrize(
    ("latest", "time", "pause"),
    [
        (0, -5, "under_an_hour"),
        (0, MINUTE, "under_an_hour"),
        (0, DAY, "under_a_month"),
        (0, 400 * DAY, "longer"),
        (0, np.nan, "unknown"),
        (0, 500 * DAY, "unknown"),  # The log has become an archive,
        (499 * DAY, 500 * DAY, "under_a_month"),  # but this user has been back since.
    ],
)
def test_pauses(latest, time, pause):
    clock = Clock.of(matrix(feedback([1, 2], [1, 1], 1, [0, 100 * DAY], EVENT)))
    assert PAUSES[clock.pause(latest, time)] == pause


def test_a_user_without_times_has_an_unknown_pause():
    clock = Clock.of(matrix(feedback([1, 2], [1, 1], 1, [np.nan, START], EVENT)))
    assert PAUSES[clock.pause(clock.latest[0], START)] == "unknown"


def test_a_rehearsal_holds_out_latest_rows_and_some_whole_returns():
    holdout, exam = rehearse(DATA, 1000, Context())
    assert len(holdout.train) + len(holdout.test) == len(DATA)
    waits = exam.times - Clock.of(holdout.train).latest[exam.users]
    assert (waits > 0).all()
    plain = DATA.select(Split().inner().test_masks(DATA)[0])
    assert (waits > DAY).sum() > (plain.user_counts[::2] == 2).sum() + 30
    nexts = [rows.items[rows.times.argmin()] for rows in map(holdout.test.history, exam.users)]
    assert list(exam.wanted.columns[exam.next_places]) == nexts


@pytest.mark.parametrize(("at_once", "in_order"), [(5, True), (20, False)])
def test_arrival_orders_a_few_rows_of_one_instant_but_not_a_bulk_load(at_once, in_order):
    data = journeys(n_users=50, length=20)
    data = replace(data, times=START + data.arrivals // at_once)
    test = rehearse(data, 1000, Context())[0].test
    assert list(test.user_counts) == [2] * 50
    assert (test.arrivals % 20 >= 18).all() == in_order


def test_a_random_split_is_rehearsed_as_it_is():
    context = Context(split=Split(method="random"))
    holdout, exam = rehearse(DATA, 1000, context)
    (held_out,) = context.split.inner().test_masks(DATA)
    assert list(holdout.test.arrivals) == list(DATA.arrivals[held_out])
    assert type(exam) is Exam


def test_shortlists_judge_a_blend_as_the_whole_catalogue_does():
    holdout, exam = rehearse(DATA, 200, Context())
    members = fit("next_item", holdout.train), fit("implicit_als", holdout.train, factors=8)
    weights = np.array([0.4, 0.6])
    model = ScaledSum(members, np.tile(weights, (len(PAUSES), 1)), Clock.of(holdout.train), {})
    short = draw_shortlists(members, exam, Context()).ndcg(weights)
    np.testing.assert_allclose(short, exam.sit(model, Context()).ndcg, atol=1e-6)
