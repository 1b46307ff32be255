"""A blend's members: the parameter that lists them, and how they are fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from app.data.interactions import Interactions
from app.data.storable import stored_bytes
from app.models.context import Context
from app.models.contract import Algorithm, Model, Task
from app.models.losses import record_losses, recorded_losses
from app.models.registry import Spec

MOST_MEMBERS = 32  # those of inner blends included
MOST_DEPTH = 3


def _check_size(members: object) -> object:
    """Measured before validation, whose own cost grows with the nesting."""
    level, total = _listed(members), 0
    for _ in range(MOST_DEPTH):
        total += len(level)
        if total > MOST_MEMBERS:
            raise ValueError(f"Give at most {MOST_MEMBERS} members, those of inner blends included")
        level = [inner for member in level for inner in _members_of(member)]
    if level:
        raise ValueError(f"Blends nest at most {MOST_DEPTH} deep")
    return members


def _listed(members: object) -> list[object]:
    return members if isinstance(members, list) else []


def _members_of(member: object) -> list[object]:
    params = member.get("params") if isinstance(member, dict) else getattr(member, "params", None)
    return _listed(params.get("members")) if isinstance(params, dict) else []


def _check_task(task: Task, members: list[Spec]) -> list[Spec]:
    for member in members:
        if member.task != task:
            raise ValueError(f"{member.algorithm} is a {member.task} algorithm, not a {task} one")
        if member.params.get("event_weights"):
            raise ValueError("Members learn from the same rows; give event_weights to the blend")
    return members


Members = Annotated[
    list[Spec],
    Field(
        min_length=1,
        max_length=MOST_MEMBERS,
        description='The models to combine, each as {"algorithm": …, "params": {…}}.',
    ),
    BeforeValidator(_check_size),
]
RatingMembers = Annotated[Members, AfterValidator(partial(_check_task, "rating"))]
RankingMembers = Annotated[Members, AfterValidator(partial(_check_task, "ranking"))]


def seeded(members: Sequence[Spec], seed: int) -> list[Spec]:
    """Give each member a seed of its own, unless it has one, so that twins err differently."""
    seeds = np.random.SeedSequence(seed).generate_state(len(members)).tolist()
    return [
        Spec(algorithm=member.algorithm, params={"seed": derived, **member.params})
        for member, derived in zip(members, seeds, strict=True)
    ]


def members_memory(data: Interactions, members: Sequence[Spec]) -> float:
    """An upper bound: members are fitted in turn, and each may keep all that it allocated."""
    return sum(member.definition.memory(data, member.parsed) for member in members)


class Blend(Algorithm[Any]):
    """An algorithm whose `memory` includes that of its members, which `fit_members` fits."""

    def train(self, data: Interactions, params: Any, context: Context) -> Model[Any]:
        """On a cluster, each member is instead held to the memory of the machine that fits it."""
        elsewhere = members_memory(data, params.members) if context.crew.is_remote else 0
        return super().train(data, params, replace(context, memory=context.memory + elsewhere))


def _earlier(context: Context, member: Spec, position: int) -> Mapping[str, JsonValue]:
    for entry in _listed(context.earlier.get("members"))[position : position + 1]:
        if isinstance(entry, dict) and entry.get("algorithm") == member.algorithm:
            return entry.get("details", {})
    return {}


def member_context(
    context: Context, members: Sequence[Spec], fitted: Sequence[Model[Any]]
) -> Context:
    """For the member after those fitted: its share of progress, free memory and earlier choices."""
    position = len(fitted)
    earlier = _earlier(context, members[position], position)
    share = context.part(position / len(members), (position + 1) / len(members))
    return replace(share, memory=context.memory - stored_bytes(tuple(fitted)), earlier=earlier)


def fit_members(
    data: Interactions, members: Sequence[Spec], context: Context
) -> tuple[Model[Any], ...]:
    shared = context.crew.share(data)
    tasks = [(shared, one, _earlier(context, one, place)) for place, one in enumerate(members)]
    fits = context.run_tasks(_fit_member, tasks, size=stored_bytes)
    record_losses(*(curve for _, curves in fits for curve in curves))
    return tuple(model for model, _ in fits)


def _fit_member(
    data: Interactions, member: Spec, earlier: Mapping[str, JsonValue], context: Context
) -> tuple[Model[Any], list[list[float]]]:
    """Its training losses are returned too, since it may run on another machine."""
    with recorded_losses() as curves:
        return member.train(data, replace(context, earlier=earlier)), curves


def describe(
    members: Sequence[Spec], models: Sequence[Model[Any]], **columns: Sequence[JsonValue]
) -> list[JsonValue]:
    """The "members" of a blend's details. Each column holds a figure for every member."""
    return [
        {
            "algorithm": member.algorithm,
            "params": member.params,
            **{name: column[position] for name, column in columns.items()},
            "details": model.details(),
        }
        for position, (member, model) in enumerate(zip(members, models, strict=True))
    ]
