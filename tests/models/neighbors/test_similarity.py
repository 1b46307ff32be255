import numpy as np
import pytest
from scipy.sparse import csr_array

from app.compute.pool import Pool
from app.data.interactions import SparseRows
from app.models.context import Context
from app.models.neighbors import blocks
from app.models.neighbors.similarity import Search, cosine_neighbors
from tests.support.neighborhoods import row_similarities


def sparse(dense):
    matrix = csr_array(dense, dtype=np.float32)
    return SparseRows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)


def random_matrix(density):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(70, 40)) * (rng.random((70, 40)) < density)
    dense[3] = 0
    return dense


def assert_best(found, similarities, keep, floor=0):
    np.fill_diagonal(similarities, 0)
    for row, expected in enumerate(similarities):
        indices, values = found.columns[found.span(row)], found.values[found.span(row)]
        best = np.sort(expected[(expected > floor) & (expected != 0)])[::-1][:keep]
        np.testing.assert_allclose(values, best, atol=1e-5)
        np.testing.assert_allclose(values, expected[indices], atol=1e-5)
        assert len(set(indices)) == len(indices)


@pytest.mark.parametrize("density", [0.05, 0.5])
@pytest.mark.parametrize("keep", [1, 7, 500])
def test_cosine_matches_numpy(density, keep):
    dense = random_matrix(density)
    norms = np.linalg.norm(dense, axis=1)
    found = cosine_neighbors(sparse(dense), sparse(dense.T), keep, Context(), shrinkage=0.5)
    assert_best(found, dense @ dense.T / (np.outer(norms, norms) + 0.5), keep)


@pytest.mark.parametrize("density", [0.05, 0.5])
@pytest.mark.parametrize(("keep", "floor"), [(7, 0), (50, -1), (500, 0.2)])
def test_similarity_over_shared_entries_matches_numpy(density, keep, floor):
    dense = random_matrix(density)
    expected = row_similarities(np.where(dense != 0, dense, np.nan), 3)
    found = Search(sparse(dense.T), len(dense), keep, 3, floor).for_all(sparse(dense), Context())
    assert_best(found, expected, keep, floor)


def test_the_lower_index_wins_a_tie():
    dense = np.ones((6, 2))
    found = cosine_neighbors(sparse(dense), sparse(dense.T), 2, Context())
    assert found.columns.reshape(6, 2).tolist() == [[1, 2], [0, 2], *[[0, 1]] * 4]


def test_blocks_and_threads_change_nothing_and_progress_is_reported(monkeypatch):
    dense = random_matrix(0.5)
    whole = cosine_neighbors(sparse(dense), sparse(dense.T), 9, Context())
    monkeypatch.setattr(blocks, "_BLOCK_WORK", 1)
    monkeypatch.setattr(blocks, "_BLOCKS_PER_THREAD", 1)
    reports = []
    cut = cosine_neighbors(sparse(dense), sparse(dense.T), 9, Context(Pool(2), reports.append))
    np.testing.assert_equal(vars(cut), vars(whole))
    assert len(reports) > 2
    assert reports == sorted(reports)
