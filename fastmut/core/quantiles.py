"""Quantile normalisation: give every patient the same distribution over genes, whatever their mutation count."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmut import memory
from fastmut.core.checks import Floats, Matrix, check_values, dense_matrix, numbers
from fastmut.core.threaded import map_threads
from fastmut.errors import InputError
from fastmut.kernels import quantiles as kernels

_VALUES_IN_CACHE = 2**16
_PIECES_PER_TASK = 32


def quantile_reference(profiles: Matrix) -> Floats:
    """The mean over patients of their r-th smallest value, for each r. `profiles` is patients x genes."""
    values = dense_matrix("profiles", profiles)

    def add_up(pieces: list[slice]) -> np.ndarray:
        sums = np.zeros(values.shape[1])
        for rows in pieces:
            kernels.add_rows(np.sort(values[rows]), sums)
        return sums

    reference = np.sum(_in_pieces(add_up, values.shape, "Averaging quantiles"), axis=0) / len(values)
    if not np.isfinite(reference).all():
        check_values("profiles", values)
    return reference.astype(np.float32)


def quantile_normalise(profiles: Matrix, reference: ArrayLike | None = None, *, overwrite: bool = False) -> Floats:
    """Replace each value by the reference value at its rank within the patient.

    Values are ranked as float32. Ties share the value at their mean rank, rounded down, as in pyNBS.

    Parameters
    ----------
    profiles : patients x genes
    reference : genes
        From `quantile_reference`; by default that of `profiles`. Pass the training cohort's to encode new patients.
    overwrite
        Allow the result to take the place of `profiles`, if that is a C-ordered float32 array.
    """
    values = dense_matrix("profiles", profiles)
    if reference is None:
        targets = quantile_reference(values)
    else:
        targets = _checked_reference(reference, values.shape[1])
        check_values("profiles", values)
    if overwrite and isinstance(profiles, np.ndarray) and profiles.flags.carray and profiles.dtype == np.float32:
        out = np.asarray(profiles)
    else:
        memory.require(values.nbytes, f"normalising {len(values):,} patients' profiles")
        out = np.empty_like(values)

    def normalise(pieces: list[slice]) -> None:
        room, ranks = np.empty(values[pieces[0]].shape, np.int64), np.empty(len(targets), np.int32)
        for rows in pieces:
            keys = room[: len(values[rows])]
            kernels.pack(values[rows].view(np.int32), keys)
            keys.sort()
            kernels.assign(keys, targets, ranks, out[rows])

    _in_pieces(normalise, values.shape, "Normalising quantiles")
    return out


def _checked_reference(reference: ArrayLike, genes: int) -> Floats:
    targets = numbers("reference", reference).astype(np.float32)
    if targets.shape != (genes,):
        raise InputError(f"reference must hold one value for each of {genes} genes, got shape {targets.shape}.")
    check_values("reference", targets)
    return targets


def _in_pieces(function: Callable[[list[slice]], Any], shape: tuple[int, ...], description: str) -> list[Any]:
    """Hand out runs of rows that fit in cache. The split ignores the thread count, so sums do too."""
    step = max(1, _VALUES_IN_CACHE // shape[1])
    pieces = [slice(first, first + step) for first in range(0, shape[0], step)]
    tasks = [pieces[first : first + _PIECES_PER_TASK] for first in range(0, len(pieces), _PIECES_PER_TASK)]
    return map_threads(function, tasks, description)
