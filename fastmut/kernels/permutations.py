"""Test statistics under shuffled labels, 64 permutations to a vector.

Nothing is shuffled. Each patient in turn draws a label from those that are left, which gives every arrangement the same
chance. With patients in order of time, the labels that are left are the risk set that the log-rank test needs. Groups
are counted cumulatively: row g holds groups 0 to g, so a draw is one comparison a row, and the last group needs none.
"""

import numpy as np
from numba import prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import convert, load, madd, maximum, reinterpret, splat, store, where

WIDTH = 64
OMNIBUS, BEST, CONTRASTS = 0, 1, 2  # the rows of a block of log-rank statistics
_SINGULAR = 1e-4  # a variance that falls to this share of its terms is rounding error


@serial(inline=True)
def _draw(state: np.ndarray, count: np.float32) -> object:
    """Uniform numbers from 0 to just under `count`, by xoshiro128+."""
    a, b = load(state, 0, WIDTH), load(state, WIDTH, WIDTH)
    c, d = load(state, 2 * WIDTH, WIDTH), load(state, 3 * WIDTH, WIDTH)
    one_to_two = reinterpret(((a + d) >> 9) | 0x3F800000, np.float32)
    c, d = c ^ a, d ^ b
    store(state, 0, a ^ d)
    store(state, WIDTH, b ^ c)
    store(state, 2 * WIDTH, c ^ (b << 9))
    store(state, 3 * WIDTH, (d << 11) | (d >> 21))
    return madd(one_to_two, count, -count)


@serial()
def _accumulate(
    starts: np.ndarray, sizes: np.ndarray, risk: np.ndarray, state: np.ndarray, given: np.ndarray, work: np.ndarray
) -> None:
    """Fill `work` with rows of lanes: the labels left, then observed minus expected, then their covariance."""
    rows = sizes.shape[1]
    for cell in range(len(work)):
        work[cell] = 0
    for stratum in range(len(sizes)):
        for g in range(rows):
            store(work, g * WIDTH, splat(sizes[stratum, g], WIDTH))
        for i in range(starts[stratum], starts[stratum + 1]):
            at_risk, score, weight = risk[i, 0], risk[i, 1], risk[i, 2]
            if weight > 0:
                for h in range(rows):
                    others = (at_risk - load(work, h * WIDTH, WIDTH)) * weight
                    for g in range(h + 1):
                        at = ((2 + h) * rows + g) * WIDTH
                        store(work, at, madd(load(work, g * WIDTH, WIDTH), others, load(work, at, WIDTH)))
            pick = convert(load(given, i * WIDTH, WIDTH), np.float32) if len(given) else _draw(state, at_risk)
            for g in range(rows):
                left, excess = load(work, g * WIDTH, WIDTH), load(work, (rows + g) * WIDTH, WIDTH)
                taken = pick < (splat(np.float32(g + 1), WIDTH) if len(given) else left)
                store(work, g * WIDTH, where(taken, left - 1, left))
                store(work, (rows + g) * WIDTH, where(taken, excess + score, excess))


@serial()
def _chi_squares(rows: int, terms: np.ndarray, signs: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
    """Each contrast's statistic, their largest, and the test of all groups, which uses `work` up."""
    zero = splat(np.float32(0), WIDTH)
    best = zero
    for contrast in range(len(terms)):
        excess, variance, scale = zero, zero, zero
        for a in range(terms.shape[1]):
            g, sign = terms[contrast, a], signs[contrast, a]
            excess = madd(load(work, (rows + g) * WIDTH, WIDTH), sign, excess)
            scale = madd(load(work, ((2 + g) * rows + g) * WIDTH, WIDTH), sign * sign, scale)
            for b in range(terms.shape[1]):
                h = terms[contrast, b]
                at = ((2 + max(g, h)) * rows + min(g, h)) * WIDTH
                variance = madd(load(work, at, WIDTH), sign * signs[contrast, b], variance)
        statistic = where(variance > scale * _SINGULAR, excess * excess / variance, zero)
        store(out, (CONTRASTS + contrast) * WIDTH, statistic)
        best = maximum(best, statistic)
    store(out, BEST * WIDTH, best)

    for g in range(rows):
        store(work, g * WIDTH, load(work, ((2 + g) * rows + g) * WIDTH, WIDTH) * _SINGULAR)
    statistic = zero
    for g in range(rows):  # Gaussian elimination that skips the groups which add nothing
        pivot, excess = load(work, ((2 + g) * rows + g) * WIDTH, WIDTH), load(work, (rows + g) * WIDTH, WIDTH)
        inverse = where(pivot > load(work, g * WIDTH, WIDTH), 1 / pivot, zero)
        statistic = madd(excess * inverse, excess, statistic)
        for h in range(g + 1, rows):
            factor = load(work, ((2 + h) * rows + g) * WIDTH, WIDTH) * inverse
            store(work, (rows + h) * WIDTH, load(work, (rows + h) * WIDTH, WIDTH) - factor * excess)
            for j in range(h, rows):
                at = (2 + j) * rows * WIDTH
                reduced = load(work, at + h * WIDTH, WIDTH) - factor * load(work, at + g * WIDTH, WIDTH)
                store(work, at + h * WIDTH, reduced)
    store(out, OMNIBUS * WIDTH, statistic)


@parallel()
def logrank_statistics(
    starts: np.ndarray,
    sizes: np.ndarray,
    risk: np.ndarray,
    terms: np.ndarray,
    signs: np.ndarray,
    states: np.ndarray,
    given: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, blocks x statistics x lanes, for random labels, or for those `given` as blocks x (patients x lanes).

    `sizes` is strata x cumulative group sizes. A contrast is a sum of cumulative rows `terms` times `signs`.
    """
    workers = len(work)
    for worker in prange(workers):
        for block in range(worker * len(out) // workers, (worker + 1) * len(out) // workers):
            _accumulate(starts, sizes, risk, states[block], given[block], work[worker])
            _chi_squares(sizes.shape[1], terms, signs, work[worker], out[block])


@serial()
def _random_tables(sizes: np.ndarray, categories: np.ndarray, state: np.ndarray, work: np.ndarray) -> None:
    """Fill `work`, (categories + 1) x (groups x lanes), with the labels left before each category draws."""
    groups, last = sizes.shape[1], categories.shape[1] - 1
    for cell in range(work.size):
        work.flat[cell] = 0
    left = work[last + 1]
    for stratum in range(len(sizes)):
        for g in range(groups):
            store(left, g * WIDTH, splat(sizes[stratum, g], WIDTH))
        count = sizes[stratum, groups - 1]
        for category in range(last + 1):
            store(left, (groups - 1) * WIDTH, splat(count, WIDTH))
            for cell in range(len(left)):
                work[category, cell] += left[cell]
            for _ in range(categories[stratum, category] if category < last else 0):
                pick = _draw(state, count)
                count -= np.float32(1)
                for g in range(groups - 1):
                    held = load(left, g * WIDTH, WIDTH)
                    store(left, g * WIDTH, where(pick < held, held - 1, held))
    for cell in range(len(left)):
        left[cell] = 0


@serial()
def _table_costs(offsets: np.ndarray, costs: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
    for category in range(len(offsets)):
        before, after = work[category], work[category + 1]
        for g in range(offsets.shape[1]):
            for lane in range(WIDTH):
                at = g * WIDTH + lane
                count = before[at] - after[at]
                if g > 0:
                    count -= before[at - WIDTH] - after[at - WIDTH]
                out[lane] += costs[offsets[category, g] + np.int64(count)]


@parallel()
def table_statistics(
    sizes: np.ndarray,
    categories: np.ndarray,
    offsets: np.ndarray,
    costs: np.ndarray,
    states: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out`, blocks x lanes, the sum of `costs[offsets[cell] + count]` over random cross-tables.

    Each stratum keeps its margins: `sizes`, strata x cumulative group sizes, and `categories`, strata x counts.
    """
    workers = len(work)
    for worker in prange(workers):
        for block in range(worker * len(out) // workers, (worker + 1) * len(out) // workers):
            _random_tables(sizes, categories, states[block], work[worker])
            _table_costs(offsets, costs, work[worker], out[block])
