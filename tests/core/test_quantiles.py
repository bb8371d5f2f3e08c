import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from fastmut.concurrency import threads
from fastmut.core.quantiles import quantile_normalise, quantile_reference
from fastmut.errors import InputError
from tests.core.networks import oracle
from tests.reference import nbs as reference

VALUES = st.sampled_from([0.0, -0.0, 1.0, -1.0]) | st.floats(-100, 100, width=32)


@pytest.mark.kernel
@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=35), elements=VALUES))
def test_matches_the_reference(profiles):
    np.testing.assert_allclose(quantile_normalise(profiles), reference.quantile_normalise(profiles), 1e-6, 1e-12)


def test_matches_pynbs_on_ties():
    np.testing.assert_allclose(quantile_normalise(oracle("ties_input")), oracle("ties_quantile_normalised"), 1e-6)


def test_matches_pynbs_wherever_rounding_does_not_decide_the_rank():
    profiles = oracle("propagated")
    gaps = np.abs(profiles[:, :, None] - profiles[:, None, :])
    clear = ~((gaps > 0) & (gaps < 2e-7 * profiles[:, :, None])).any(axis=2)
    assert clear.mean() > 0.9
    np.testing.assert_allclose(quantile_normalise(profiles)[clear], oracle("quantile_normalised")[clear], 1e-6)


def test_threads_stored_references_and_overwriting_change_nothing():
    profiles = np.random.default_rng(0).random((700, 7001), np.float32).round(3)
    original, expected = profiles.copy(), quantile_normalise(profiles)
    assert np.array_equal(profiles, original)
    np.testing.assert_allclose(expected, reference.quantile_normalise(profiles), 1e-6)
    assert np.array_equal(quantile_normalise(profiles[5:6], quantile_reference(profiles)), expected[5:6])
    with threads(1):
        assert quantile_normalise(profiles, overwrite=True) is profiles
    assert np.array_equal(profiles, expected)


@pytest.mark.parametrize(
    ("profiles", "targets", "message"),
    [
        ([[1, np.nan]], None, r"profiles\[0, 1\] is nan"),
        ([[np.inf, 1]], [0, 1], r"profiles\[0, 0\] is inf"),
        ([[1, 2]], [0, 1, 2], "each of 2 genes"),
        ([[1, 2]], [0, np.nan], r"reference\[1\] is nan"),
    ],
)
def test_bad_arguments_are_named(profiles, targets, message):
    with pytest.raises(InputError, match=message):
        quantile_normalise(profiles, targets)
