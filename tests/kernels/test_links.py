import numpy as np
from scipy.sparse import random_array

from app.kernels.links import follow_links, links_to

LINKS = random_array((20, 20), density=0.2, dtype=np.float32, format="csr", rng=0)
ROWS = LINKS.indptr.astype(np.int64), LINKS.indices.astype(np.uint32), LINKS.data
ITEMS = np.array([7, 0, 19, 4], np.uint32)


def test_following_links_is_a_faded_matrix_product():
    priors, strengths = np.arange(20, dtype=np.float32), np.array([1, 3, 0.5, 2], np.float32)
    scores = follow_links(*ROWS, priors, ITEMS, strengths, 0.7)
    expected = np.arange(20) + (strengths * 0.7 ** np.arange(4)) @ LINKS.toarray()[ITEMS]
    np.testing.assert_allclose(scores, expected, rtol=1e-6)


def test_links_to_an_item_are_its_column():
    found = np.column_stack([links_to(*ROWS, ITEMS, target) for target in range(20)])
    np.testing.assert_array_equal(found, LINKS.toarray()[ITEMS])
