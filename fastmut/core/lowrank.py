"""LRAcluster (Wu et al. 2015): one low-rank matrix of natural parameters behind binary, Gaussian and Poisson views."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastmut import memory
from fastmut.concurrency import threads
from fastmut.core.checks import Matrix, numbers, one_of, whole_number
from fastmut.core.subspace import LeadingTriplets
from fastmut.errors import ConvergenceError, InputError
from fastmut.kernels import lowrank as kernels
from fastmut.kernels.lanes import aligned
from fastmut.kernels.tiles import LANES, ROWS, padded
from fastmut.progress import track

_KINDS = {"binary": kernels.BINARY, "gaussian": kernels.GAUSSIAN, "poisson": kernels.POISSON}
_LEAST_GAIN = 0.2  # of log-likelihood, for each view
_MOST_UPDATES = 100_000
_MOST_NEWTON_STEPS = 200
_LARGEST_VALUE = 1e12  # the squares of a whole view must add up within float32
_WORTH_THREADS = 2**19
_VALUES_AT_ONCE = 2**20
_PATIENTS_AT_ONCE = 512


@dataclass(frozen=True)
class LowRank:
    """A fit of theta = b + Z, where a view's Z is `coordinates @ loadings[view].T`."""

    coordinates: np.ndarray
    """Patients x rank: the singular vectors of Z, times `singular_values`."""
    potential: float
    """The share of the log-likelihood, between that of b alone and the saturated one, that Z explains."""
    kinds: list[str]
    offsets: list[np.ndarray]
    """b, for each view's features. It is 0 for those that say nothing: never observed, or binary and constant."""
    loadings: list[np.ndarray]
    """Features x rank for each view; stacked, the columns are orthonormal. Features that say nothing have 0."""
    singular_values: np.ndarray
    shrinkage: float
    """What the last update took off each singular value."""
    updates: int


class _View(NamedTuple):
    kind: int
    values: np.ndarray
    missing: np.float32
    offsets: np.ndarray


def low_rank(views: Sequence[Matrix], kinds: Sequence[str], rank: int = 2) -> LowRank:
    """Fit LRAcluster with a constant step, so that the result is deterministic.

    Parameters
    ----------
    views : patients x features, for each view
        Dense or sparse, with NaN for missing values. They are neither scaled nor weighted.
    kinds
        For each view, "binary" (0 or 1), "gaussian" or "poisson" (counts).
    rank
        r, the number of coordinates.
    """
    tables = _checked_views(views, kinds)
    if any(table is None for table in tables):
        raise InputError("every view is needed for fitting; mark a patient's missing values with NaN.")
    patients = tables[0].shape[0]
    needed = sum(table.shape[1] * (5 if kind == "binary" else 8) for table, kind in zip(tables, kinds, strict=True))
    memory.require(needed * padded(patients, LANES), f"LRAcluster on {patients:,} patients", "use fewer features")
    offsets = [_offsets(table, kind) for table, kind in zip(tables, kinds, strict=True)]
    used = [np.flatnonzero(np.isfinite(offset)) for offset in offsets]
    features = sum(map(len, used))
    if whole_number("rank", rank, 1) > (most := min(patients, features)):
        raise InputError(
            f"rank can be at most {most} with {patients} patients and {features} usable features, got {rank}; "
            "lower it, or add data."
        )
    packed = [_pack(*parts) for parts in zip(tables, kinds, offsets, used, strict=True)]
    with threads(1 if patients * features < _WORTH_THREADS else None):
        singular, directions, scores, potential, updates = _ascend(packed, patients, rank)
    coordinates = scores[:, :patients].T.astype(np.float64)
    signs = np.where((coordinates**3).sum(axis=0) < 0, -1, 1)  # the longer tail points up
    loadings = [np.zeros((len(offset), rank)) for offset in offsets]
    for whole, features_used, part in zip(loadings, used, directions, strict=True):
        whole[features_used] = part.T[: len(features_used)] * signs
    offsets = [np.where(np.isfinite(offset), offset, 0) for offset in offsets]
    shrinkage = float(singular[rank])
    return LowRank(
        coordinates * signs, potential, list(kinds), offsets, loadings, singular[:rank] - shrinkage, shrinkage, updates
    )


def _ascend(views: list[_View], patients: int, rank: int) -> tuple[Any, ...]:
    """Repeat Z <- shrink(Z + step). Returns the unshrunk singular values, Z's factors, potential and updates."""
    ends = np.cumsum([len(view.values) for view in views])
    tiles, losses = aligned((ends[-1], padded(patients, LANES) // LANES, ROWS, LANES)), np.empty(ends[-1])

    def take_step(loadings: list[np.ndarray], scores: np.ndarray) -> float:
        for view, factor, *out in zip(views, loadings, np.split(tiles, ends), np.split(losses, ends), strict=False):
            kernels.take_step(tuple(view), factor, scores, *out)
        return float(losses.sum())

    scores = np.zeros((rank, padded(patients, LANES)), np.float32)
    first_loss = loss = take_step([np.zeros((rank, len(view.offsets)), np.float32) for view in views], scores)
    triplets = LeadingTriplets(tiles, patients, rank)
    for update in track(iter(range(1, _MOST_UPDATES + 1)), "Fitting the low-rank model"):
        singular, images, vectors = triplets.solve()
        directions = images / np.where(vectors.any(axis=1), singular[:rank], np.inf)[:, None]
        loadings = [part.astype(np.float32, order="C") for part in np.split(directions, ends[:-1] * ROWS, axis=1)]
        scores = (vectors * (singular[:rank, None] - singular[rank])).astype(np.float32)
        before, loss = loss, take_step(loadings, scores)
        if before - loss < _LEAST_GAIN * len(views):
            return singular, loadings, scores, 1 - loss / first_loss if first_loss else 0.0, update
    raise ConvergenceError(f"LRAcluster still improved after {_MOST_UPDATES:,} updates; standardise the views.")


def project(fit: LowRank, views: Sequence[Matrix | None]) -> np.ndarray:
    """Coordinates (patients x rank) for new patients, from their `views`, of which some may be None.

    With the loadings fixed, these are the coordinates that one more update of the fit would leave unchanged. They
    minimise a convex cost with a ridge, so a patient with less data lies nearer 0.
    """
    present = []
    for index, table in enumerate(_checked_views(views, fit.kinds)):
        if table is not None:
            if table.shape[1] != len(fit.offsets[index]):
                raise InputError(
                    f"views[{index}] has {table.shape[1]} features but the fit had {len(fit.offsets[index])}; "
                    "pass the same ones, with NaN for those not measured."
                )
            present.append((table, index, np.flatnonzero(fit.loadings[index].any(axis=1))))
    loadings = [
        np.pad(fit.loadings[index][used], ((0, -len(used) % ROWS), (0, 0))).T.astype(np.float32, order="C")
        for _, index, used in present
    ]
    ridge = np.maximum(fit.shrinkage / np.maximum(fit.singular_values, 1e-12), 1e-9)
    patients, blocks = present[0][0].shape[0], []
    for first in track(range(0, patients, _PATIENTS_AT_ONCE), "Placing patients"):
        rows = slice(first, first + _PATIENTS_AT_ONCE)
        packed = [_pack(table[rows], fit.kinds[index], fit.offsets[index], used) for table, index, used in present]
        blocks.append(_minimise(packed, loadings, ridge))
    return np.vstack(blocks)[:patients]


def _minimise(views: list[_View], loadings: list[np.ndarray], ridge: np.ndarray) -> np.ndarray:
    """Newton's method for each patient, halving any step that raises the cost."""
    patients, rank = views[0].values.shape[1] * LANES, len(ridge)
    points, steps = np.zeros((2, patients, rank))
    costs, moving = np.full(patients, np.inf), np.ones(patients, bool)
    for _ in range(_MOST_NEWTON_STEPS):
        trials = (points + steps).astype(np.float32)
        sums = np.zeros((patients // LANES, 1 + rank + rank**2, LANES))
        for view, factor in zip(views, loadings, strict=True):
            kernels.differentiate(
                tuple(view), factor, trials.T.copy(), np.unique(np.flatnonzero(moving) // LANES), sums
            )
        cost, descent, lower = np.split(sums.swapaxes(1, 2).reshape(patients, -1), [1, 1 + rank], axis=1)
        cost, halves = cost[:, 0] + (ridge * trials**2).sum(axis=1) / 2, lower.reshape(patients, rank, rank)
        hessians = halves + np.triu(halves.swapaxes(1, 2), 1) + np.diag(ridge)
        newton = np.linalg.solve(hessians, (descent - ridge * trials)[..., None])[..., 0]
        better = moving & (cost <= costs * (1 + 1e-6))
        points[better], costs[better] = trials[better], cost[better]
        steps = np.where(better[:, None], newton, steps / 2)
        moving &= np.abs(steps).max(axis=1) > 1e-5 * (np.abs(points).max(axis=1) + np.sqrt(costs) / 100)
        if not moving.any():
            break
    return points


def _checked_views(views: Sequence[Matrix | None], kinds: Sequence[str]) -> list[Any]:
    if len(views) != len(kinds) or all(view is None for view in views):
        raise InputError(f"pass at least one view, and a kind for each; got {len(views)} views and {len(kinds)} kinds.")
    tables = []
    for index, (view, kind) in enumerate(zip(views, kinds, strict=True)):
        one_of(f"kinds[{index}]", kind, _KINDS)
        tables.append(None if view is None else _checked_view(f"views[{index}]", view, kind))
    if len(counts := {table.shape[0] for table in tables if table is not None}) > 1:
        raise InputError(f"the views must have a row for each of the same patients, got {sorted(counts)} rows.")
    return tables


def _checked_view(name: str, view: Any, kind: str) -> Any:
    table = view if sparse.issparse(view) else numbers(name, view)
    if table.ndim != 2 or 0 in table.shape:
        raise InputError(f"{name} must be a matrix of patients x features, got shape {table.shape}.")
    if sparse.issparse(table):
        table = sparse.csc_array(table, copy=True)
        table.sum_duplicates()
    values = numbers(name, table.data if sparse.issparse(table) else table)
    if kind == "binary":
        wrong, rule = (values != 0) & (values != 1) & ~np.isnan(values), "holds only 0, 1 and NaN"
    else:
        least = 0 if kind == "poisson" else -_LARGEST_VALUE
        wrong, rule = (values < least) | (values > _LARGEST_VALUE), f"lies from {least:g} to {_LARGEST_VALUE:g}"
    if wrong.any():
        raise InputError(f"{name} holds {values[wrong][0]:g}, but a {kind} view {rule}; recode it or change its kind.")
    return table


def _features(table: Any, kind: str, features: np.ndarray) -> np.ndarray:
    """Some columns as dense rows, on the scale that the step works on."""
    part = table[:, features].T
    part = (part.toarray() if sparse.issparse(part) else part).astype(np.float64)
    return np.log1p(part) if kind == "poisson" else part


def _batches(features: np.ndarray, patients: int) -> list[np.ndarray]:
    return np.array_split(features, 1 + len(features) * patients // _VALUES_AT_ONCE)


def _offsets(table: Any, kind: str) -> np.ndarray:
    """b, which is not finite for a feature that says nothing."""
    means = np.empty(table.shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        for features in track(_batches(np.arange(len(means)), table.shape[0]), "Centring features"):
            part = _features(table, kind, features)
            observed = ~np.isnan(part)
            means[features] = np.where(observed, part, 0).sum(axis=1) / observed.sum(axis=1)
        return np.log(means / (1 - means)) if kind == "binary" else means


def _pack(table: Any, kind: str, offsets: np.ndarray, used: np.ndarray) -> _View:
    patients, (missing, dtype) = table.shape[0], (-1, np.int8) if kind == "binary" else (-np.inf, np.float32)
    values = np.full((padded(len(used), ROWS) // ROWS, padded(patients, LANES) // LANES, ROWS, LANES), missing, dtype)
    for rows in track(_batches(np.arange(len(used)), patients), "Packing features"):
        part = _features(table, kind, used[rows])
        if kind != "binary":
            part -= offsets[used[rows], None]
        whole = np.full((len(rows), *values.shape[1::2]), missing, dtype)
        whole.reshape(len(rows), values.shape[1] * LANES)[:, :patients] = np.fmax(part, missing)
        values[rows // ROWS, :, rows % ROWS] = whole
    return _View(
        _KINDS[kind], values, np.float32(missing), np.pad(offsets[used], (0, -len(used) % ROWS)).astype(np.float32)
    )
