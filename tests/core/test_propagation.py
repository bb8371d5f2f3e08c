import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastmut.concurrency import threads
from fastmut.core.propagation import propagate
from fastmut.errors import ConvergenceError, InputError
from tests.core.networks import networks, oracle, oracle_network
from tests.reference import nbs as reference

NORMALIZATIONS = ("random_walk", "symmetric")
PAIR = [[0, 1], [1, 0]]


def path(genes):
    return sparse.diags_array([np.ones(genes - 1)] * 2, offsets=[-1, 1])


@pytest.mark.kernel
@given(
    networks(),
    st.sampled_from([1, 2, 15, 16, 17, 31, 32, 33, 65]),
    st.sampled_from([0, 0.1, 0.5, 0.7, 0.85, 0.99, 0.9999]),
    st.sampled_from(NORMALIZATIONS),
    st.sampled_from([(0,) * 9 + (1,), (0, 1, 2), (0, 0, 0.3, 1.7)]),
)
def test_matches_the_closed_form(adjacency, patients, alpha, normalization, amounts):
    seeds = np.random.default_rng(0).choice(amounts, (patients, len(adjacency)))
    result = propagate(seeds, adjacency, alpha=alpha, normalization=normalization)
    assert result.dtype == np.float32
    assert result.min() >= 0
    np.testing.assert_allclose(result, reference.propagate(seeds, adjacency, alpha, normalization), 2e-6, 2e-6)


@pytest.mark.parametrize(
    ("normalization", "name"), [("random_walk", "propagated"), ("symmetric", "propagated_symmetric")]
)
def test_matches_pynbs(normalization, name):
    result = propagate(oracle("mutations"), oracle_network(), normalization=normalization)
    np.testing.assert_allclose(result, oracle(name), rtol=0, atol=1e-6)


@pytest.mark.parametrize("alpha", [0.7, 0.99])
def test_a_row_is_the_same_bytes_in_any_company(alpha):
    random = np.random.default_rng(1)
    seeds = (random.random((150, 200)) < random.random((150, 1)) ** 4) * random.lognormal(size=(150, 1))
    whole, order = propagate(seeds, path(200), alpha=alpha), random.permutation(150)
    with threads(1):
        assert np.array_equal(propagate(seeds[order], path(200), alpha=alpha), whole[order])
    assert np.array_equal(propagate(seeds[77:78], path(200), alpha=alpha), whole[77:78])


def test_nothing_reaches_empty_patients_or_other_components():
    adjacency = sparse.block_diag([sparse.coo_array(PAIR), PAIR, [[0]]])
    result = propagate([[1, 0, 0, 0, 1], [0, 0, 0, 0, 0]], adjacency, alpha=0.25)
    np.testing.assert_allclose(result, [[0.8, 0.2, 0, 0, 0.75], [0] * 5], rtol=2e-6)


def test_a_hub_too_large_for_the_tolerance_is_right_to_float32():
    leaves = 20_000
    spokes = sparse.csr_array(np.ones((1, leaves)))
    hub = 0.3 * (1 + 0.7 * leaves) / (1 - 0.7**2)
    result = propagate(np.ones((1, leaves + 1)), sparse.block_array([[None, spokes], [spokes.T, None]]))
    np.testing.assert_allclose(result[0], [hub] + [0.3 + 0.7 * hub / leaves] * leaves, rtol=3e-6)


@pytest.mark.parametrize("normalization", NORMALIZATIONS)
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_of_seeds_and_weights_do_not_matter(unit, normalization):
    seeds, adjacency = oracle("mutations"), oracle_network()
    result = propagate(seeds * unit, adjacency * unit**3, normalization=normalization)
    np.testing.assert_allclose(result / unit, propagate(seeds, adjacency, normalization=normalization), atol=2e-6)


def test_a_smaller_tolerance_gives_faint_values_to_full_precision():
    seeds = np.eye(1, 20)
    expected = reference.propagate(seeds, path(20).toarray())
    np.testing.assert_allclose(propagate(seeds, path(20), tol=1e-15), expected, rtol=1e-6)


@pytest.mark.parametrize("form", [np.asfortranarray, sparse.coo_matrix, sparse.csr_array, pd.DataFrame])
def test_any_form_of_input_gives_the_same_and_is_left_alone(form):
    seeds, adjacency = oracle("mutations"), oracle_network().toarray()
    given_seeds = form(seeds.astype(np.float32) * 2)
    assert np.array_equal(propagate(given_seeds, form(adjacency.astype(bool))), propagate(seeds * 2, adjacency))
    assert np.array_equal(sparse.csr_array(given_seeds).toarray(), seeds * 2)


def test_patients_that_float32_leaves_unsettled_are_solved_again(monkeypatch):
    monkeypatch.setattr("fastmut.core.propagation._SWEEPS_PER_CALL", 3)
    seeds = oracle("mutations") * (np.arange(30) % 2)[:, None]
    expected = oracle("propagated") * (np.arange(30) % 2)[:, None]
    np.testing.assert_allclose(propagate(seeds, oracle_network()), expected, rtol=0, atol=1e-6)


def test_no_convergence_is_an_error():
    with pytest.raises(ConvergenceError, match="lower alpha or raise tol"):
        propagate(np.eye(1, 50), path(50), alpha=1 - 1e-12)


@pytest.mark.kernel
@given(networks(sizes=(2, 3, 9)), st.integers(0, 99), st.integers(0, 99))
def test_an_asymmetry_is_refused_and_located(adjacency, row, skip):
    row %= len(adjacency)
    column = (row + 1 + skip % (len(adjacency) - 1)) % len(adjacency)
    adjacency[row, column] = 1 + skip if adjacency[row, column] == 0 else adjacency[row, column] * (skip % 2) * 2
    with pytest.raises(InputError, match=rf"adjacency\[{row}, {column}\].*undirected"):
        propagate(np.ones((1, len(adjacency))), adjacency)


@pytest.mark.parametrize(
    ("seeds", "adjacency", "options", "message"),
    [
        ([[1, np.nan]], PAIR, {}, r"mutations\[0, 1\] is nan"),
        ([[1, -2]], PAIR, {}, "is -2; negative"),
        ([[1, 0]], [[0, -1], [-1, 0]], {}, r"adjacency\[0, 1\] is -1"),
        ([[1, 0, 0]], PAIR, {}, "3 columns but adjacency has 2 genes"),
        ([[1, 0]], [[0, 1]], {}, "square"),
        ([[1, 0]], PAIR, {"alpha": 1}, "alpha must be at least 0 and below 1"),
        ([[1, 0]], PAIR, {"tol": 0}, "tol must be above 0"),
        ([[1, 0]], PAIR, {"normalization": "rows"}, "'random_walk', 'symmetric'"),
    ],
)
def test_bad_arguments_are_named(seeds, adjacency, options, message):
    with pytest.raises(InputError, match=message):
        propagate(seeds, adjacency, **options)
