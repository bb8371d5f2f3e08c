"""Tests of independence for r x c tables of counts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from fastmut.concurrency import thread_count
from fastmut.core.permutation import affordable, lane_states, permute_until_clear
from fastmut.kernels.lanes import aligned
from fastmut.kernels.permutations import WIDTH, table_statistics

_TIE = 1e-7
_MOST_LISTED = 200_000


@dataclass(frozen=True)
class TableTest:
    """A P value from `resamples` random tables, or an exact one if that is 0. `at_floor` makes it an upper bound."""

    p_value: float
    at_floor: bool = False
    resamples: int = 0


def fisher(table: np.ndarray, *, seed: int = 0, most_listed: int = _MOST_LISTED) -> TableTest:
    """Fisher's test: the chance, given both margins, of a table that is no more probable than this one.

    It is exact where the tables are few enough to list, and is otherwise estimated from seeded random tables.
    """
    counts = _canonical(np.asarray(table, np.int64)[None])
    if min(counts.shape[1:]) < 2:
        return TableTest(1.0)
    log_factorials = gammaln(np.arange(counts.sum() + 1) + 1.0)
    exact = _by_listing(counts[0], log_factorials, most_listed)
    if exact is not None:
        return TableTest(exact)
    return _by_sampling(counts, np.zeros(counts.shape[1:], np.intp), log_factorials, seed)


def stratified_independence(tables: np.ndarray, *, seed: int = 0) -> TableTest | None:
    """Test strata x r x c tables by permuting within strata. None if the margins leave nothing to permute.

    The statistic is the sum over the pooled cells of (observed - expected)^2 / variance, given each stratum's margins.
    """
    counts = _canonical(tables)
    rows, columns = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    n = rows.sum(axis=1, keepdims=True).astype(np.float64)
    means = rows * columns / n
    variance = (means * (n - rows) * (n - columns) / (n * np.maximum(n - 1, 1))).sum(axis=0)
    if not variance.any():
        return None
    lengths = np.minimum(rows, columns).sum(axis=0).ravel() + 1
    cell, count = _expand(lengths)
    costs = (count - means.sum(axis=0).ravel()[cell]) ** 2 / np.where(variance > 0, variance, np.inf).ravel()[cell]
    return _by_sampling(counts, (np.cumsum(lengths) - lengths).reshape(variance.shape), costs, seed)


def _canonical(tables: np.ndarray) -> np.ndarray:
    """Without empty strata, rows and columns, and with the margins ascending, so that names do not matter."""
    tables = tables[tables.any(axis=(1, 2))]
    for axis in (1, 2):
        margins = tables.sum(axis=3 - axis)
        order = np.lexsort((*margins, margins.sum(axis=0)))
        tables = tables.take(order[margins.any(axis=0)[order]], axis=axis)
    return tables if tables.shape[1] >= tables.shape[2] else tables.transpose(0, 2, 1)  # a draw costs by the column


def _expand(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with j below `lengths[i]`."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) - (np.cumsum(lengths) - lengths)[owner]


def _by_listing(table: np.ndarray, log_factorials: np.ndarray, most: int) -> float | None:
    """Fill the cells one by one in every way that the margins allow; give up if that makes more than `most` tables."""
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    if np.log(np.minimum.outer(rows[:-1], columns[:-1]) + 1.0).sum() > 2 * np.log(most + 1):
        return None
    left, cost = columns[:, None], np.zeros(1)
    for size in rows[:-1]:
        needed = np.full(len(cost), size)
        for column in range(len(columns)):
            low = np.maximum(0, needed - left[column + 1 :].sum(axis=0))
            choices = np.minimum(needed, left[column]) - low + 1
            if choices.sum() > most:
                return None
            parent, count = _expand(choices)
            count += low[parent]
            left, needed, cost = left.take(parent, axis=1), needed[parent] - count, cost[parent] + log_factorials[count]
            left[column] -= count
    cost += log_factorials[left].sum(axis=0)
    constant = log_factorials[rows].sum() + log_factorials[columns].sum() - log_factorials[-1]
    with np.errstate(under="ignore"):
        p_value = np.exp(constant - cost[cost >= log_factorials[table].sum() - _TIE]).sum()
    return float(np.clip(p_value, np.finfo(np.float64).tiny, 1))


def _by_sampling(counts: np.ndarray, offsets: np.ndarray, costs: np.ndarray, seed: int) -> TableTest:
    strata, r, c = counts.shape
    rng, bar = np.random.default_rng(seed), costs[offsets + counts.sum(axis=0)].sum() - _TIE
    sizes = np.ascontiguousarray(counts.sum(axis=1).cumsum(axis=1), np.float32)
    categories = np.ascontiguousarray(counts.sum(axis=2))
    work = aligned((thread_count(), r + 1, c * WIDTH))

    def count_hits(count: int) -> NDArray[np.int64]:
        states = lane_states(rng, count)
        out = np.zeros((len(states), WIDTH))
        table_statistics(sizes, categories, offsets, costs, states, work, out)
        return np.array([np.count_nonzero(out.ravel()[:count] >= bar)])

    cost = categories[:, :-1].sum() * (c + 2) + (strata + 16) * r * c
    tally = permute_until_clear(count_hits, affordable(cost, 1e9, 2_000, 10**5), 2e9 / cost, precision=0.2)
    return TableTest(tally.p_value(), tally.at_floor(), tally.permutations)
