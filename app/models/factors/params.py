"""The parameters that the factor models for ratings share. Each may set its own defaults."""

from typing import Annotated

from pydantic import Field

from app.models.params import Epochs, Factors, Params, search

LearningRate = Annotated[
    float,
    Field(
        gt=0,
        le=100,
        description="The size of the first epoch's steps, on ratings scaled to variance 1.",
        json_schema_extra=search(0.01, 0.1),
    ),
]
Decay = Annotated[float, Field(gt=0, le=1, description="Each epoch multiplies the rate by this.")]
Regularization = Annotated[
    float,
    Field(
        ge=0,
        le=10,
        description="The penalty on the factors, for each rating.",
        json_schema_extra=search(0.01, 0.2),
    ),
]
Prior = Annotated[
    float,
    Field(
        ge=0,
        le=1000,
        description="A further penalty for each user and item, which holds back the rare ones.",
        json_schema_extra=search(0.1, 10),
    ),
]
Adaptive = Annotated[
    bool,
    Field(description="Raise `regularization` and `prior` while the factors are learning noise."),
]


class DescentParams(Params):
    factors: Factors = 64
    epochs: Epochs = 20
    learning_rate: LearningRate = 0.07
    decay: Decay = 0.87
    regularization: Regularization = 0.04
    prior: Prior = 2
