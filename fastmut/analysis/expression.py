"""An expression table, made ready for t-tests and the SVD."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastmut.analysis.outcomes import strata_codes, strata_name
from fastmut.analysis.scale import on_log_scale
from fastmut.cohort import Account, Clinical
from fastmut.core.checks import Floats
from fastmut.core.loess import cyclic_loess
from fastmut.io.account import count, note

_FEWEST_FOR_LOESS = 1_000  # loess assumes that most genes do not differ, which a chosen panel breaks
_REACH = 3.0  # interquartile ranges from the median: four standard deviations of a normal
_TAIL = 0.025


@dataclass(frozen=True, eq=False)
class Expression:
    """Genes x patients: each gene has mean 0 in each stratum and variance 1, and is 0 where it is not `known`."""

    z: Floats
    known: NDArray[np.bool_]
    genes: pd.Index
    patients: pd.Index
    log_transformed: bool
    normalised: bool


def prepare(
    table: pd.DataFrame, clinical: Clinical, name: str, account: Account, normalise: bool | None = None
) -> Expression:
    """Take logarithms of counts, normalise, clip outliers and standardise, from patients x genes. Survival is not read.

    By default, cyclic loess is applied to a broad table whose genes have levels of their own, and not to z-scores.
    """
    logged = on_log_scale(table, name, account)
    values = np.array(logged.to_numpy().T, np.float32, order="C")
    values[np.isinf(values)] = np.nan
    lowest, lower, median, upper, highest = _quantiles(values)
    usable = (lowest < highest) & (np.isnan(values).mean(axis=1) <= 0.5)
    if not usable.all():
        dropped = count(int((~usable).sum()), "gene")
        note(account, f"{name}: left out {dropped}, constant in 95% of the patients or missing in most.")
        values = values[usable]
    if normalise is None:
        broad = len(values) >= _FEWEST_FOR_LOESS
        normalise = bool(
            broad and np.ptp(np.quantile(median[usable], [0.25, 0.75])) > np.median((upper - lower)[usable])
        )
        if not normalise:
            reason = "its genes are already centred" if broad else f"it has fewer than {_FEWEST_FOR_LOESS:,} genes"
            note(account, f"{name}: cyclic loess was not applied, since {reason}.")
    if normalise and len(values):
        note(account, f"{name}: patients were normalised by cyclic loess.")
        values = np.array(cyclic_loess(values.T).T, np.float32, order="C")
    strata = strata_codes(clinical, table.index)
    if strata.any():
        note(account, f"{name}: each gene is centred within each {strata_name(clinical)}.")
    known = ~np.isnan(values)
    for stratum in np.unique(strata):
        values[:, strata == stratum] = _clipped_and_centred(values.compress(strata == stratum, axis=1))
    spread = np.sqrt(np.einsum("gp,gp->g", values, values, dtype=np.float64) / np.maximum(known.sum(axis=1) - 1, 1))
    values /= np.where(spread > 0, spread, 1).astype(np.float32)[:, None]
    return Expression(values, known, table.columns[usable], table.index, logged is not table, normalise)


def _quantiles(values: Floats) -> Floats:
    """Each gene's values at 2.5%, 25%, 50%, 75% and 97.5%. The outer two are never the extremes of five or more."""
    last = np.maximum(np.count_nonzero(~np.isnan(values), axis=1) - 1, 0)
    tail = np.ceil(_TAIL * last) * (last >= 4)
    ranks = np.array([tail, last // 4, last // 2, last - last // 4, last - tail], np.intp)
    return np.take_along_axis(np.sort(values, axis=1), ranks.T, axis=1).T


def _clipped_and_centred(values: Floats) -> Floats:
    """Clip what lies both far from the median and in a tail, so that a gene seen in few patients keeps them."""
    lowest, lower, median, upper, highest = _quantiles(values)[:, :, None]
    reach = np.float32(_REACH) * (upper - lower)
    np.clip(values, np.minimum(lowest, median - reach), np.maximum(highest, median + reach), out=values)
    values -= median
    missing = np.isnan(values)
    values[missing] = 0
    mean = values.sum(axis=1, dtype=np.float64) / np.maximum(values.shape[1] - missing.sum(axis=1), 1)
    values -= mean.astype(np.float32)[:, None]
    values[missing] = 0
    return values
