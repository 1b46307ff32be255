"""score_j = Σ_i x_i · 2^(−age_i / h) · W_ij, over the items i of a user's history.

x_i is the strength of the liking, age_i the number of items that the user has met since, and W a
sparse matrix of links, which is all that differs between the algorithms of this package.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, JsonValue

from app.compute.pool import Pool
from app.data.interactions import History, Interactions, SparseRows
from app.data.storable import storable
from app.kernels.links import follow_links, links_to
from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.models.contract import Explanation, Model
from app.models.item_to_item.sequences import Sequences, latest_first, sequences_of, unordered
from app.models.params import search

# An item that has faded to under 1% is left out, which bounds the cost of a long history.
_HALF_LIVES_KEPT = 7
# The most popular item's head start, as a share of the strongest link.
_TIE_BREAK = 1e-6

Neighbors = Annotated[
    int,
    Field(
        ge=1,
        le=10_000,
        description="How many links each item keeps. Fewer are quicker to serve.",
        json_schema_extra=search(20, 1000),
    ),
]
HalfLifeSteps = Annotated[
    float | None,
    Field(
        ge=0.1,
        le=1e5,
        description="An item counts half once the user has met this many newer ones. "
        "With null, nothing fades.",
        json_schema_extra=search(1, 200),
    ),
]


class Trail(NamedTuple):
    """The part of a history that still counts. Where items fade, the latest is first."""

    items: Indices
    strengths: Floats


@storable
class ItemToItem(Model[Trail]):
    links: SparseRows  # W, with a row for each item of a history
    priors: Floats  # tiny, so that popularity orders the items to which no link leads
    sequences: Sequences
    half_life_steps: float | None
    notes: dict[str, JsonValue]

    @property
    def n_items(self) -> int:
        return len(self.priors)

    @cached_property
    def _retention(self) -> float:
        return 0.5 ** (1 / self.half_life_steps) if self.half_life_steps else 1.0

    @cached_property
    def _reach(self) -> int:
        half_life = self.half_life_steps
        return 1 + int(_HALF_LIVES_KEPT * half_life) if half_life else self.n_items

    def user_state(self, user: int) -> Trail:
        rows = self.sequences.rows
        first = rows.starts.item(user)
        end = min(rows.starts.item(user + 1), first + self._reach)
        return Trail(rows.columns[first:end], rows.values[first:end])

    def fold_in(self, history: History) -> Trail:
        kept = latest_first(history)[: self._reach]
        return Trail(history.items[kept], self.sequences.curve.of(history.values[kept]))

    def score(self, state: Trail, items: Indices, times: Doubles) -> Floats:
        return self._follow(state, self._retention)[items]

    def score_all(self, state: Trail, time: float) -> Floats:
        return self._follow(state, self._retention)

    def similar(self, items: Indices, time: float) -> Floats:
        """The mean of the links from the given items."""
        return self._follow(Trail(items, np.full(len(items), 1 / len(items), np.float32)), 1.0)

    def _follow(self, trail: Trail, retention: float) -> Floats:
        links = self.links
        return follow_links(
            links.starts, links.columns, links.values, self.priors,
            trail.items, trail.strengths, retention,
        )  # fmt: skip

    def explain(self, state: Trail, history: History, item: int, time: float) -> Explanation:
        links = links_to(
            self.links.starts, self.links.columns, self.links.values, state.items, item
        )
        fading = self._retention ** np.arange(len(links))
        contributions = np.zeros(len(history.items), np.float32)
        places = np.searchsorted(history.items, state.items)
        contributions[places] = state.strengths * fading * links
        return Explanation(self.priors.item(item), contributions)

    def details(self) -> dict[str, JsonValue]:
        return {"links": len(self.links.columns), **self.notes}


def from_links(
    links: SparseRows,
    data: Interactions,
    half_life_steps: float | None,
    pool: Pool,
    notes: Mapping[str, JsonValue] = {},
    *,
    ordered: bool = True,
) -> ItemToItem:
    """Histories need to be `ordered` only to fade, or to be shared with a model that does."""
    strongest = float(links.values.max(initial=0)) or 1.0
    priors = data.item_counts * (_TIE_BREAK * strongest / data.item_counts.max())
    sequences = data.derived(sequences_of, pool) if ordered else data.derived(unordered)
    order = "time" if data.has_times else "arrival, for lack of times"
    return ItemToItem(
        links=links,
        priors=priors.astype(np.float32),
        sequences=sequences,
        half_life_steps=half_life_steps,
        notes={"ordered_by": order, **notes} if ordered else {**notes},
    )
