import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmut
from fastmut.analysis.stability import draw_subsamples, measure_stability, score_runs
from tests import cohorts


def test_scores_of_two_runs_worked_by_hand():
    labels = np.array([0, 0, 0, 1, 1, 1])
    found = score_runs(labels, np.array([[1, 1, 1, 0, 0, -1], [0, 0, 1, 1, -1, -1]]))
    np.testing.assert_array_equal(found.confidence, [1, 1, 0.5, 1, 1, np.nan])
    np.testing.assert_allclose(found.by_subtype, [(1 + 2 / 3) / 2, (1 + 1 / 2) / 2])


@given(st.integers(2, 3000), st.floats(0.75, 100), st.integers(0, 99))
def test_subsamples_cover_everyone_without_repeats(n, budget, seed):
    subsamples = draw_subsamples(n, budget, 2, seed)
    assert all(len(set(rows)) == len(rows) >= 2 for rows in subsamples)
    assert np.bincount(np.concatenate(subsamples), minlength=n).min() >= 3


def test_large_cohorts_cost_less_than_one_fit():
    assert sum(len(rows) ** 2 for rows in draw_subsamples(50_000, 0.75, 4, 0)) < 0.8 * 50_000**2


@pytest.mark.parametrize(("separation", "low", "high"), [(2.0, 0.97, 1.0), (0.0, 0.0, 0.7)])
def test_real_subtypes_are_stable_and_noise_is_not(separation, low, high):
    truth = np.arange(120) % 4
    model = fastmut.SNF().fit(cohorts.view(range(120), truth, 0, separation=separation))
    found = measure_stability(model.space_, {4: model.labels_[model.fitted_rows_]}, seed=0, n_jobs=None)[4]
    assert low <= found.by_subtype.mean() <= high


def test_a_subtype_of_one_has_no_stability():
    np.testing.assert_array_equal(score_runs(np.array([0, 0, 1]), np.array([[0, 0, 1]])).by_subtype, [1, np.nan])
