import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastmut.analysis import markers as module
from fastmut.analysis.against_rest import fisher_against_rest
from fastmut.analysis.markers import find_markers
from fastmut.cohort import View
from tests.reference import against_rest as reference
from tests.report.examples import cohort_of, planted


def by_shares(shares, size=100, passengers=(0,)):
    """Labels and a cohort with these shares by gene and subtype, and so many passenger genes per subtype."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(shares)
    codes = np.repeat(np.arange(len(table)), size)
    mutated = np.vstack([rng.permuted(np.arange(size)[:, None] < size * row, axis=0) for row in table.to_numpy()])
    extra = np.arange(max(passengers)) < np.resize(passengers, len(table))[codes, None]
    cohort = cohort_of(np.hstack([mutated, extra]), [*table.columns, *(f"X{i}" for i in range(extra.shape[1]))])
    return pd.Series(codes + 1, cohort.patients), cohort


@given(st.integers(2, 60), st.integers(2, 4), st.integers(0, 1000))
def test_fisher_matches_scipy(n, k, seed):
    rng = np.random.default_rng(seed)
    codes, mutated = np.arange(n) % k, rng.random((n, 5)) < [0, 0.1, 0.5, 0.9, 1]
    groups = [codes == code for code in np.unique(codes)]
    counts, sizes = np.array([mutated[rows].sum(axis=0) for rows in groups]), np.bincount(codes)[:, None]
    expected = [[reference.fisher(gene, rows) for gene in mutated.T] for rows in groups]
    np.testing.assert_allclose(fisher_against_rest(counts, sizes), expected, rtol=1e-9)


def test_fisher_holds_in_a_large_cohort_and_is_never_zero():
    p = fisher_against_rest(np.array([[31_000, 99_000], [44_000, 10]]), np.array([[100_000], [150_000]]))
    assert p[0, 0] == pytest.approx(stats.fisher_exact([[31_000, 69_000], [44_000, 106_000]]).pvalue, rel=1e-6)
    assert 0 < p[0, 1] < 1e-300


def test_subtypes_are_named_after_their_drivers_and_the_left_over_one_is_not():
    shares = {"TP53": [0.95, 0.1, 0], "RB1": [0.6, 0, 0], "BRAF": [0, 0.9, 0], "RET": [0, 0, 0.08], "TTN": [0, 0, 0.9]}
    markers = find_markers(*by_shares(shares, 200), pd.Index(["TP53", "RB1", "BRAF", "RET"]))
    assert markers.genes.query("subtype == 3 and gene == 'RET'")["q_value"].item() < 0.05
    assert markers.names.to_dict() == {1: "TP53, RB1", 2: "BRAF", 3: "no shared driver"}
    assert markers.defining == {1: [("TP53", 0.95), ("RB1", 0.6)], 2: [("BRAF", 0.9)], 3: []}


def test_a_driver_that_everyone_has_names_nobody():
    markers = find_markers(*by_shares({"TP53": [0.95, 0.95], "NF1": [0.8, 0]}), pd.Index(["TP53", "NF1"]))
    assert markers.names.tolist() == ["NF1", "no distinctive driver"]


def test_a_hypermutated_subtype_is_not_named_after_genes_that_its_mutation_count_explains():
    shares = {"KMT2D": [0.7, 0.12], "POLE": [0.6, 0.01], "TP53": [0.1, 0.8]}
    labels, cohort = by_shares(shares, passengers=(600, 50))
    markers = find_markers(labels, cohort, pd.Index(list(shares)))
    assert markers.names.tolist() == ["hypermutated, POLE", "TP53"]
    assert markers.burden_share > 0.99


def test_a_few_extreme_tumours_do_not_name_a_hypermutated_subtype():
    counts = np.repeat([20, 200, 2000], [200, 60, 40])
    mutated = np.random.default_rng(0).random((300, 2500)) < counts[:, None] / 2500
    cohort = cohort_of(mutated, [f"G{index}" for index in range(2500)])
    markers = find_markers(pd.Series(counts > 20, cohort.patients), cohort, cohort.genes[:300])
    assert markers.names[True] == "hypermutated"


def test_only_sequenced_and_labelled_patients_count():
    cohort = cohort_of([[1], [1], [0], [0], [0], [1], [0]], ["TP53"], sequenced=np.array([1, 1, 0, 1, 1, 1, 0], bool))
    labels = pd.Series(list("aaabbcb"), [*cohort.patients[[0, 1, 2, 3, 4, 6]], "a stranger"])
    markers = find_markers(labels, cohort, cohort.genes)
    rows = markers.genes[["subtype", "mutated", "patients", "share", "share_rest"]]
    assert rows.to_numpy().tolist() == [["a", 2, 2, 1, 0], ["b", 0, 2, 0, 1]]
    assert markers.names["c"] == ""


def test_counts_do_not_overflow_the_type_of_the_matrix():
    labels, cohort = by_shares({"TP53": [1, 0]}, size=400)
    assert find_markers(labels, cohort, cohort.genes).genes["mutated"].tolist() == [400, 0]


def test_a_pathway_counts_each_patient_once():
    cohort = cohort_of([[1, 1], [1, 0], [0, 1], [0, 0]] * 10 + [[0, 0]] * 40, ["KRAS", "NRAS"])
    pathways = pd.DataFrame({"RAS": [True, True, False], "HH": [False, False, True]}, ["NRAS", "KRAS", "SMO"])
    markers = find_markers(pd.Series(np.repeat([1, 2], 40), cohort.patients), cohort, cohort.genes, pathways=pathways)
    assert markers.defining_pathways == {1: [("RAS", 0.75)], 2: []}
    assert markers.pathways.query("pathway == 'HH'")["p_value"].tolist() == [1, 1]


def test_the_share_of_mutation_count_is_that_of_an_analysis_of_variance():
    labels, cohort = planted()
    counts = np.log1p(cohort.mutations.sum(axis=1))
    f = stats.f_oneway(*(counts[labels == subtype] for subtype in (1, 2, 3))).statistic
    assert find_markers(labels, cohort, cohort.genes).burden_share == pytest.approx(2 * f / (2 * f + 117))


def test_features_match_scipy_with_missing_values_and_in_blocks(monkeypatch):
    monkeypatch.setattr(module, "_BLOCK_CELLS", 100)
    rng = np.random.default_rng(1)
    codes = np.arange(45) % 3
    values = 1e6 + rng.normal(size=(45, 7)) + 4 * np.outer(codes == 1, np.arange(7) == 2)
    values[:, 6] = 0.1
    calls = rng.integers(-2, 3, (45, 3)).astype(float)
    values[rng.random(values.shape) < 0.1], calls[:4, 0] = np.nan, np.nan
    patients = cohort_of(values[:, :0], []).patients
    views = {
        "mrna": View(pd.DataFrame(values, patients, list("abcdefg"))[::-1]),
        "cna": View(pd.DataFrame(calls, patients, list("xyz")), "discrete"),
        "distances": View(pd.DataFrame(np.ones((45, 45)), patients, patients), "squared_distances"),
    }
    markers = find_markers(pd.Series(codes, patients), cohort_of(values[:, :0], [], views=views), pd.Index([]))
    assert markers.features["view"].value_counts().to_dict() == {"mrna": 18, "cna": 18}
    for row in markers.features.itertuples():
        if row.view == "mrna":
            expected = reference.t_test(values[:, "abcdef".index(row.feature)], codes == row.subtype)
            assert (row.effect, row.p_value) == pytest.approx(expected, rel=1e-6)
        else:
            column = calls[:, "xyz".index(row.feature[0])] * (1 if row.feature.endswith("gain") else -1)
            known = ~np.isnan(column)
            assert row.p_value == pytest.approx(reference.fisher(column[known] > 0, codes[known] == row.subtype))
    assert markers.names[1] == "high c (mrna)"
    assert list(markers.tables()) == ["marker_features.tsv"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("names", [(1,), ("b", "a"), tuple(range(60))])
@pytest.mark.parametrize("drivers", [["TP53"], []])
def test_any_labels_give_names_and_a_summary(names, drivers):
    labels, cohort = planted(60, names, views=True)
    markers = find_markers(labels, cohort, pd.Index(drivers))
    assert markers.names.index.tolist() == sorted(names)
    assert len(json.loads(json.dumps(markers.summary()))["markers"]["subtypes"]) == len(names)
    assert (markers.burden_share is None) == (len(names) == 1)
