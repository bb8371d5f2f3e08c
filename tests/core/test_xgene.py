import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastmut import InputError, threads, xgene_similarity
from fastmut.core import xgene
from fastmut.core.xgene import TumourScorer
from tests.reference.xgene import greedy_pairs, tumour_similarity

seeds = st.integers(0, 2**32 - 1)
pair_counts = st.sampled_from([1, 2, 2, 2, 3, 4, 7, 1000])


def made_up(seed, n_patients, n_genes, levels=4):
    """With few levels, most gene pairs tie. Tumours run from empty to heavily mutated."""
    rng = np.random.default_rng(seed)
    similarity = rng.integers(0, levels, (n_genes, n_genes)).astype(np.float32) / levels
    return rng.random((n_patients, n_genes)) < rng.random((n_patients, 1)) ** 3, np.minimum(similarity, similarity.T)


@pytest.mark.kernel
@given(
    seeds,
    st.sampled_from([(1, 1), (2, 17), (15, 16), (16, 33), (63, 2), (64, 16), (65, 17), (130, 3)]),
    st.sampled_from([1, 2, 15, 16, 17, 40]),
    st.sampled_from([2, 4, 10**6]),
    pair_counts,
)
def test_blocks_match_the_reference(seed, shape, n_genes, levels, n_pairs):
    mutations, similarity = made_up(seed, sum(shape), n_genes, levels)
    rows, columns = np.split(mutations, [shape[0]])
    found = TumourScorer(similarity, n_pairs).block(rows, columns)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, tumour_similarity(rows, columns, similarity, n_pairs), rtol=2e-6)


@pytest.mark.kernel
@given(seeds, st.sampled_from([1, 2, 16, 64, 65, 200]), pair_counts)
def test_every_method_gives_the_same_symmetric_bytes(seed, n_patients, n_pairs):
    mutations, similarity = made_up(seed, n_patients, 20, levels=7)
    scorer = TumourScorer(similarity, n_pairs)
    square, whole = scorer.square(mutations), scorer.block(mutations, mutations)
    np.testing.assert_array_equal(whole, whole.T)
    np.testing.assert_array_equal(square, whole)
    np.testing.assert_array_equal(scorer.block(mutations[::3], mutations[::-2]), square[::3, ::-2])
    np.testing.assert_array_equal(scorer.distances(mutations), 1 - square)


@given(seeds, pair_counts)
def test_pairs_explain_the_score(seed, n_pairs):
    mutations, similarity = made_up(seed, 2, 30)
    own, other = map(np.flatnonzero, mutations)
    scorer = TumourScorer(similarity, n_pairs)
    pairs = scorer.pairs(own[::-1], other)
    assert pairs == greedy_pairs(similarity, own, other, n_pairs)
    assert sum(value for *_, value in pairs) / n_pairs == pytest.approx(scorer.square(mutations)[0, 1])


def test_choice_is_greedy_and_missing_pairs_count_zero():
    similarity = np.array([[0, 0, 0.9, 0.8], [0, 0, 0.8, 0.1], [0.9, 0.8, 0, 0], [0.8, 0.1, 0, 0]])
    found = xgene_similarity([[1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 0], [0, 0, 0, 0]], similarity)
    np.testing.assert_allclose(found[0], [0, (0.9 + 0.1) / 2, 0.9 / 2, 0])


@pytest.mark.parametrize("n_pairs", [2, 3])
def test_thousands_of_genes(n_pairs):
    rng = np.random.default_rng(0)
    similarity = np.maximum.outer(*[rng.random(2500, np.float32)] * 2)
    mutations = rng.random((20, 2500)) < 0.01
    expected = tumour_similarity(mutations, mutations, similarity, n_pairs)
    np.testing.assert_allclose(xgene_similarity(mutations, similarity, n_pairs=n_pairs), expected, rtol=1e-6)


@pytest.mark.parametrize("n_pairs", [2, 3])
def test_threads_and_batches_change_nothing(n_pairs, monkeypatch):
    mutations, similarity = made_up(0, 2700, 12)
    expected = xgene_similarity(mutations, similarity, n_pairs=n_pairs)
    with threads(1):
        np.testing.assert_array_equal(xgene_similarity(mutations, similarity, n_pairs=n_pairs), expected)
    monkeypatch.setattr(xgene, "_STEPS_PER_CALL", 1)
    np.testing.assert_array_equal(xgene_similarity(mutations, similarity, n_pairs=n_pairs), expected)


@pytest.mark.parametrize(
    "form", [np.asfortranarray, sparse.coo_matrix, sparse.csc_array, pd.DataFrame, np.ndarray.tolist]
)
def test_any_container_and_counts(form):
    mutations, similarity = made_up(1, 30, 9)
    expected = xgene_similarity(mutations, similarity)
    np.testing.assert_array_equal(xgene_similarity(form(3 * mutations), form(similarity)), expected)


def test_data_frames_are_matched_by_gene():
    mutations, similarity = made_up(2, 30, 4)
    table, named = pd.DataFrame(mutations, columns=list("ABCD")), pd.DataFrame(similarity, [*"ABCD"], [*"ABCD"])
    np.testing.assert_array_equal(xgene_similarity(table[[*"DBAC"]], named), xgene_similarity(mutations, similarity))
    with pytest.raises(InputError, match="D is in only one"):
        xgene_similarity(table.rename(columns={"D": "E"}), named)


def test_rounding_in_gene_similarity_is_levelled_on_a_copy():
    mutations, similarity = made_up(3, 40, 20)
    similarity += np.tril(np.full_like(similarity, 1e-6))
    before = similarity.copy()
    found = xgene_similarity(mutations, similarity)
    np.testing.assert_array_equal(found, found.T)
    np.testing.assert_array_equal(similarity, before)


def test_scorer_survives_pickling():
    mutations, similarity = made_up(4, 10, 5)
    scorer = TumourScorer(similarity, 3)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(scorer)).square(mutations), scorer.square(mutations))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xgene_similarity([[1, 0]], np.eye(3)), "2 genes .* has 3"),
        (lambda: xgene_similarity([[1, np.nan]], np.eye(2)), r"mutations\[0, 1\] is nan"),
        (lambda: xgene_similarity([[1, 0]], [[1, -0.5], [-0.5, 1]]), r"gene_similarity\[0, 1\] is -0.5"),
        (lambda: xgene_similarity([[1, 0]], [[1, 0.5], [0.2, 1]]), r"symmetric, but \[0, 1\] is 0.5"),
        (lambda: xgene_similarity([[1, 0]], np.ones((2, 3))), "square"),
        (lambda: xgene_similarity([[1, 0]], np.eye(2), n_pairs=0), "n_pairs"),
        (lambda: TumourScorer(np.broadcast_to(0.0, (32_001, 32_001))), "32,000 genes, got 32,001"),
        (lambda: TumourScorer(sparse.eye_array(10**6)), "32,000 genes"),
        (lambda: TumourScorer(2 * np.eye(2)).distances([[1, 0]]), "at most 1, got 2"),
        (lambda: TumourScorer(np.eye(2)).pairs([0], [2]), "from 0 to 1, got 2"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
