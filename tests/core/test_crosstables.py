import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastmut import threads
from fastmut.core.crosstables import TableTest, fisher, stratified_independence
from tests.data import shared
from tests.reference import survival as reference

seeds = st.integers(0, 2**32 - 1)


def made_up(shape, n, seed):
    rng = np.random.default_rng(seed)
    return rng.multinomial(n, rng.dirichlet(np.ones(np.prod(shape)))).reshape(shape)


tables = st.builds(made_up, st.sampled_from([(2, 2), (2, 4), (4, 2), (3, 3)]), st.integers(1, 16), seeds)


@given(tables)
def test_listing_matches_the_reference(table):
    assert fisher(table) == TableTest(pytest.approx(reference.fisher(table), rel=1e-9))


@pytest.mark.kernel
@given(st.sampled_from([(2, 2), (2, 3), (4, 2), (3, 3)]), st.sampled_from([12, 63, 64, 65]), seeds)
def test_sampling_matches_listing(shape, n, seed):
    table = made_up(shape, n, seed) + np.eye(*shape, dtype=int)
    exact, sampled = fisher(table, most_listed=10**7), fisher(table, seed=seed, most_listed=0)
    assert exact.resamples == 0
    assert reference.is_near(sampled.p_value, exact.p_value, sampled.resamples)


@pytest.mark.kernel
@given(st.sampled_from([(2, 2, 2), (3, 2, 2), (2, 3, 2), (2, 2, 3), (2, 3, 3)]), st.integers(2, 14), seeds)
def test_permuting_within_strata_matches_the_reference(shape, n, seed):
    strata = made_up(shape, n, seed)
    exact, sampled = reference.stratified_independence(strata), stratified_independence(strata, seed=seed)
    assert sampled is None if exact is None else reference.is_near(sampled.p_value, exact, sampled.resamples)


def test_equals_fisher_test():
    for row in pd.read_table(shared("oracle/fisher/tables.tsv")).itertuples():
        test = fisher(np.array(row.counts_by_row.split(","), int).reshape(row.rows, row.cols))
        if test.resamples:
            assert reference.is_near(test.p_value, row.p, test.resamples)
        else:
            assert test.p_value == pytest.approx(row.p, rel=1e-6)


@pytest.mark.parametrize("table", [[[30_000, 20_000], [29_500, 20_500]], [[200, 3], [5, 180]], [[1, 9], [3, 90_000]]])
def test_two_by_two_is_exact_at_any_size(table):
    assert fisher(np.array(table)) == TableTest(pytest.approx(stats.fisher_exact(table).pvalue, rel=1e-6, abs=0))


def test_sampling_depends_on_the_seed_alone():
    table = np.random.default_rng(0).poisson(12, (4, 5))
    first = fisher(table, seed=3)
    for count in (1, 2):
        with threads(count):
            assert fisher(table[::-1, ::-1].T, seed=3) == first
    assert fisher(table, seed=4) != first


def test_an_overwhelming_association_is_never_zero():
    assert fisher(np.eye(5, dtype=int) * 50 + 1) == TableTest(1e-5, at_floor=True, resamples=99_999)
    assert fisher(np.eye(2, dtype=int) * 5000).p_value > 0


def test_an_association_that_only_the_strata_make_is_not_found():
    strata = np.array([[[81, 9], [9, 1]], [[1, 9], [9, 81]]])
    assert fisher(strata.sum(axis=0)).p_value < 1e-10
    assert stratified_independence(strata).p_value == 1
