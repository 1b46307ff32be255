"""What users go on to: a Markov chain that looks more than one step ahead.

T_ij = Σ exp(−gap / τ) / ((n_i + s)^a · (n_j + s)^b), over the users who met j within a window
after i, and at a discount over those who met it before. The gap is the number of items that they
met between the two, n counts an item's users and s is the shrinkage. These are the sequential
rules of Ludewig and Jannach (2018), with a normalised count.
"""

import numpy as np
from pydantic import Field

from app.data.interactions import Interactions, starts_from
from app.kernels.grouping import sort_by_label
from app.kernels.transitions import strongest_transitions
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.item_to_item.blocks import Block, map_items, stack_rows
from app.models.item_to_item.model import HalfLifeSteps, ItemToItem, Neighbors, from_links
from app.models.item_to_item.sequences import sequences_of
from app.models.params import RankingParams, search


class NextItemParams(RankingParams):
    neighbors: Neighbors = 200
    half_life_steps: HalfLifeSteps = 3.0
    window: int = Field(
        40,
        ge=1,
        le=1000,
        description="How many later items of a history an item is linked to.",
        json_schema_extra=search(5, 100),
    )
    gap_scale: float = Field(
        10,
        ge=0.1,
        le=1e4,
        description="A link across this many other items counts about a third as much.",
        json_schema_extra=search(1, 50),
    )
    backward: float = Field(
        0.2,
        ge=0,
        le=1,
        description="How much an item that came before counts, against one that came after.",
        json_schema_extra=search(0, 1, log=False),
    )
    source_power: float = Field(
        0.6,
        ge=0,
        le=1,
        description="The higher, the less say a popular item in the history has.",
        json_schema_extra=search(0, 1, log=False),
    )
    target_power: float = Field(
        0.2,
        ge=0,
        le=1,
        description="The higher, the less popular the items that are recommended.",
        json_schema_extra=search(0, 0.7, log=False),
    )
    shrinkage: float = Field(
        15,
        ge=0,
        le=1e6,
        description="Added to each item's number of users, so that rare items do not win by luck.",
        json_schema_extra=search(1, 100),
    )


def fit_next_item(data: Interactions, params: NextItemParams, context: Context) -> ItemToItem:
    sequences = data.derived(sequences_of, context.pool).rows
    item_starts = starts_from(data.item_counts)
    places = sort_by_label(sequences.columns, item_starts)
    closeness = np.exp(-np.arange(params.window) / params.gap_scale).astype(np.float32)
    counts = np.maximum(data.item_counts + params.shrinkage, 1).astype(np.float32)
    source_scales, target_scales = counts**-params.source_power, counts**-params.target_power

    def link(first: int, end: int) -> Block:
        return strongest_transitions(
            first, end, item_starts, places, data.users, sequences.starts, sequences.columns,
            closeness, params.backward, source_scales, target_scales, params.neighbors,
        )  # fmt: skip

    blocks = map_items(link, item_starts, context)
    return from_links(stack_rows(blocks), data, params.half_life_steps, context.pool)


def _memory(data: Interactions, params: NextItemParams) -> float:
    links = np.minimum(data.item_counts * 2 * params.window, min(params.neighbors, data.n_items))
    return 24 * len(data) + 16 * float(links.sum()) + 64 * data.n_items


NEXT_ITEM = Algorithm(
    description="What others went on to after the items that a user met most recently.",
    params=NextItemParams,
    fit=fit_next_item,
    memory=_memory,
)
