"""Check a large symmetric matrix in one pass, and make it symmetric to the bit."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from fastmut.concurrency import thread_count
from fastmut.core import checks
from fastmut.core.checks import Floats
from fastmut.core.squares import LIGHT_WORK, threads_for
from fastmut.errors import InputError
from fastmut.kernels.halves import BAND, TILE, visit_halves
from fastmut.kernels.lanes import aligned
from fastmut.progress import track

_ROUNDING = 1e-4  # of the largest value
_ENTRIES_PER_CALL = 2**27


def make_symmetric(name: str, matrix: Floats, *, upper_only: bool = False) -> float:
    """Copy the upper half over the lower where they differ by rounding; return the largest value off the diagonal.

    A wider difference, or a negative or non-finite value off the diagonal, raises with `matrix` still unchanged.
    With `upper_only`, the lower half holds nothing yet.
    """
    largest, gap = _visit(matrix, copy=upper_only)
    if not np.isfinite(largest) or not gap <= _ROUNDING * largest:
        _raise_for_first_fault(name, matrix, _ROUNDING * largest)
    if gap > 0:
        mirror(matrix)
    return largest


def mirror(matrix: Floats) -> None:
    """Copy the upper half over the lower."""
    _visit(matrix, copy=True)


def row_blocks(n_rows: int, description: str) -> Iterator[tuple[int, int]]:
    """(first, last) rows of a square matrix, in whole bands, few enough for a fraction of a second's streaming."""
    step = BAND * max(1, _ENTRIES_PER_CALL // n_rows // BAND)
    for first in track(range(0, n_rows, step), description):
        yield first, min(first + step, n_rows)


def _visit(matrix: Floats, *, copy: bool) -> tuple[float, float]:
    with threads_for(matrix.size // LIGHT_WORK):
        workers = thread_count()
        tiles, found = aligned((workers, TILE, TILE)), np.zeros((workers, 2), np.float32)
        for first, last in row_blocks(len(matrix), "Checking the matrix"):
            visit_halves(matrix, first, last, copy, tiles, found)
    largest, gap = found.max(axis=0).tolist()
    return largest, gap


def _raise_for_first_fault(name: str, matrix: Floats, tolerance: float) -> None:
    for row in range(len(matrix)):
        upper, lower = matrix[row, row + 1 : len(matrix)], matrix[row + 1 :, row]
        with np.errstate(all="ignore"):
            bad = ~(np.isfinite(upper - lower) & (np.minimum(upper, lower) >= 0) & (abs(upper - lower) <= tolerance))
        if bad.any():
            column = row + 1 + int(bad.argmax())
            for place in (row, column), (column, row):
                if not 0 <= matrix[place] < np.inf:
                    checks.check_values(name, _only(matrix[place], place), non_negative=True)
            raise InputError(
                f"{name} must be symmetric, but [{row}, {column}] is {matrix[row, column]:g} and [{column}, {row}] is "
                f"{matrix[column, row]:g}; fill both halves alike."
            )


def _only(value: float, place: tuple[int, int]) -> sparse.csr_array:
    """A matrix with one entry, for the usual message about that place."""
    return sparse.csr_array(([value], ([place[0]], [place[1]])))
