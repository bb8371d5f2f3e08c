import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy import stats

from fastmut import InputError, evaluate_subtypes, logrank, threads
from fastmut.analysis.contrasts import splits
from fastmut.analysis.regression import kaplan_meier
from fastmut.analysis.survival import best_of_several, survival_test
from fastmut.core.risk_sets import RiskSets
from fastmut.io.clinical import read_clinical
from tests import cohorts
from tests.data import shared
from tests.reference import survival as reference
from validation.calibration import false_alarms


def made_up(sizes=(30, 50, 20, 40), hazard_ratio=2.0):
    """Subtypes from 1, and their clinical table. The first fares worst."""
    truth = np.repeat(range(len(sizes)), sizes)
    patients = [f"P{row:04}" for row in range(len(truth))]
    return pd.Series(truth + 1, patients), cohorts.clinical(patients, truth, hazard_ratio=hazard_ratio)


def survival(labels, table, **options):
    return evaluate_subtypes(labels, table, **options).findings.evidence.survival


def lifelines_fit(table, **terms):
    frame = table[["os_days", "os_event"]].assign(**terms).dropna()
    fit = CoxPHFitter().fit(frame, "os_days", "os_event", fit_options={"precision": 1e-12, "r_precision": 1e-14})
    return fit.summary[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]].to_numpy()


@pytest.mark.parametrize(
    ("strata", "test", "model"), [(None, "plain", "efron"), ("stratum", "stratified", "efron_stratified")]
)
def test_equals_r(strata, test, model):
    def oracle(name):
        return pd.read_table(shared(f"oracle/survival/{name}.tsv"), index_col=0)

    table = oracle("data").reset_index().rename(index="P{}".format).rename_axis("patient")
    found = survival(table["group"], table.reset_index(), strata=strata)
    assert found.test.statistic == pytest.approx(oracle("logrank").loc[test, "chisq"])
    np.testing.assert_allclose(found.groups[["events", "expected"]], oracle("logrank_groups").loc[test].iloc[:, 1:3])
    theirs = oracle("cox_coefficients").loc[model]
    np.testing.assert_allclose(found.cox.table["hazard_ratio"], np.exp(theirs["coef"]), rtol=1e-6)
    np.testing.assert_allclose(found.cox.table["p_value"], theirs["p"], rtol=1e-5)
    curves = pd.concat(found.curves).query("events > 0")[["time", "at_risk", "events", "survival"]]
    np.testing.assert_allclose(curves, oracle("kaplan_meier").iloc[:, :4], atol=1e-12)


@pytest.mark.parametrize(("n", "medians"), [(1, [1, np.nan, np.nan]), (5, [3, 1, np.nan]), (21, [11, 6, 15])])
def test_a_curve_that_reaches_zero_does_not_close_the_median_s_interval(n, medians):
    """The values are those of R's survfit(Surv(1:n, rep(1, n)) ~ 1, conf.type = "log-log")."""
    found = kaplan_meier(RiskSets(np.arange(1.0, n + 1), np.ones(n, bool), np.zeros(n, np.intp)))[1]
    np.testing.assert_array_equal(list(found.values()), medians)


def test_cox_with_covariates_equals_lifelines():
    labels, table = made_up()
    table["size"] = np.random.default_rng(1).lognormal(5, 1, len(table))
    table.loc[:4, "size"], table["sex"] = np.nan, np.where(np.arange(len(table)) % 3, "female", "male")
    found = survival(labels, table, covariates=["Size", "sex"])
    subtypes = {f"s{subtype}": labels.to_numpy() == subtype for subtype in (1, 3, 4)}
    theirs = lifelines_fit(table, **subtypes, age=table["age"], size=table["size"], male=table["sex"] == "male")
    np.testing.assert_allclose(found.cox.table[["hazard_ratio", "low", "high", "p_value"]], theirs, rtol=1e-4)
    assert (found.cox.reference, found.cox.n) == (2, 135)
    assert found.notes == ["The Cox model leaves out those without size: 5 of 140 patients."]
    with pytest.raises(InputError, match="'stage' is not a column"):
        survival(labels, table, covariates=["stage"])


@pytest.mark.parametrize("k", range(2, 8))
def test_each_split_is_tried_once(k):
    def unordered(side):
        return frozenset([frozenset(side), frozenset(range(k)) - frozenset(side)])

    wanted = {unordered(side) for size in (1, 2) for side in combinations(range(k), size) if size < k}
    assert set(map(unordered, splits(k))) == wanted
    assert len(splits(k)) == len(wanted)


def test_each_contrast_is_the_test_and_the_model_of_its_patients():
    labels, table = made_up()
    contrasts = survival(labels, table).contrasts
    assert contrasts["kind"].value_counts().to_dict() == {
        "pair": 6,
        "one against the rest": 4,
        "two against the rest": 3,
    }
    for row in contrasts.itertuples():
        inside = labels.astype(str).isin(row.group.split(" + ")).to_numpy()
        rows = inside | (labels.astype(str) == row.against).to_numpy() | (row.against == "the rest")
        test = logrank(table["os_days"][rows], table["os_event"][rows], inside[rows], seed=1, max_permutations=10**4)
        assert (row.n, row.chi2) == (rows.sum(), pytest.approx(test.statistic))
        assert reference.is_near(row.p_value, test.p_value, 5000)
        theirs = lifelines_fit(table[rows], x=inside[rows])[0, :3]
        np.testing.assert_allclose([row.hazard_ratio, row.low, row.high], theirs, rtol=1e-4)
    pairs = contrasts[contrasts["kind"] == "pair"]
    np.testing.assert_allclose(pairs["fdr"], stats.false_discovery_control(pairs["p_value"]))


@pytest.mark.parametrize(("hazard_ratio", "worse"), [(4, (1,)), (1 / 4, (2, 3, 4))])
def test_the_best_contrast_names_the_worse_side(hazard_ratio, worse):
    best = survival(*made_up((100, 100, 100, 100), hazard_ratio)).best
    assert (best.subtypes, best.n_tried) == (worse, 7)
    assert 1 < best.low < best.hazard_ratio < best.high


def test_the_best_contrast_pays_for_being_picked():
    found = survival(*made_up(hazard_ratio=1))
    assert found.best.chi2 == found.contrasts.query("kind != 'pair'")["chi2"].max()
    assert 2 < found.best.p_value / found.best.p_uncorrected < 7


def test_the_evidence_ignores_row_order_and_thread_count():
    labels, table = made_up(hazard_ratio=1.3)
    with threads(1):
        first = evaluate_subtypes(labels, table)
    with threads(2):
        second = evaluate_subtypes(labels[::-1], table.sample(frac=1, random_state=0))
    assert first.summary["survival"]["logrank_p"] == second.summary["survival"]["logrank_p"]
    for name, own in first.tables.items():
        pd.testing.assert_frame_equal(own, second.tables[name])


def test_pooled_cancer_types_are_stratified_by_default():
    cancer, table = made_up((150, 150), hazard_ratio=5)
    labels = cancer.where(np.arange(300) % 5 > 0, 3 - cancer)
    pooled = table.assign(cancer_type=np.where(cancer == 1, "GBM", "BRCA"))
    assert survival(labels, pooled, strata="none").test.p_value < 1e-4
    by_column, by_file = survival(labels, pooled), survival(labels, [table[:150], table[150:]])
    wanted = reference.logrank(
        table["os_days"].to_numpy(), table["os_event"].to_numpy(bool), labels.values, cancer.values
    )
    for found in (by_column, by_file):
        assert (found.n_strata, found.test.statistic) == (2, pytest.approx(wanted[0]))
        assert min(found.test.p_value, found.best.p_value, found.cox.table["p_value"][0]) > 0.05


def test_a_subtype_alone_in_its_stratum_gets_no_p_value():
    labels, table = made_up((30, 30, 30))
    found = survival(labels, table.assign(cancer_type=np.where(labels == 3, "GBM", "BRCA")))
    involved = (found.contrasts[["group", "against"]] == "3").any(axis=1)
    assert found.contrasts["p_value"].isna().tolist() == involved.tolist()
    assert found.test.df == 1


@pytest.mark.parametrize(
    ("sizes", "change", "statement"),
    [
        ((20, 20), {"os_event": 0}, "there are no events among the 40 patients"),
        ((40,), {}, "all the patients with survival data are in one subtype"),
        ((20, 20), {"cancer_type": ["GBM"] * 20 + ["OV"] * 20}, "two subtypes were at risk within one cancer_type"),
        ((20, 20), {"os_days": range(2, 42), "os_event": 1}, "the fit does not converge"),
        ((20, 20), {"os_event": [1] * 20 + [0] * 20}, "fewer than two subtypes have events"),
    ],
)
def test_what_cannot_be_estimated_is_a_plain_statement(tmp_path, sizes, change, statement):
    labels, table = made_up(sizes)
    evaluate_subtypes(labels, table.assign(**change)).save(tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert statement in (summary.get("no_survival") or " ".join(summary["survival"]["notes"]))
    assert statement in (tmp_path / "out/report.html").read_text("utf-8")
    assert not (tmp_path / "out/cox.tsv").exists()


def test_a_subtype_without_events_is_left_out_of_the_cox_model():
    labels, table = made_up()
    table.loc[labels.to_numpy() == 3, "os_event"] = 0
    found = survival(labels, table)
    assert found.cox.table["term"].tolist() == ["subtype 1", "subtype 4", "age (per year)"]
    assert "leaves out subtype 3: with no events" in " ".join(found.notes)


def test_trying_several_labelings_is_paid_for_unless_they_are_the_same():
    labels, table = made_up((70, 70), hazard_ratio=1.4)
    clinical, rng = read_clinical(table, patients=labels.index), np.random.default_rng(0)
    p = survival_test(labels, clinical).p_value
    copies = best_of_several({"a": labels, "b": 3 - labels, "one group": labels * 0}, clinical)
    others = {name: pd.Series(rng.permutation(labels), labels.index)[5:] for name in "bcd"}
    independent = best_of_several({"a": labels} | others, clinical)
    assert 0.005 < p < 0.3
    assert copies.loc["a", "logrank_p"] == p
    assert copies["logrank_p_corrected"].tolist() == pytest.approx([p, p, np.nan], rel=0.2, nan_ok=True)
    assert independent.loc["a", "logrank_p_corrected"] == pytest.approx(1 - (1 - p) ** 4, rel=0.2)


@pytest.mark.parametrize(("sizes", "strata"), [((25, 25, 25, 25), 1), ((5, 25, 30, 40), 2)])
def test_shuffled_survival_raises_one_false_alarm_in_twenty(sizes, strata):
    time, event, _, stratum = reference.made_up(100, 2, 0, strata, 50)
    codes = np.random.default_rng(0).permutation(np.repeat(range(4), sizes))
    with threads(1):
        rates = false_alarms(RiskSets.sort(time, event, stratum)[0], codes, 1000, limit=999)
    assert 0.03 <= rates["all subtypes"] <= 0.07
    assert 0.03 <= rates["best contrast"] <= 0.07
    assert rates["best contrast, uncorrected"] > 0.15
