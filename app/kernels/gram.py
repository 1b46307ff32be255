"""The dense product XᵀX of a sparse matrix."""

from app.kernels.shared.arrays import Floats, Indices, Integers
from app.kernels.shared.jit import kernel


@kernel
def add_gram_rows(
    first: int,
    end: int,
    item_starts: Integers,
    places: Indices,
    users: Indices,
    user_starts: Integers,
    items: Indices,
    values: Floats,
    gram: Floats,
) -> None:
    """Add to a range of rows of the lower triangle, the diagonal included.

    X is sorted by user, then item, and `places` lists where in it each item occurs.
    """
    for item in range(first, end):
        row = gram[item]
        for place in places[item_starts[item] : item_starts[item + 1]]:
            span = slice(user_starts[users[place]], place + 1)
            value, lower_items, lower_values = values[place], items[span], values[span]
            for n in range(len(lower_items)):
                row[lower_items[n]] += value * lower_values[n]
