import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastmut.analysis.associations import associate
from fastmut.analysis.outcomes import NotTestable
from fastmut.analysis.statistics import fdr, format_p, state_p
from fastmut.cohort import Clinical
from tests.reference import survival as reference


def associations(labels, strata=None, **columns):
    clinical = Clinical(pd.DataFrame(columns), pd.DataFrame(), strata=None if strata is None else pd.Series(strata))
    return associate(pd.Series(labels), clinical)


@given(st.lists(st.floats(0, 1) | st.just(np.nan) | st.just(0.5), max_size=30))
def test_fdr_equals_scipy_and_passes_over_missing_values(p_values):
    p = np.array(p_values)
    known, adjusted = ~np.isnan(p), fdr(p)
    assert np.isnan(adjusted[~known]).all()
    np.testing.assert_allclose(adjusted[known], stats.false_discovery_control(p[known]), atol=1e-300)


@pytest.mark.parametrize(
    ("p", "text"),
    [(0.0312, "0.031"), (2.4e-6, "2.4e-06"), (0.0499, "0.0499"), (0.0501, "0.0501"), (0, "< 1e-300"), (np.nan, "n/a")],
)
def test_p_values_are_never_rounded_to_zero_or_to_the_threshold(p, text):
    assert format_p(p) == text


def test_a_floor_is_written_as_a_bound():
    assert [state_p(1e-6, True), state_p(0.2)] == ["P < 1e-06", "P = 0.20"]


def test_each_kind_of_column_gets_its_test():
    rng, labels = np.random.default_rng(0), np.repeat([1, 2, 3], 40)
    size = (rng.normal(size=120) + labels / 2).round(1)
    size[::10] = np.nan
    stage, grade = rng.choice(["I", "II", None], 120), rng.integers(1, 3, 120)
    skipped = {"note": [f"text {row}" for row in range(120)], "site": "lung", "blank": np.nan}
    found = associations(
        labels, size=size, stage=stage, grade=grade, **skipped, late=np.where(labels == 1, size, np.nan)
    )
    assert found.table["test"].to_dict() == {
        "size": "Kruskal-Wallis",
        "stage": "Fisher, exact",
        "grade": "Fisher, exact",
    }
    assert set(found.skipped) == {*skipped, "late"}
    by_subtype, counts = pd.Series(size).dropna().groupby(pd.Series(labels)), pd.crosstab(labels, stage)
    assert found.table.loc["size", "p_value"] == pytest.approx(stats.kruskal(*(own for _, own in by_subtype)).pvalue)
    assert found.table.loc["stage", "p_value"] == pytest.approx(reference.fisher(counts.to_numpy()))
    assert found.table.loc[["size", "stage"], "n"].tolist() == [108, counts.to_numpy().sum()]
    np.testing.assert_array_equal(found.details["stage"], counts)
    np.testing.assert_allclose(found.details["size"][["q1", "median", "q3"]], by_subtype.describe().iloc[:, 4:7])
    np.testing.assert_allclose(found.table["fdr"], stats.false_discovery_control(found.table["p_value"]))


def test_a_small_subtype_and_a_number_that_is_mostly_zero_give_no_false_alarm():
    """One of two patients is the only smoker but five. That happens once in 17 draws, whatever the chi-square says."""
    labels, pack_years = np.arange(200) < 2, np.zeros(200)
    pack_years[1:7] = [1.5, 2, 3, 4, 5, 6]
    assert stats.kruskal(pack_years[labels], pack_years[~labels]).pvalue < 0.001
    row = associations(labels, pack_years=pack_years).table.iloc[0]
    assert reference.is_near(row["p_value"], 1 - stats.hypergeom.pmf(0, 200, 6, 2), row["resamples"])


@pytest.mark.kernel
@pytest.mark.parametrize("seed", range(4))
def test_ranks_within_strata_match_every_arrangement(seed):
    values, strata = np.random.default_rng(seed).integers(5, size=11) + 0.5, np.arange(11) % 2
    labels = np.arange(11) < 5
    scores = pd.Series(values).groupby(strata).transform(lambda own: own.rank() / (len(own) + 1) - 0.5)
    sums = np.array([abs(scores[moved].sum()) for moved in reference.arrangements(labels, strata)])
    row = associations(labels, strata, x=values).table.loc["x"]
    assert reference.is_near(row["p_value"], (sums >= abs(scores[labels].sum()) - 1e-9).mean(), row["resamples"])


def test_what_only_follows_the_cancer_type_is_not_credited_to_the_subtypes():
    rng, cancer = np.random.default_rng(0), np.repeat([0, 1], 200)
    labels, sex = (cancer ^ (rng.random(400) < 0.2) for _ in range(2))
    columns = {"sex": sex, "size": rng.normal(size=400) + 2 * cancer, "organ": cancer}
    assert (associations(labels, **columns).table["p_value"] < 1e-6).all()
    found = associations(labels, cancer, **columns)
    assert (found.table.loc[["sex", "size"], "p_value"] > 0.05).all()
    assert found.table.loc["cohort", "p_value"] < 1e-6
    assert "does not vary within any stratum" in found.skipped["organ"]


@pytest.mark.parametrize(
    ("labels", "stage", "reason"), [([1, 1, 1], list("abb"), "are in 1"), ([1, 2, 1], list("aaa"), "no other column")]
)
def test_nothing_to_test_is_a_plain_statement(labels, stage, reason):
    with pytest.raises(NotTestable, match=reason):
        associations(labels, stage=stage)
