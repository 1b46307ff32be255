"""The parameters that neighbourhood models share."""

from typing import Literal

from pydantic import Field

from app.data.interactions import SparseRows
from app.models.neighbors.centers import CenterKind
from app.models.neighbors.similarity import Search
from app.models.params import Params, search

MOST_NEIGHBORS = 10_000

# Whether users are compared, or items.
Side = Literal["user", "item"]


def mean_of(side: Side) -> CenterKind:
    return "user_mean" if side == "user" else "item_mean"


class SimilarityParams(Params):
    similarity: Literal["cosine", "pearson", "adjusted_cosine", "pearson_baseline"] = Field(
        "pearson_baseline",
        description="What is compared, over the ratings that two users or items have in common: "
        "raw ratings (`cosine`), ratings less the mean of each of the two (`pearson`), less the "
        "mean of the other side (`adjusted_cosine`), or less the baseline.",
    )
    shrinkage: float = Field(
        150,
        ge=0,
        le=1e6,
        description="A similarity that rests on this many shared ratings counts half.",
        json_schema_extra=search(10, 1000),
    )
    min_similarity: float = Field(
        0,
        ge=-1,
        lt=1,
        description="Neighbors are more similar than this. With -1, opposites count too.",
    )

    def compared(self, side: Side) -> CenterKind:
        """What the similarity takes off the ratings."""
        kinds: dict[str, CenterKind] = {
            "cosine": "zero",
            "pearson": mean_of(side),
            "adjusted_cosine": mean_of("item" if side == "user" else "user"),
            "pearson_baseline": "baseline",
        }
        return kinds[self.similarity]

    def search_in(
        self, transposed: SparseRows, n_rows: int, keep: int, amplification: float = 1.0
    ) -> Search:
        # −1 must let in an exact opposite too.
        floor = self.min_similarity if self.min_similarity > -1 else -2.0
        return Search(transposed, n_rows, keep, self.shrinkage, floor, amplification)
