import numpy as np

from app.kernels.similarity import row_norms


def test_row_norms_match_their_twin():
    starts, values = np.array([0, 2, 2, 5]), np.float32([3, 4, 1e20, -1e20, 0.5])
    expected = [np.linalg.norm(row) for row in np.split(values.astype(float), starts[1:-1])]
    np.testing.assert_allclose(row_norms((starts, np.zeros(5, np.uint32), values)), expected, 1e-6)
