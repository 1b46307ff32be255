from itertools import combinations

import numpy as np
import pytest

from app.data.interactions import SparseRows, starts_from
from app.kernels.transitions import strongest_transitions
from tests.support.journeys import dense

N_ITEMS = 15


@pytest.mark.parametrize("backward", [0.0, 0.3])
@pytest.mark.parametrize("keep", [3, 100])
def test_transitions_match_a_count_of_all_pairs(backward, keep):
    rng = np.random.default_rng(0)
    # The last item never occurs, and some users have no rows.
    walks = [rng.permutation(N_ITEMS - 1)[: rng.integers(9)] for _ in range(25)]
    closeness = np.array([1, 0.6, 0.25], np.float32)
    source_scales, target_scales = rng.uniform(0.5, 2, (2, N_ITEMS)).astype(np.float32)
    expected = np.zeros((N_ITEMS, N_ITEMS))
    for walk in walks:
        for (early, source), (late, target) in combinations(enumerate(walk), 2):
            if late - early <= len(closeness):
                expected[source, target] += closeness[late - early - 1]
    expected = (expected + backward * expected.T) * np.outer(source_scales, target_scales)
    np.put_along_axis(expected, np.argsort(-expected)[:, keep:], 0, axis=1)

    sizes = np.array([len(walk) for walk in walks])
    timelines = np.concatenate([walk[::-1] for walk in walks]).astype(np.uint32)
    lengths, targets, weights = strongest_transitions(
        2, N_ITEMS, starts_from(np.bincount(timelines, minlength=N_ITEMS)),
        np.argsort(timelines, kind="stable").astype(np.uint32),
        np.repeat(np.arange(25, dtype=np.uint32), sizes), starts_from(sizes), timelines,
        closeness, backward, source_scales, target_scales, keep,
    )  # fmt: skip
    found = dense(SparseRows(starts_from(lengths), targets, weights), N_ITEMS)
    np.testing.assert_allclose(found, expected[2:], rtol=1e-5)
