from typing import Annotated, Literal

import numpy as np
import pytest
from pydantic import Field

from app.errors import InvalidInputError, NoDataError, TrainingError
from app.evaluation.space import Choice, Range, search_space
from app.evaluation.tuning import tune
from app.evaluation.validation import validate
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.params import Params, search
from app.models.registry import Spec
from tests.support.generated import EVENT, RULES, feedback, tastes

STIFF = Spec(algorithm="bias_svd", params={"regularization": 5.0, "decay": 0.9})


@pytest.fixture(autouse=True)
def few_factors(monkeypatch):
    """Every width of factors is compiled on its own, so the searches here keep to the default."""

    def narrowed(spec):
        return {name: values for name, values in search_space(spec).items() if name != "factors"}

    monkeypatch.setattr("app.evaluation.tuning.search_space", narrowed)


def test_the_space_is_read_from_the_schema(monkeypatch):
    class Knobs(Params):
        count: Annotated[int, Field(json_schema_extra=search(1, 9))] | None = None
        rate: float | None = Field(None, json_schema_extra=search(0, 1, log=False))
        form: Literal["a", "b"] | None = None
        switch: bool = True
        fixed: float = 1

    monkeypatch.setattr(Spec, "definition", Algorithm("", Knobs, None, None))
    assert search_space(Spec(algorithm="baseline")) == {
        "count": Range(1, 9, log=True, whole=True),
        "rate": Range(0, 1, log=False, whole=False),
        "form": Choice(("a", "b")),
        "switch": Choice((False, True)),
    }


def test_poor_parameters_are_improved_and_poor_trials_pruned(capfd):
    rows, shares = tastes(n_users=300), []
    result = tune(STIFF, rows, RULES, Context(report=shares.append), trials=12)

    def validated(params):
        spec = Spec(algorithm="bias_svd", params=params)
        return validate(spec, rows, RULES, Context()).report.metrics

    assert result.start.metrics == validated(STIFF.params)
    assert result.best.metrics == validated(result.params)
    assert result.improved
    assert result.gap.high < 0
    assert result.params["decay"] == 0.9
    assert len(result.trials) == 12
    pruned = [trial for trial in result.trials if trial.status == "pruned"]
    assert len(pruned) >= 3
    assert all(trial.share < 1 for trial in pruned)
    assert np.diff(shares).min() > -1e-9
    assert 0.9 < shares[-1] <= 1
    assert capfd.readouterr() == ("", "")


def test_the_seed_fixes_the_search_and_the_best_is_never_worse_than_the_start():
    rows, spec = tastes(kind=EVENT), Spec(algorithm="popular")
    result = tune(spec, rows, RULES, Context(), trials=6)
    assert result == tune(spec, rows, RULES, Context(), trials=6)
    assert result.start.params == {}
    assert result.best.metrics["ndcg"] >= result.start.metrics["ndcg"]
    assert len({trial.params["half_life_days"] for trial in result.trials}) == 6


def test_diverging_is_only_a_bad_trial():
    wild = Spec(algorithm="bias_svd", params={"learning_rate": 10.0})
    result = tune(wild, tastes(), RULES, Context(), trials=4)
    assert "diverged" in result.start.error
    assert result.gap is None
    assert result.params["learning_rate"] < 1


def test_what_cannot_be_tuned_says_why():
    with pytest.raises(InvalidInputError, match="no parameters to tune"):
        search_space(Spec(algorithm="global_mean"))
    with pytest.raises(NoDataError):
        tune(STIFF, tastes(kind=EVENT), RULES, Context(), trials=2)
    with pytest.raises(TrainingError, match="too few rows"):
        tune(STIFF, feedback([1, 2], [1, 1], 3), RULES, Context(), trials=2)
    with pytest.raises(TrainingError, match=r"Every trial failed.*memory"):
        tune(STIFF, tastes(), RULES, Context(memory=1), trials=2)
