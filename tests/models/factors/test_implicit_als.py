import numpy as np
import pytest

from app.models.registry import Spec
from tests.support.generated import EVENT, matrix, tastes
from tests.support.journeys import assert_explains, dense, with_plays
from tests.support.trials import NOW, fit

DATA = with_plays(matrix(tastes(n_users=60, n_items=40, per_user=10, kind=EVENT)))
DATA = DATA.select(DATA.items % 7 >= DATA.users % 4)  # Histories differ in length.
FORMS = [
    {},
    {"confidence": "linear"},
    {"epsilon": 0.01},
    {"frequency_scaling": 1},
    {"confidence": "linear", "frequency_scaling": 0.5},
]


def objective_terms(confidence="log", epsilon=1, frequency_scaling=0):
    """The preferences, confidences and both sides' penalties, at alpha 4 and regularization 3."""
    strengths = dense(DATA.by_user, DATA.n_items)
    curved = strengths if confidence == "linear" else np.log1p(strengths / epsilon)
    confidences = 1 + 4 * curved / curved[strengths > 0].mean()
    totals = confidences.sum(axis=1), confidences.sum(axis=0)
    return strengths > 0, confidences, [3 * (t / t.mean()) ** frequency_scaling for t in totals]


@pytest.mark.parametrize("form", FORMS)
def test_the_fit_is_a_minimum_of_the_objective_over_all_pairs(form):
    model = fit("implicit_als", DATA, factors=3, epochs=150, alpha=4, regularization=3, **form)
    liked, confidences, (user_penalties, item_penalties) = objective_terms(**form)
    users, items = model.user_factors, model.item_factors
    errors = confidences * (liked - users @ items.T)
    assert np.abs(items).max() > 0.1
    np.testing.assert_allclose(errors @ items, user_penalties[:, None] * users, atol=1e-3)
    np.testing.assert_allclose(errors.T @ users, item_penalties[:, None] * items, atol=0.03)


@pytest.mark.parametrize("form", FORMS)
def test_a_fold_in_is_the_trained_user_and_is_explained_in_full(form):
    model = fit("implicit_als", DATA, factors=8, **form)
    for history in map(DATA.history, (0, 3)):
        trained = model.user_state(history.user).vector
        np.testing.assert_allclose(model.fold_in(history).vector, trained, atol=1e-5)
        assert_explains(model, history, NOW)


def test_balanced_alpha_is_the_ratio_of_zeros_to_non_zeros():
    zeros = (dense(DATA.by_user, DATA.n_items) == 0).sum()
    details = fit("implicit_als", DATA, factors=8, alpha="balanced").details()
    assert details["alpha"] == pytest.approx(zeros / len(DATA))


def test_sparser_data_gets_a_higher_alpha():
    sparser = DATA.select(np.arange(len(DATA)) % 3 == 0)
    usual, higher = (fit("implicit_als", rows, factors=8).details() for rows in (DATA, sparser))
    assert higher["alpha"] > 1.5 * usual["alpha"]


def test_linear_confidence_does_not_depend_on_the_unit():
    cents = DATA.with_values(DATA.values * 128)
    one, other = (fit("implicit_als", d, factors=8, confidence="linear") for d in (DATA, cents))
    np.testing.assert_allclose(one.item_factors, other.item_factors, atol=1e-5)


@pytest.mark.parametrize("confidence", ["log", "linear"])
def test_a_vast_new_strength_folds_in(confidence):
    model = fit("implicit_als", DATA.with_values(DATA.values * 1e-20), confidence=confidence)
    history = DATA.with_values(np.full(len(DATA), 1e12, np.float32)).history(0)
    assert np.isfinite(model.score_all(model.fold_in(history), NOW)).all()


def test_a_misspelt_alpha_is_refused():
    with pytest.raises(ValueError, match="balanced"):
        Spec(algorithm="implicit_als", params={"alpha": "balance"})
