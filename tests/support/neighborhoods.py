"""Neighbourhood formulas on dense matrices, with NaN for a gap."""

import numpy as np

from app.models.baseline import default_baseline


def dense(data, values=None):
    table = np.full((data.n_users, data.n_items), np.nan)
    table[data.users, data.items] = data.values if values is None else values
    return table


def dense_baseline(data):
    base = default_baseline(data)
    return base.mean + base.user_biases[:, None].astype(float) + base.item_biases


def dense_graph(graph):
    size = len(graph.starts) - 1
    table = np.zeros((size, size))
    table[np.repeat(np.arange(size), np.diff(graph.starts)), graph.columns] = graph.values
    return table


def row_similarities(table, shrinkage):
    """Σxy / √(Σx² Σy²) · n / (n + shrinkage) over the n entries that two rows share."""
    present, values = np.isfinite(table).astype(float), np.nan_to_num(table)
    squares, shared = values**2 @ present.T, present @ present.T
    above, below = values @ values.T * shared, np.sqrt(squares * squares.T) * (shared + shrinkage)
    similarities = np.divide(above, below, out=np.zeros_like(above), where=below > 0)
    np.fill_diagonal(similarities, 0)
    return similarities
