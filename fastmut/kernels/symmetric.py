"""Passes over a square float32 or float64 matrix that affinity, fusion and spectral clustering share."""

import numpy as np
from numba import int64, prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import (
    absolute,
    convert,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    total,
    transpose16,
    where,
)

TINY = np.float32(1e-36)  # smaller results are stored as 0, since denormals stall some CPUs
_TILE = 16
_BLOCK = 64


@serial(inline=True)
def _sum(row: np.ndarray, skip: int) -> float:
    """The float64 sum of all entries but `skip`, in a fixed order; NaN if one is negative."""
    sums = least = splat(0.0, _TILE)
    whole, rest, lowest = len(row) // _TILE * _TILE, 0.0, 0.0
    gap = skip // _TILE * _TILE
    for start in range(0, whole, _TILE):
        if start != gap:
            values = convert(load(row, start, _TILE), np.float64)
            sums, least = sums + values, minimum(values, least)
    if 0 <= gap < whole:
        for place in range(gap, gap + _TILE):
            rest, lowest = rest + (row[place] if place != skip else 0.0), min(lowest, row[place])
    for place in range(whole, len(row)):
        rest, lowest = rest + (row[place] if place != skip else 0.0), min(lowest, row[place])
    return total(sums) + rest if min(lowest, smallest(least)) >= 0 else np.nan


@parallel()
def row_sums(matrix: np.ndarray, with_diagonal: bool, sums: np.ndarray) -> None:
    """Sum each row. A row that holds a negative, infinite or NaN entry, even on the diagonal, gets no finite sum."""
    for row in prange(len(matrix)):
        sums[row] = _sum(matrix[row], -1 if with_diagonal else int64(row)) + 0.0 * matrix[row, row]


@serial()
def _symmetrise_tile(
    source: np.ndarray, factors: np.ndarray, top: int, left: int, tile: np.ndarray, out: np.ndarray
) -> None:
    n = len(source)
    if top + _TILE > n:
        for row in range(top, n):
            for column in range(left, min(left + _TILE, row + 1)):
                value = source[row, column] * factors[row] + source[column, row] * factors[column]
                out[row, column] = out[column, row] = value if value >= TINY else 0.0
        return
    transpose16(source, left * n + top, n, tile, 0, _TILE)
    across = load(factors, left, _TILE)
    for row in range(_TILE):
        at = (top + row) * n + left
        own, mirrored = (
            convert(load(source, at, _TILE), np.float64),
            convert(load(tile, row * _TILE, _TILE), np.float64),
        )
        values = convert(own * factors[top + row] + mirrored * across, np.float32)
        store(out, at, where(values >= TINY, values, 0))
    if left < top:
        transpose16(out, top * n + left, n, out, left * n + top, n)


@parallel()
def symmetrise(
    source: np.ndarray, factors: np.ndarray, first: int, last: int, tiles: np.ndarray, out: np.ndarray
) -> None:
    """out[i, j] = source[i, j] factors[i] + source[j, i] factors[j], where first <= max(i, j) < last.

    `out` may be `source`. `first` is a multiple of 64, and `tiles` holds a tile of its type for each worker.
    """
    for worker in prange(len(tiles)):
        for block in range(first + worker * _BLOCK, last, len(tiles) * _BLOCK):
            bottom = min(block + _BLOCK, last)
            for left in range(0, bottom, _TILE):
                for top in range(max(block, left), bottom, _TILE):
                    _symmetrise_tile(source, factors, top, left, tiles[worker], out)


@parallel()
def asymmetry(matrix: np.ndarray, first: int, last: int, tiles: np.ndarray, gaps: np.ndarray) -> None:
    """Raise each worker's gap to the largest |matrix[i, j] - matrix[j, i]| that it finds. Needs a whole tile's rows."""
    n = len(matrix)
    for worker in prange(len(tiles)):
        tile, gap = tiles[worker], splat(gaps[worker], _TILE)
        for block in range(first + worker * _BLOCK, last, len(tiles) * _BLOCK):
            for column in range(0, min(block + _BLOCK, last), _TILE):
                for row in range(block, min(block + _BLOCK, last), _TILE):
                    top, left = min(row, n - _TILE), min(column, n - _TILE)
                    transpose16(matrix, left * n + top, n, tile, 0, _TILE)
                    for step in range(_TILE):
                        lower = load(matrix, (top + step) * n + left, _TILE)
                        gap = maximum(gap, absolute(lower - load(tile, step * _TILE, _TILE)))
        gaps[worker] = largest(gap)
