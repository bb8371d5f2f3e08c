import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmut import threads
from fastmut.core import singular
from fastmut.core.singular import leading_scores
from tests.reference.signature import leading_score

pytestmark = pytest.mark.kernel
seeds = st.integers(1, 2**32 - 1)


def assert_parallel(score, expected, tolerance=1e-3):
    np.testing.assert_allclose(score * np.sign(score @ expected), expected, atol=tolerance)


@given(seeds, st.sampled_from([1, 2, 3, 17, 90]), st.sampled_from([3, 4, 16, 33, 200]), st.sampled_from([0, 1, 30]))
def test_scores_equal_the_svd_of_the_chosen_genes_and_patients(seed, size, n, strength):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(100, n)) + strength * np.outer(rng.normal(size=100), rng.normal(size=n))
    sets = [rng.choice(100, size, replace=False) for _ in range(3)]
    keep = rng.permuted(np.tile(np.arange(n) < max(2, 0.75 * n), (3, 1)), axis=1)
    for score, genes, kept in zip(leading_scores(z, sets, keep), sets, keep, strict=True):
        assert_parallel(score[kept], leading_score(z[np.ix_(genes, kept)]))
        assert not score[~kept].any()


def test_a_basis_that_is_too_short_restarts(monkeypatch):
    monkeypatch.setattr(singular, "_STEPS", 6)
    z = np.random.default_rng(1).normal(size=(60, 80))
    assert_parallel(leading_scores(z, [np.arange(60)])[0], leading_score(z))


def test_tied_singular_values_give_a_vector_of_their_plane():
    z = np.array([[1, -1, 1, -1], [1, 1, -1, -1]])
    (score,) = leading_scores(z, [np.arange(2)])
    np.testing.assert_allclose(z.T @ z @ score, 4 * score, atol=1e-5)
    assert score.std(ddof=1) == pytest.approx(1, abs=1e-5)


def test_no_genes_and_flat_genes_score_0():
    z = np.array([[0.0] * 5, [0, 0, 0, 0, 1]])
    assert not leading_scores(z, [np.arange(0), np.arange(1), np.arange(2)], np.arange(5) < 4).any()


def test_scores_are_the_same_on_any_number_of_threads():
    z, sets = np.random.default_rng(1).normal(size=(40, 2000)), [np.arange(size) for size in range(1, 41)] * 2
    with threads(1):
        expected = leading_scores(z, sets)
    with threads(2):
        np.testing.assert_array_equal(leading_scores(z, sets), expected)
