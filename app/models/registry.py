"""The algorithms by name, and the spec that asks for one."""

from functools import cache, cached_property
from importlib import import_module
from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from app.data.interactions import Interactions
from app.errors import describe_faults
from app.models.context import Context
from app.models.contract import Algorithm, Model, Task
from app.models.params import Params

# Named rather than imported, since blends look their members up here.
_ALGORITHMS = {
    "auto_rating": "auto.rating.AUTO_RATING",
    "auto_ranking": "auto.ranking.AUTO_RANKING",
    "global_mean": "averages.GLOBAL_MEAN",
    "user_mean": "averages.USER_MEAN",
    "item_mean": "averages.ITEM_MEAN",
    "class_mean": "averages.CLASS_MEAN",
    "baseline": "baseline.BASELINE",
    "user_knn": "neighbors.knn.USER_KNN",
    "item_knn": "neighbors.knn.ITEM_KNN",
    "time_item_knn": "neighbors.time_item_knn.TIME_ITEM_KNN",
    "learned_knn": "neighbors.learned_knn.LEARNED_KNN",
    "factored_knn": "factors.factored_knn.FACTORED_KNN",
    "truncated_svd": "factors.truncated_svd.TRUNCATED_SVD",
    "funk_svd": "factors.funk_svd.FUNK_SVD",
    "bias_svd": "factors.bias_svd.BIAS_SVD",
    "als": "factors.als.ALS",
    "svdpp": "factors.svdpp.SVDPP",
    "tensor_svd": "factors.tensor_svd.TENSOR_SVD",
    "time_svdpp": "factors.time_svdpp.TIME_SVDPP",
    "bayesian": "bayesian.algorithm.BAYESIAN",
    "cascade": "blends.cascade.CASCADE",
    "linear_blend": "blends.linear.LINEAR_BLEND",
    "neural_blend": "blends.neural.NEURAL_BLEND",
    "popular": "popular.POPULAR",
    "implicit_als": "factors.implicit_als.IMPLICIT_ALS",
    "implicit_knn": "item_to_item.implicit_knn.IMPLICIT_KNN",
    "ease": "item_to_item.ease.EASE",
    "next_item": "item_to_item.next_item.NEXT_ITEM",
    "ranking_blend": "blends.ranking.RANKING_BLEND",
}
ALGORITHM_NAMES = tuple(_ALGORITHMS)
# Quick algorithms that serve while a slow one's first version trains.
STAND_INS = {"auto_rating": "bias_svd", "auto_ranking": "implicit_als"}


@cache
def algorithm(name: str) -> Algorithm[Any]:
    module, attribute = _ALGORITHMS[name].rsplit(".", 1)
    return getattr(import_module(f"app.models.{module}"), attribute)


class Spec(BaseModel):
    """An algorithm, and the parameters in which it differs from its defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    algorithm: str = Field(description="A name from GET /algorithms.")
    params: dict[str, JsonValue] = Field(default={}, description="See GET /algorithms.")

    @field_validator("algorithm")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if name not in _ALGORITHMS:
            raise ValueError(f"Unknown algorithm {name!a}. Choose from {', '.join(_ALGORITHMS)}")
        return name

    @field_validator("params")
    @classmethod
    def _check_params(cls, given: dict[str, JsonValue], info: ValidationInfo) -> object:
        if name := info.data.get("algorithm"):
            declared = algorithm(name).params
            try:
                declared.model_validate(given)
            except ValidationError as error:
                takes = f"{name} takes {', '.join(declared.model_fields)}"
                raise ValueError(f"{describe_faults(error.errors())} ({takes})") from None
        return given

    @property
    def definition(self) -> Algorithm[Any]:
        return algorithm(self.algorithm)

    @property
    def task(self) -> Task:
        return self.definition.task

    @cached_property
    def parsed(self) -> Params:
        params: Params = self.definition.params.model_validate(self.params)
        return params

    def train(self, data: Interactions, context: Context) -> Model[Any]:
        return self.definition.train(data, self.parsed, context)
