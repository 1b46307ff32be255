"""EASE (Steck, 2019): each item's column of X is regressed on all the other columns.

With G = XᵀX and P = (G + λI)⁻¹, the links are B_ij = −P_ij / P_jj, and the diagonal is 0.

The inverse is dense, so only the most popular items take part in it. A pair of cosine neighbours
with any other item gets the regression on i alone, κ · G_ij / (G_ii + λ), which is the first term
of B's power series. κ stands for what other items would explain, and is fitted to the dense links.
"""

from dataclasses import replace

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from app.data.interactions import Interactions, SparseRows, starts_from
from app.kernels.gram import add_gram_rows
from app.kernels.shared.arrays import Floats, Indices, Integers, Mask
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.item_to_item.blocks import Block, map_items, stack_rows
from app.models.item_to_item.inversion import BAND, bands, invert, whole_rows
from app.models.item_to_item.model import HalfLifeSteps, ItemToItem, Neighbors, from_links
from app.models.item_to_item.sequences import on_curve
from app.models.neighbors.similarity import cosine_neighbors, search_bytes
from app.models.params import RankingParams, search


class EaseParams(RankingParams):
    neighbors: Neighbors = 400
    half_life_steps: HalfLifeSteps = None
    regularization: float | None = Field(
        None,
        ge=1,
        le=1e9,
        description="The penalty on the links. By default it grows with the length of histories.",
        json_schema_extra=search(10, 5000),
    )
    dense_items: int = Field(
        4000,
        ge=1,
        le=50_000,
        description="How many of the most popular items are solved exactly; the links of the rest "
        "are estimated. Memory grows with its square, and time with its cube.",
    )


def default_regularization(data: Interactions) -> float:
    return 50 + 2.5 * len(data) / data.n_users


def _exact_links(
    data: Interactions, regularization: float, keep: int, context: Context
) -> SparseRows:
    matrix = np.zeros((data.n_items, data.n_items), np.float32)
    np.fill_diagonal(matrix, regularization)
    item_starts, places = starts_from(data.item_counts), data.item_order

    def add_rows(first: int, end: int) -> None:
        add_gram_rows(
            first, end, item_starts, places, data.users,
            data.by_user.starts, data.items, data.values, matrix,
        )  # fmt: skip

    map_items(add_rows, item_starts, context.part(0, 0.3))
    invert(matrix, context.part(0.3, 1))
    scales = -1 / matrix.diagonal()

    def prune(band: slice) -> Block:
        weights = whole_rows(matrix, band)
        weights *= scales
        np.fill_diagonal(weights[:, band], 0)
        return _largest(weights, keep)

    return stack_rows(context.pool.map(prune, bands(data.n_items)))


def _largest(weights: Floats, keep: int) -> Block:
    """Each row's entries of greatest size, whatever their sign."""
    keep = min(keep, weights.shape[1])
    columns = np.sort(np.argpartition(np.abs(weights), -keep)[:, -keep:])
    values = np.take_along_axis(weights, columns, axis=1)
    held = values != 0
    return held.sum(axis=1), columns[held].astype(np.uint32), values[held]


def _among(data: Interactions, chosen: Mask) -> Interactions:
    """The columns of the chosen items, numbered afresh."""
    rows, numbers = data.select(chosen[data.items]), np.cumsum(chosen, dtype=np.uint32)
    return replace(rows, n_items=int(numbers[-1]), items=numbers[rows.items] - 1)


def _lone_regressions(
    data: Interactions, regularization: float, keep: int, context: Context
) -> csr_array:
    """G_ij / (G_ii + λ) for each item's cosine neighbours."""
    cosines = cosine_neighbors(data.by_item, data.by_user, keep, context, regularization)
    squares = np.bincount(data.items, np.square(data.values), data.n_items).astype(np.float32)
    norms, lengths = np.sqrt(squares), np.diff(cosines.starts)
    weights = cosines.values * (np.repeat(norms, lengths) * norms[cosines.columns] + regularization)
    weights /= np.repeat(squares + regularization, lengths)
    return _as_scipy(weights, cosines.columns, cosines.starts)


def _as_scipy(values: Floats, columns: Indices | Integers, starts: Integers) -> csr_array:
    return csr_array((values, columns, starts), shape=(len(starts) - 1,) * 2)


def _links_past_the_bound(
    data: Interactions, regularization: float, params: EaseParams, context: Context
) -> SparseRows:
    head = np.argsort(-data.item_counts, kind="stable")[: params.dense_items]
    dense = np.zeros(data.n_items, np.bool_)
    dense[head] = True
    inner = _exact_links(
        _among(data, dense), regularization, params.neighbors, context.part(0, 0.5)
    )
    lengths = np.zeros(data.n_items, np.int64)
    lengths[dense] = np.diff(inner.starts)
    exact = _as_scipy(inner.values, np.flatnonzero(dense)[inner.columns], starts_from(lengths))

    estimates = _lone_regressions(data, regularization, params.neighbors, context.part(0.5, 1))
    # The rarer half of the dense items are the most like those left out.
    rarer = head[len(head) // 2 :]
    guessed, solved = estimates[rarer][:, head], exact[rarer][:, head]
    size = guessed.multiply(guessed).sum()
    share = np.clip(guessed.multiply(solved).sum() / size, 0.01, 1) if size else 1
    estimates.data *= share
    estimates.data[np.repeat(dense, np.diff(estimates.indptr)) & dense[estimates.indices]] = 0
    links = exact + estimates
    return SparseRows(links.indptr.astype(np.int64), links.indices.astype(np.uint32), links.data)


def fit_ease(data: Interactions, params: EaseParams, context: Context) -> ItemToItem:
    regularization = params.regularization or default_regularization(data)
    if data.n_items <= params.dense_items:
        links = _exact_links(on_curve(data), regularization, params.neighbors, context)
    else:
        links = _links_past_the_bound(on_curve(data), regularization, params, context)
    notes = {"regularization": regularization, "dense_items": min(params.dense_items, data.n_items)}
    return from_links(links, data, params.half_life_steps, context.pool, notes)


def _memory(data: Interactions, params: EaseParams) -> float:
    dense = min(params.dense_items, data.n_items)
    needed = 24 * len(data) + dense * (4 * dense + 48 * min(BAND, dense))
    needed += 24 * dense * min(params.neighbors, dense)
    if dense < data.n_items:
        needed += 36 * len(data) + 2 * search_bytes(data.n_items, params.neighbors)
    return needed


EASE = Algorithm(
    description="Predicts each item from all the others that a user liked, in one exact solution.",
    params=EaseParams,
    fit=fit_ease,
    memory=_memory,
)
