import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from threadpoolctl import threadpool_limits

from fastmut.concurrency import threads
from fastmut.core.lowrank import low_rank, project
from fastmut.errors import InputError
from tests.data import shared
from tests.reference import lowrank as reference

KINDS = ["binary", "gaussian", "poisson"]


def made_up(kinds, patients, features, missing=0.0):
    random = np.random.default_rng(patients * features)
    scores, views = random.normal(size=(patients, 2)) * [1, 0.6], []
    for kind in kinds:
        theta = scores @ random.normal(size=(2, features))
        draws = {
            "binary": random.random(theta.shape) < expit(theta - 1),
            "gaussian": random.normal(theta + 1e6),
            "poisson": random.poisson(np.exp(theta / 2 + 1)),
        }
        views.append(np.where(random.random(theta.shape) < missing, np.nan, draws[kind]))
    return views


def assert_same_up_to_sign(ours, theirs, tolerance):
    signs = np.where((ours * theirs).sum(axis=0) < 0, -1, 1)
    np.testing.assert_allclose(ours * signs, theirs, rtol=0, atol=tolerance * max(1, np.abs(theirs).max()))


@pytest.mark.kernel
@given(
    st.lists(st.sampled_from(KINDS), min_size=1, max_size=3),
    st.sampled_from([5, 15, 16, 17, 33, 90]),
    st.sampled_from([7, 8, 9, 40, 150]),
    st.integers(1, 4),
    st.sampled_from([0, 0.2]),
)
def test_matches_full_decompositions(kinds, patients, features, rank, missing):
    views = made_up(kinds, patients, features, missing)
    fit, (coordinates, potential, updates) = low_rank(views, kinds, rank), reference.low_rank(views, kinds, rank)
    assert fit.updates == updates
    assert fit.potential == pytest.approx(potential, abs=1e-5)
    assert_same_up_to_sign(fit.coordinates, coordinates, 1e-3)


@pytest.mark.parametrize(("name", "count"), [("binary_gaussian", 2), ("all_three", 3)])
def test_matches_the_r_package(name, count):
    folder = shared("oracle/lracluster")
    views = [np.loadtxt(folder / f"{kind}.tsv").T for kind in KINDS[:count]]
    fits = [low_rank(views, KINDS[:count], rank) for rank in range(1, 5)]
    expected = pd.read_csv(folder / "potential.tsv", sep="\t", index_col=0).loc[name]
    assert [fit.updates for fit in fits] == list(expected.updates)
    np.testing.assert_allclose([fit.potential for fit in fits], expected.potential_fixed_step, atol=1e-6)
    assert_same_up_to_sign(fits[1].coordinates, np.loadtxt(folder / f"coordinates_{name}_r2.tsv"), 1e-5)


@pytest.mark.parametrize(
    ("patients", "features", "rank"), [(2, 1, 1), (2, 9, 2), (40, 2, 2), (40, 3, 2), (60, 200, 10), (50, 45, 45)]
)
def test_ranks_up_to_the_largest_that_the_data_allows(patients, features, rank):
    views = made_up(["gaussian"], patients, features)
    expected = reference.low_rank(views, ["gaussian"], rank)[0]
    assert_same_up_to_sign(low_rank(views, ["gaussian"], rank).coordinates, expected, 1e-4)


def test_axes_of_very_different_sizes_are_each_accurate():
    views = made_up(["gaussian"] * 2, 60, 50)
    views[0][:, 0] *= 1000
    expected = reference.low_rank(views, ["gaussian"] * 2, 2)[0]
    sizes = np.abs(expected).max(axis=0)
    assert_same_up_to_sign(low_rank(views, ["gaussian"] * 2, 2).coordinates / sizes, expected / sizes, 1e-2)


def test_constant_data_explains_nothing():
    fit = low_rank([np.ones((20, 5))], ["gaussian"], 2)
    assert fit.potential == 0
    assert not fit.coordinates.any()
    assert not project(fit, [np.eye(5)]).any()


@pytest.mark.parametrize("rank", [2, 10])
def test_threads_and_sparsity_change_nothing_and_identical_patients_stay_identical(rank):
    views = [view[np.arange(701) % 650] for view in made_up(KINDS, 650, 260, 0.05)]
    fit = low_rank(views, KINDS, rank)
    with threads(1), threadpool_limits(1):
        assert np.array_equal(low_rank(list(map(sparse.csr_array, views)), KINDS, rank).coordinates, fit.coordinates)
    assert np.array_equal(fit.coordinates[650:], fit.coordinates[:51])
    placed = project(fit, views)
    np.testing.assert_allclose(placed, fit.coordinates, atol=2e-3 * np.abs(placed).max())
    assert np.array_equal(project(fit, [view[600:601] for view in views]), placed[600:601])


@pytest.mark.kernel
@given(st.sampled_from([1, 2, 15, 16, 17]), st.integers(1, 3), st.sampled_from([0, 0.3]))
def test_projected_patients_are_unmoved_by_an_update(new, rank, missing):
    views = made_up(KINDS, 60 + new, 21, missing)
    views[0][-1] = 1  # far from every training patient, so Newton's method overshoots
    fit = low_rank([view[:60] for view in views], KINDS, rank)
    placed, step = project(fit, [view[60:] for view in views]), 0
    for view, kind, offsets, loadings in zip(views, KINDS, fit.offsets, fit.loadings, strict=True):
        steps, _ = reference.compare(view[60:] + (kind == "poisson"), offsets + placed @ loadings.T, kind)
        step += np.nan_to_num(steps) @ loadings
    updated = (placed + step) * fit.singular_values / (fit.singular_values + fit.shrinkage)
    np.testing.assert_allclose(updated, placed, atol=1e-4)


def test_an_absent_view_is_a_view_of_missing_values():
    views = made_up(KINDS, 40, 30)
    fit, gaps = low_rank(views, KINDS, 2), np.full((40, 30), np.nan)
    assert np.array_equal(project(fit, [views[0], None, views[2]]), project(fit, [views[0], gaps, views[2]]))
    assert not project(fit, [gaps, None, None]).any()
    with pytest.raises(InputError, match=r"views\[1\] has 29 features but the fit had 30"):
        project(fit, [None, gaps[:, 1:], None])


@pytest.mark.parametrize(
    ("views", "kinds", "message"),
    [
        ([np.eye(4) * 2], ["binary"], r"views\[0\] holds 2, but a binary view"),
        ([-sparse.eye_array(4)], ["poisson"], "holds -1, but a poisson view"),
        ([np.full((4, 4), np.inf)], ["gaussian"], "holds inf"),
        ([np.eye(4)], ["normal"], r"kinds\[0\] must be one of"),
        ([np.eye(4)], KINDS, "1 views and 3 kinds"),
        ([np.eye(4), np.eye(5)], KINDS[:2], r"\[4, 5\] rows"),
        ([np.eye(4), None], KINDS[:2], "every view is needed"),
        ([np.ones((4, 4))], ["binary"], "0 usable features"),
    ],
)
def test_bad_arguments_are_named(views, kinds, message):
    with pytest.raises(InputError, match=message):
        low_rank(views, kinds, 2)
