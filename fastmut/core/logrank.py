"""The log-rank test, with a P value by permutation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc

from fastmut.concurrency import thread_count
from fastmut.core.checks import Labels, check_values, numbers, whole_number
from fastmut.core.permutation import Tally, affordable, lane_states, permute_until_clear
from fastmut.core.risk_sets import RiskSets
from fastmut.errors import InputError
from fastmut.kernels.lanes import aligned
from fastmut.kernels.permutations import CONTRASTS, OMNIBUS, WIDTH, logrank_statistics

MOST_GROUPS = 100
TIE = 1e-4  # statistics this near, as a share, are equal but for float32 rounding


@dataclass(frozen=True)
class LogRank:
    """A log-rank test.

    Attributes:
        statistic: The chi-square, as R's `survdiff` gives it, on `df` degrees of freedom.
        p_value: By permutation, and never 0.
        at_floor: No permutation reached the statistic, so `p_value` is only an upper bound.
        p_asymptotic: From the chi-square distribution, which is too optimistic for small groups.
        permutations: How many were run.
    """

    statistic: float
    df: int
    p_value: float
    at_floor: bool
    p_asymptotic: float
    permutations: int


def logrank(
    time: ArrayLike,
    event: ArrayLike,
    groups: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    seed: int = 0,
    max_permutations: int | None = None,
) -> LogRank:
    """Test whether survival differs between groups of patients.

    Labels are permuted, within strata, until P is known to about a tenth and lies clearly on one side of 0.05.

    Args:
        time: Each patient's time to death or last contact, in any unit.
        event: True or 1 for a death, and false or 0 for a censored time.
        groups: Each patient's group, as numbers or text; from 2 to 100 different ones.
        strata: Each patient's stratum, such as the cancer type. Patients are compared only within one.
        seed: The result depends on this, but not on the patients' order, the groups' names or the thread count.
        max_permutations: By default 999,999 for a thousand or so patients, falling to 9,999 for the largest cohorts.
    """
    times = numbers("time", time)
    if times.ndim != 1:
        raise InputError(f"time must hold one number per patient, got shape {times.shape}.")
    check_values("time", times, non_negative=True)
    events = _per_patient("event", numbers("event", event), len(times))
    if (odd := events[(events != 0) & (events != 1)]).size:
        raise InputError(f"event must be 1 (died) or 0 (censored), got {odd[0]:g}; for R's 1/2 codes pass event == 2.")
    codes = _codes("groups", groups, len(times))
    if not 2 <= (count := codes.max(initial=-1) + 1) <= MOST_GROUPS:
        raise InputError(f"groups must hold from 2 to {MOST_GROUPS} different labels, got {count}.")
    stratum = np.zeros(len(times), np.intp) if strata is None else _codes("strata", strata, len(times))
    if max_permutations is not None:
        max_permutations = whole_number("max_permutations", max_permutations, 1)
    risk, order = RiskSets.sort(times, events, stratum)
    comparison = Comparison(risk, risk.rank_groups(codes[order])[0])
    if comparison.df == 0:
        cause = "no death occurred while two groups were at risk together" if events.any() else "there are no events"
        raise InputError(f"the groups' survival cannot be compared: {cause}.")
    return comparison.result(comparison.permute(whole_number("seed", seed, 0), max_permutations))


class Comparison:
    """The log-rank statistics of groups in risk sets: as observed, and under other arrangements of the labels.

    `codes` number the rows' groups from the smallest, as `RiskSets.rank_groups` does, so that float32 sums of groups
    never swamp a small one. A contrast sets the one or two groups that it lists against the rest.
    """

    def __init__(self, risk: RiskSets, codes: Labels, contrasts: Sequence[tuple[int, ...]] = ()) -> None:
        self.risk, self.codes, self.contrasts = risk, codes, contrasts
        self.n_groups = k = int(codes.max()) + 1
        strata = len(risk.starts) - 1
        sizes = np.bincount(risk.per_row(np.arange(strata)) * k + codes, minlength=strata * k).reshape(strata, k)
        terms = risk.terms.copy()
        terms[risk.per_row(np.count_nonzero(sizes, axis=1) == 1), 1:] = 0  # a lone group adds only rounding error
        self.excess = np.bincount(codes, terms[:, 1], k)
        self.overlap = _overlap(risk, codes, k)
        self.statistic, self.df = chi_square(self.excess, self.overlap)
        cumulative = np.cumsum(sizes[:, :-1], axis=1).astype(np.float32)
        self._design = (risk.starts, cumulative, terms.astype(np.float32), *_cumulative_terms(contrasts, k))
        # The work of one permutation, in vector operations.
        self.cost = len(risk) * (k + 2) + (np.count_nonzero(terms[:, 2]) + k) * k * k / 2 + 20 * len(contrasts)

    def contrast(self, groups: tuple[int, ...]) -> tuple[float, float]:
        """These groups against the rest: their observed minus expected deaths, and the chi-square."""
        excess, variance = float(self.excess[list(groups)].sum()), self.variance(groups)
        return excess, excess**2 / variance if variance > 0 else 0.0

    def variance(self, groups: tuple[int, ...]) -> float:
        """That of these groups' deaths. It is 0 if they were never at risk beside the rest when a death occurred."""
        inside = np.isin(np.arange(self.n_groups), groups)
        return float(self.overlap[inside][:, ~inside].sum())

    def permute(self, seed: int, limit: int | None = None) -> Tally:
        """Tally the statistics in the kernel's order: all groups, the best contrast, and then each contrast."""
        rng, bar = np.random.default_rng(seed), self.bars()[:, None]

        def count_hits(count: int) -> NDArray[np.int64]:
            states = lane_states(rng, count)
            reached = self._run(states, np.empty((len(states), 0), np.int8)) >= bar
            reached[-1, :, count - (len(states) - 1) * WIDTH :] = False
            return np.bitwise_count(reached.view(np.uint64)).sum(axis=0, dtype=np.int32).sum(axis=1, dtype=np.int64)

        batch = min(2e9 / self.cost, 2**15)
        return permute_until_clear(count_hits, limit or self.limit(), batch, watched=2 if self.contrasts else 1)

    def limit(self) -> int:
        return affordable(self.cost, 1e10, 10**4, 10**6)

    def bars(self) -> NDArray[np.float32]:
        """What a permutation must reach. The same arithmetic makes both, which keeps the test exact."""
        return self.statistics(self.codes.astype(np.int8)[None])[0] * np.float32(1 - TIE) - np.float32(TIE**2)

    def statistics(self, labels: NDArray[np.int8]) -> NDArray[np.float32]:
        """Arrangements x statistics, for arrangements x rows of `codes` moved within their strata."""
        blocks = -(-len(labels) // WIDTH)
        given = np.zeros((blocks, len(self.risk), WIDTH), np.int8)
        for block in range(blocks):
            part = labels[block * WIDTH : (block + 1) * WIDTH]
            given[block, :, : len(part)] = part.T
        found = self._run(np.empty((blocks, 0), np.uint32), given.reshape(blocks, -1))
        return found.transpose(0, 2, 1).reshape(blocks * WIDTH, -1)[: len(labels)]

    def result(self, tally: Tally) -> LogRank:
        asymptotic = float(chdtrc(self.df, self.statistic))
        p_value, at_floor = tally.p_value(OMNIBUS), tally.at_floor(OMNIBUS)
        return LogRank(self.statistic, self.df, p_value, at_floor, asymptotic, tally.permutations)

    def _run(self, states: np.ndarray, given: np.ndarray) -> NDArray[np.float32]:
        out = np.empty((len(states), CONTRASTS + len(self.contrasts), WIDTH), np.float32)
        # A spare page keeps one worker's prefetches out of the next one's rows.
        work = aligned((thread_count(), (self.n_groups**2 - 1) * WIDTH + 1024))
        logrank_statistics(*self._design, states, given, work, out)
        return out


def chi_square(excess: np.ndarray, overlap: np.ndarray) -> tuple[float, int]:
    """The chi-square, and its degrees of freedom, of groups' deviations that sum to 0.

    Off its diagonal, `overlap` is minus their covariance. The variances follow from that, with no cancellation.
    """
    covariance = np.diag(np.diag(overlap)) - overlap
    np.fill_diagonal(covariance, -covariance.sum(axis=1))
    varies = np.diag(covariance) > 0
    scale = np.sqrt(np.diag(covariance)[varies])
    values, vectors = np.linalg.eigh(covariance[varies][:, varies] / np.outer(scale, scale))
    kept = values > 1e-10
    projected = (vectors[:, kept] * (excess[varies] / scale)[:, None]).sum(axis=0)
    return float((projected**2 / values[kept]).sum()), int(kept.sum())


def _overlap(risk: RiskSets, codes: Labels, k: int) -> NDArray[np.float64]:
    """Groups x groups: the weighted sum, over the times, of the product of their numbers at risk."""
    weight = risk.terms[:, 2]
    cuts = (weight > 0) | (risk.edges == 2)
    piece = np.cumsum(cuts) - 1
    pieces = piece[-1] + 2
    later = np.bincount(codes * pieces + piece, minlength=k * pieces).reshape(k, -1)[:, ::-1].cumsum(axis=1)[:, ::-1]
    next_stratum = risk.per_row(piece[risk.starts[1:] - 1] + 1)[cuts]
    at_risk = (later[:, :-1] - later[:, next_stratum]).astype(np.float64)
    return np.einsum("gt,ht->gh", at_risk * weight[cuts], at_risk)


def _cumulative_terms(contrasts: Sequence[tuple[int, ...]], k: int) -> tuple[Labels, NDArray[np.float32]]:
    """Group g is cumulative row g less row g - 1. The row of all groups is 0, and is not kept."""
    terms, signs = np.zeros((len(contrasts), 4), np.intp), np.zeros((len(contrasts), 4), np.float32)
    for row, groups in enumerate(contrasts):
        steps = -np.diff([float(group in groups) for group in range(k)])
        used = np.flatnonzero(steps)
        terms[row, : len(used)], signs[row, : len(used)] = used, steps[used]
    return terms, signs


def _per_patient(name: str, values: np.ndarray, count: int) -> np.ndarray:
    if values.shape != (count,):
        raise InputError(f"{name} must hold one value for each of the {count} times, got shape {values.shape}.")
    return values


def _codes(name: str, labels: Any, count: int) -> Labels:
    values = _per_patient(name, np.asarray(labels, object if isinstance(labels, list | tuple) else None), count)
    try:
        distinct = set(values.tolist()) if values.dtype == object else np.unique(values)
        missing = np.ma.is_masked(labels) or any(label is None or label != label for label in distinct)
    except TypeError:  # pandas' NA is neither true nor false
        missing = True
    if missing:
        raise InputError(f"{name} has missing values; leave those patients out.")
    if values.dtype != object:
        return np.searchsorted(distinct, values)  # type: ignore[arg-type]
    as_numbers = all(isinstance(label, int | float) for label in distinct)
    number = {label: code for code, label in enumerate(sorted(distinct, key=float if as_numbers else str))}
    return np.array([number[label] for label in values.tolist()], np.intp)
