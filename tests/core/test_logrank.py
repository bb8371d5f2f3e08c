import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from fastmut import InputError, logrank, threads
from fastmut.analysis.contrasts import splits
from fastmut.core.logrank import Comparison
from fastmut.core.permutation import lane_states, permute_until_clear, shuffles
from fastmut.core.risk_sets import RiskSets
from fastmut.kernels.permutations import WIDTH
from fastmut.kernels.streams import draw_to_front
from tests.data import shared
from tests.reference import survival as reference

seeds = st.integers(0, 2**32 - 1)
cohorts = st.builds(
    reference.made_up,
    st.sampled_from([7, 8, 17, 63, 64, 65, 130]),
    st.integers(2, 7),
    seeds,
    st.sampled_from([1, 2, 5]),
    st.sampled_from([1, 3, 20, 10**6]),
)


def compared(time, event, groups, strata):
    risk, order = RiskSets.sort(time, event, strata)
    return Comparison(risk, risk.rank_groups(groups[order])[0], splits(groups.max() + 1))


def expected(comparison, labels):
    risk = comparison.risk
    return reference.statistics(risk.time, risk.event, labels, risk.stratum, comparison.contrasts)


@given(cohorts)
def test_the_statistic_matches_the_reference(cohort):
    comparison = compared(*cohort)
    statistic, df = reference.logrank(*cohort)
    assert (comparison.statistic, comparison.df) == (pytest.approx(statistic, abs=1e-8), df)
    contrasts = [comparison.contrast(side)[1] for side in comparison.contrasts]
    np.testing.assert_allclose(contrasts, expected(comparison, comparison.codes)[2:], atol=1e-8)


@pytest.mark.kernel
@settings(max_examples=25)
@given(cohorts, st.sampled_from([1, 63, 64, 65, 129]), seeds)
def test_the_kernel_matches_the_reference_on_given_labels(cohort, count, seed):
    comparison = compared(*cohort)
    labels = comparison.codes[shuffles(np.random.default_rng(seed), comparison.risk.stratum, count)]
    found = comparison.statistics(labels.astype(np.int8))
    assert len(found) == count
    for row in {0, count - 1}:
        np.testing.assert_allclose(found[row], expected(comparison, labels[row]), rtol=1e-4, atol=1e-4)


@pytest.mark.kernel
@settings(max_examples=25)
@given(cohorts, st.sampled_from([1, 63, 64, 65, 129]), seeds)
def test_the_kernel_draws_the_labels_that_the_reference_draws(cohort, count, seed):
    comparison = compared(*cohort)
    states = lane_states(np.random.default_rng(seed), count).reshape(-1, 4, WIDTH).transpose(0, 2, 1).reshape(-1, 4)
    labels = [reference.drawn_labels(comparison.codes, comparison.risk.stratum, state) for state in states[:count]]
    hits = (comparison.statistics(np.array(labels, np.int8)) >= comparison.bars()).sum(axis=0)
    tally = comparison.permute(seed, count)
    assert (tally.hits.tolist(), tally.permutations) == (hits.tolist(), count)


@pytest.mark.kernel
@settings(max_examples=12)
@given(st.integers(2, 3), seeds, st.integers(1, 2), st.sampled_from([3, 100]))
def test_p_values_match_those_of_every_arrangement(k, seed, strata, distinct_times):
    comparison = compared(*reference.made_up(7, k, seed, strata, distinct_times))
    assume(comparison.df)
    every = [expected(comparison, moved) for moved in reference.arrangements(comparison.codes, comparison.risk.stratum)]
    exact = (np.array(every) >= expected(comparison, comparison.codes) - 1e-9).mean(axis=0)
    tally = comparison.permute(seed)
    assert all(reference.is_near(tally.p_value(which), p, tally.permutations) for which, p in enumerate(exact))


@pytest.mark.kernel
@given(st.integers(1, 70), st.floats(0, 1), st.integers(0, 2**64 - 1))
def test_a_partial_shuffle_matches_the_reference(n, share, state):
    values, count = np.arange(n), round(share * n)
    after = draw_to_front(values, count, np.uint64(state))
    assert (values.tolist(), after) == reference.draw_to_front(range(n), count, state)


@pytest.mark.parametrize("k", [3, 100])
def test_float32_keeps_a_small_group_in_a_large_cohort(k):
    time, event, groups, strata = reference.made_up(100_000, k - 1, 0, strata=3, distinct_times=5000)
    groups[:3], time[:3], event[:3] = k - 1, 300, True
    comparison = compared(time, event, groups, strata)
    found = comparison.statistics(comparison.codes.astype(np.int8)[None])[0]
    assert found[0] == pytest.approx(comparison.statistic, rel=2e-3)
    assert found[1] == pytest.approx(comparison.contrast((0,))[1], rel=2e-3)


@pytest.mark.parametrize("test", ["plain", "stratified", "group1_vs_rest"])
def test_equals_survdiff(test):
    data = pd.read_table(shared("oracle/survival/data.tsv"))
    theirs = pd.read_table(shared("oracle/survival/logrank.tsv"), index_col="test").loc[test]
    groups = data["group"] == 1 if test == "group1_vs_rest" else data["group"]
    ours = logrank(data["time"], data["event"], groups, strata=data["stratum"] if test == "stratified" else None)
    assert [ours.statistic, ours.df, ours.p_asymptotic] == pytest.approx(theirs.tolist(), rel=1e-9)


def test_reproduces_the_p_values_that_pynbs_published():
    folder = shared("cohorts/nbs_published")
    published = pd.read_table(folder / "published_logrank.tsv").query("reproduces == 'yes'")
    assert len(published) == 11
    for row in published.itertuples():
        labels = pd.read_csv(folder / "assignments" / row.assignments, header=None, index_col=0)[1]
        data = pd.read_csv(folder / "survival" / row.survival, index_col=0).join(labels, how="inner")
        time = data["overall_survival"].rank()  # a few are negative, and pyNBS kept them
        test = logrank(time, data["vital_status"], data[1], max_permutations=1)
        assert test.p_asymptotic == pytest.approx(row.published_p, rel=1e-5)


def test_the_result_depends_on_the_seed_alone():
    time, event, groups, strata = reference.made_up(150, 4, 1, strata=3, distinct_times=20)
    first, order = logrank(time, event, groups, strata=strata, seed=5), np.random.default_rng(0).permutation(150)
    for count in (1, 2):
        with threads(count):
            assert logrank(time, event, groups, strata=strata, seed=5) == first
    renamed = [["d", "a", "c", "b"][group] for group in groups[order]]
    assert logrank(time[order] / 365, event[order], renamed, strata=strata[order], seed=5) == first
    assert logrank(time, event, groups, strata=strata, seed=6).p_value != first.p_value


@pytest.mark.parametrize(("limit", "floor"), [(None, 1e-6), (99, 0.01)])
def test_an_overwhelming_difference_is_a_bound_and_not_zero(limit, floor):
    test = logrank(np.arange(100), np.ones(100), np.arange(100) < 50, max_permutations=limit)
    assert (test.p_value, test.at_floor) == (floor, True)


def test_one_early_death_is_no_more_than_one_chance_in_n():
    test = logrank(np.arange(50), np.ones(50), np.arange(50) == 0)
    assert test.p_asymptotic < 1e-10
    assert reference.is_near(test.p_value, 1 / 50, test.permutations)
    assert not test.at_floor


@pytest.mark.parametrize(
    ("p", "least", "most"), [(0.5, 9_000, 17_000), (0.001, 380_000, 420_000), (0.05, 10**6, 10**6)]
)
def test_permutations_stop_once_the_answer_is_clear(p, least, most):
    rng = np.random.default_rng(0)
    tally = permute_until_clear(lambda count: np.array([int(p * count + rng.random())]), 10**6, 2**15)
    assert least <= tally.permutations <= most


def test_a_vast_limit_costs_nothing():
    time, event, groups, _ = reference.made_up(60, 2, 0)
    assert logrank(time, event, groups, max_permutations=10**18) == logrank(time, event, groups)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": [1, 2, -3, 4]}, r"time\[2\] is -3; negative"),
        ({"time": [1, np.nan, 3, 4]}, r"time\[1\] is nan"),
        ({"time": [1, 2, 3, np.inf]}, "finite"),
        ({"time": [[1, 2], [3, 4]]}, "one number per patient"),
        ({"time": list("abcd")}, "time must be .* numbers"),
        ({"event": [1, 2, 2, 1]}, "pass event == 2"),
        ({"event": [1, None, 0, 1]}, "event .* got nan"),
        ({"event": pd.array([True, None, False, True])}, "event .* missing"),
        ({"event": [1, 0, 1]}, "event must hold one value for each of the 4 times"),
        ({"event": [0, 0, 0, 0]}, "there are no events"),
        ({"groups": [1, 1, 1, 1]}, "from 2 to 100 different labels, got 1"),
        ({"groups": "abab"}, "groups must hold one value for each"),
        ({"groups": ["a", None, "a", "b"]}, "groups has missing values"),
        ({"groups": np.array([1, np.nan, 1, 2])}, "groups has missing values"),
        ({"groups": pd.array(["a", None, "a", "b"])}, "groups has missing values"),
        ({"strata": [1, 2]}, "strata must hold one value for each"),
        ({"strata": list("abab")}, "no death occurred while two groups were at risk"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"max_permutations": 0}, "max_permutations must be a whole number from 1"),
        ({"time": [], "event": [], "groups": []}, "got 0"),
        ({"time": range(101), "event": [1] * 101, "groups": range(101)}, "got 101"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        logrank(**{"time": [1, 2, 3, 4], "event": [1, 1, 0, 1], "groups": list("abab")} | change)
