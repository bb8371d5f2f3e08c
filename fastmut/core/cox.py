"""Cox regression for the many small models of contrasts, resamples and permutations."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from fastmut.concurrency import thread_count
from fastmut.core.risk_sets import RiskSets
from fastmut.kernels.cox import cox_fits


def fit_cox(
    risk: RiskSets, covariates: np.ndarray, keep: np.ndarray | bool = True
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Coefficients and standard errors, each models x covariates, with strata and Efron's rule for ties.

    `covariates` is models x covariates x rows of `risk`, on a scale near 1. `keep` marks each model's rows. A model
    whose likelihood has no peak (no deaths on one side, or covariates that repeat each other) gets NaN.
    """
    models, p, rows = covariates.shape
    out = np.zeros((models, 2, p))
    # The spare matrices keep the workers off each other's cache lines.
    work = np.empty((thread_count(), 3 + 32 // p**2, p, p + 1))
    kept = np.array(np.broadcast_to(keep, (models, rows)), bool, order="C")
    cox_fits(np.require(covariates, np.float64, ["C", "W"]), kept, risk.event, risk.edges, work, out)
    return out[:, 0], out[:, 1]


def hazard_ratios(coefficient: np.ndarray, error: np.ndarray) -> dict[str, np.ndarray]:
    """Hazard ratios with their 95% limits."""
    with np.errstate(over="ignore"):
        limits = np.exp(coefficient - 1.959963984540054 * error), np.exp(coefficient + 1.959963984540054 * error)
        return {"hazard_ratio": np.exp(coefficient), "low": limits[0], "high": limits[1]}


def wald_p(coefficient: np.ndarray, error: np.ndarray) -> np.ndarray:
    return 2 * ndtr(-np.abs(coefficient / error))
