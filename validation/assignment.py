"""How often a patient who took no part in the fit gets the label that the full run gave them."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import fastmut
from fastmut.models.methods import make_model
from validation import cohorts
from validation.cohorts import Tables

_WITH_VIEWS = ("ndmasnf", "snf", "snf-chi2", "lracluster")


def _fifth(cohort: fastmut.Cohort, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).permutation(len(cohort)) < len(cohort) // 5


def _held_out_share(model, cohort: fastmut.Cohort, seeds: range) -> float:
    """Four fifths keep the full run's labels, and label the rest."""
    full = model.fit_predict(cohort)
    shares = []
    for held in (_fifth(cohort, seed) for seed in seeds):
        trained = model.unfitted().prepare(cohort.select(cohort.patients[~held]))
        kept, trained.labels_ = np.unique(full[~held], return_inverse=True)  # a tiny subtype may be held out whole
        shares.append((kept[trained.predict(cohort.select(cohort.patients[held]))] == full[held]).mean())
    return float(np.mean(shares))


def held_out() -> Tables:
    rows = []
    for method, options in [(name, {}) for name in ("xgene", "ccpw", "2gene", "nbs", "ndmasnf", "lracluster")] + [
        ("nbs", {"drivers_only": True})
    ]:
        model = make_model(method).set_params(**options)
        shares = [_held_out_share(model, cohorts.tcga(cancer), range(1)) for cancer in cohorts.CANCERS]
        rows.append([method + " --drivers-only" * bool(options), "16 TCGA types", np.median(shares), min(shares)])
    breast = cohorts.brca348()
    rows += [[name, "BRCA348", _held_out_share(make_model(name), breast, range(5)), None] for name in _WITH_VIEWS]
    table = pd.DataFrame(rows, columns=["method", "cohorts", "right (median)", "least"]).set_index(
        ["method", "cohorts"]
    )
    yield "A held-out fifth", table.map("{:.0%}".format, na_action="ignore").reset_index()


def missing_view() -> Tables:
    cohort = cohorts.brca348()
    lacking = _fifth(cohort)
    rows = []
    for method in _WITH_VIEWS:
        full, row = make_model(method).fit_predict(cohort), {"method": method}
        for view in cohorts.VIEWS:
            labels = make_model(method).fit_predict(cohorts.without(cohort, view, cohort.patients[lacking]))
            match = linear_sum_assignment(pd.crosstab(labels[~lacking], full[~lacking]), maximize=True)[1]
            row[f"without {view}"] = f"{(match[labels] == full)[lacking].sum()} of {lacking.sum()}"
        row["the fitted four fifths"] = f"{(match[labels] == full)[~lacking].mean():.0%}"
        rows.append(row)
    yield "One view removed for a fifth of BRCA348", pd.DataFrame(rows)
