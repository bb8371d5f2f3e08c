import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter

from fastmut import threads
from fastmut.core.cox import fit_cox, hazard_ratios, wald_p
from fastmut.core.risk_sets import RiskSets
from tests.data import shared
from tests.reference import survival as reference


def risk_sets(n, seed, strata=1, distinct_times=20):
    time, event, _, stratum = reference.made_up(n, 2, seed, strata, distinct_times)
    return RiskSets.sort(time, event, stratum)[0]


@pytest.mark.kernel
@given(
    st.sampled_from([40, 63, 64, 65, 300]),
    st.integers(1, 4),
    st.integers(1, 3),
    st.sampled_from([1, 3]),
    st.sampled_from([1, 5, 10**6]),
    st.integers(0, 2**32 - 1),
)
def test_each_fit_is_the_peak_of_the_reference_likelihood(n, p, models, strata, distinct_times, seed):
    risk, rng = risk_sets(n, seed, strata, distinct_times), np.random.default_rng(seed + 1)
    covariates, keep = rng.normal(size=(models, p, n)), rng.random((models, n)) < 0.85
    for x, rows, beta, error in zip(covariates, keep, *fit_cox(risk, covariates, keep), strict=True):
        own = risk.select(rows)
        gradient, information = reference.cox_derivatives(own.time, own.event, own.stratum, x.T[rows], beta)
        np.testing.assert_allclose(gradient, 0, atol=1e-7)
        np.testing.assert_allclose(error, np.sqrt(np.diag(np.linalg.inv(information))), rtol=1e-6)


@pytest.mark.parametrize("model", ["efron", "efron_stratified"])
def test_equals_coxph(model):
    data = pd.read_table(shared("oracle/survival/data.tsv"))
    theirs = pd.read_table(shared("oracle/survival/cox_coefficients.tsv"), index_col="model").loc[model]
    strata = data["stratum"].to_numpy() * (model != "efron")
    risk, order = RiskSets.sort(data["time"].to_numpy(), data["event"].to_numpy(), strata)
    design = np.array([*(data["group"] == group for group in (2, 3, 4)), data["age"] - 60])
    beta, error = fit_cox(risk, design[None, :, order])
    np.testing.assert_allclose(np.vstack([beta, error, wald_p(beta, error)]).T, theirs[["coef", "se", "p"]], rtol=1e-6)


def test_equals_lifelines_on_any_thread_count():
    risk = risk_sets(200, 0, strata=3)
    x = np.random.default_rng(1).normal(size=(2, 200)) - risk.time / 5
    frame = pd.DataFrame({"a": x[0], "b": x[1]} | {name: getattr(risk, name) for name in ("time", "event", "stratum")})
    theirs = CoxPHFitter().fit(frame, "time", "event", strata="stratum").summary
    fits = []
    for count in (1, 2):
        with threads(count):
            fits.append(fit_cox(risk, np.array([x] * 3)))
    np.testing.assert_array_equal(*fits)
    ours = pd.DataFrame(hazard_ratios(fits[0][0][2], fits[0][1][2]))
    np.testing.assert_allclose(ours, theirs[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]], rtol=1e-4)


def test_a_tiny_group_with_a_huge_hazard_converges():
    risk = RiskSets(np.arange(5000.0), np.ones(5000, bool), np.zeros(5000, np.intp))
    x = np.isin(np.arange(5000), [0, 2, 3]).astype(float)
    beta = fit_cox(risk, x[None, None])[0][0]
    assert beta > 7
    assert reference.cox_derivatives(risk.time, risk.event, risk.stratum, x[:, None], beta)[0] == pytest.approx(
        0, abs=1e-7
    )


@pytest.mark.parametrize("n", [30, 20_000])
@pytest.mark.parametrize(
    "design",
    [
        pytest.param(lambda risk: [~risk.event], id="no deaths on one side"),
        pytest.param(lambda risk: [risk.time < np.median(risk.time)], id="one side all gone first"),
        pytest.param(lambda risk: [np.ones(len(risk))], id="constant"),
        pytest.param(lambda risk: [risk.stratum], id="constant within strata"),
        pytest.param(lambda risk: [np.arange(len(risk)) % 2, 1 - np.arange(len(risk)) % 2], id="repeated"),
    ],
)
def test_a_likelihood_without_a_peak_gives_no_number(n, design):
    risk = risk_sets(n, 0, strata=2)
    assert np.isnan(fit_cox(risk, np.array([design(risk)], float))).all()
