import numpy as np
from scipy import sparse

from app.kernels.similarity import count_meetings, row_norms


def test_row_norms_match_their_twin():
    starts, values = np.array([0, 2, 2, 5]), np.float32([3, 4, 1e20, -1e20, 0.5])
    expected = [np.linalg.norm(row) for row in np.split(values.astype(float), starts[1:-1])]
    np.testing.assert_allclose(row_norms((starts, np.zeros(5, np.uint32), values)), expected, 1e-6)


def test_meetings_match_their_twin():
    matrix = sparse.random_array((30, 20), density=0.2, format="csr", dtype="f", rng=0)
    rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data
    present = matrix.toarray() != 0
    meetings = count_meetings(rows, matrix.tocsc().indptr.astype(np.int64))
    np.testing.assert_array_equal(meetings, present @ present.sum(axis=0))
