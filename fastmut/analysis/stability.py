"""How well subtypes survive reclustering on subsamples, for every method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from fastmut.core.checks import Labels
from fastmut.jobs import batches, run_tasks
from fastmut.models.space import Rows, Runs, Space
from fastmut.progress import track

_SHARE = 0.8
_FEWEST_APPEARANCES, _MOST_APPEARANCES = 5, 40
_SECONDS = 1.0  # the time to spend, where that is more than the fit's own


@dataclass(frozen=True, eq=False)
class Stability:
    """`confidence` is the share of a patient's subsamples that kept them in their subtype.

    `by_subtype` is each subtype's mean Jaccard overlap with its match in a subsample (Hennig 2007). A subtype of one
    patient has none.
    """

    confidence: NDArray[np.float64]
    by_subtype: NDArray[np.float64]
    resamples: int
    resample_size: int


def measure_stability(
    space: Space, labelings: dict[int, Labels], *, seed: int, n_jobs: int | None
) -> dict[int, Stability]:
    """The stability of the labels that `space` gave for each number of clusters."""
    runs = {count: own for count in labelings if (own := space.own_runs(count)) is not None}
    runs = runs or _recluster_subsamples(space, list(labelings), seed, n_jobs)
    return {count: score_runs(labels, runs[count]) for count, labels in labelings.items()}


def score_runs(labels: Labels, runs: Runs) -> Stability:
    """Match each run's clusters one to one with the subtypes, and count the agreement."""
    n_subtypes = labels.max() + 1
    kept = np.zeros(len(labels))
    overlaps, seen = np.zeros((2, n_subtypes))
    for run in runs:
        rows = np.flatnonzero(run >= 0)
        subtypes, clusters = labels[rows], run[rows]
        table = np.zeros((n_subtypes, max(n_subtypes, run.max() + 1)))
        np.add.at(table, (subtypes, clusters), 1)
        sizes = table.sum(axis=1)
        jaccard = table / np.maximum(sizes[:, None] + table.sum(axis=0) - table, 1)
        every, match = linear_sum_assignment(jaccard, maximize=True)
        kept[rows] += clusters == match[subtypes]
        overlaps += jaccard[every, match]
        seen += sizes > 0
    drawn = (runs >= 0).sum(axis=0)
    return Stability(
        kept / np.where(drawn > 0, drawn, np.nan),
        overlaps / np.where((seen > 0) & (np.bincount(labels) > 1), seen, np.nan),
        len(runs),
        round(drawn.sum() / len(runs)),
    )


def draw_subsamples(n_patients: int, budget: float, least_size: int, seed: int) -> list[Rows]:
    """Subsamples that hold each patient about equally often, in a fresh order so that ties fall afresh.

    `budget` is the work allowed, in fits of the whole cohort, where a fit costs the square of its size. As it shrinks,
    patients first appear less often, and then the subsamples get smaller.
    """
    appearances = np.clip(budget / _SHARE, _FEWEST_APPEARANCES, _MOST_APPEARANCES)
    size = min(n_patients, max(least_size, round(n_patients * min(_SHARE, budget / appearances))))
    per_round = ceil(n_patients / size)
    rng = np.random.default_rng(seed)
    rounds = range(ceil(appearances * n_patients / size / per_round))
    return [rows for _ in rounds for rows in np.resize(rng.permutation(n_patients), (per_round, size))]


def _recluster_subsamples(space: Space, counts: list[int], seed: int, n_jobs: int | None) -> dict[int, Runs]:
    budget = max(0.75, _SECONDS / space.estimated_seconds())
    subsamples = draw_subsamples(len(space), budget, max(2, *counts), seed)
    done = run_tasks(partial(_recluster, space, counts), batches(subsamples, n_jobs), "Stability", n_jobs)
    runs = {count: np.full((len(subsamples), len(space)), -1, np.int8) for count in counts}
    for index, (rows, cuts) in enumerate(zip(subsamples, (cuts for batch in done for cuts in batch), strict=True)):
        for count in counts:
            runs[count][index, rows] = cuts[count]
    return runs


def _recluster(space: Space, counts: list[int], subsamples: Sequence[Rows]) -> list[dict[int, Labels]]:
    return [space.subset(rows).cuts(counts) for rows in track(subsamples, "Resampling")]
