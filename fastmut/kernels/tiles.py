"""X V and X' H for a large X and a few columns, in one pass over X.

X is stored as tiles of 8 rows, shape (tiles, columns / 16, 8, 16), so a tile is one stream that stays in cache between
the two products. The narrow matrices have a row for each component, and an even number of them.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from fastmut.kernels.jit import serial
from fastmut.kernels.lanes import Lanes, aligned, call_llvm, load, madd, shuffle, splat, store, total
from fastmut.kernels.prefetch import prefetch

ROWS, LANES = 8, 16
STEP = ROWS * LANES
_STEPS_IN_L1 = 32


def padded(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def to_tiles(matrix: np.ndarray) -> np.ndarray:
    """The tiles of a C-ordered float32 matrix, padded with zeros. Call it from Python."""
    rows, columns = matrix.shape
    tiles = aligned((padded(rows, ROWS) // ROWS, padded(columns, LANES) // LANES, ROWS, LANES))
    tiles[-1], tiles[:, -1] = 0, 0
    _interleave(matrix, tiles)
    return tiles


@serial()
def _interleave(matrix: np.ndarray, tiles: np.ndarray) -> None:
    rows, columns = matrix.shape
    for row in range(rows):
        tile = tiles[row // ROWS]
        for step in range(columns // LANES):
            store(tile, step * STEP + row % ROWS * LANES, load(matrix, row * columns + step * LANES, LANES))
        for lane in range(columns % LANES):
            tile[-1, row % ROWS, lane] = matrix[row, columns // LANES * LANES + lane]


@intrinsic
def for_each_row(_: Any, columns: Any) -> Any:
    """16 lanes, repeated for each row of a tile."""
    picks = [lane % LANES for lane in range(STEP)]
    return Lanes(columns.dtype, STEP)(columns), lambda _, builder, __, args: shuffle(builder, args[0], args[0], picks)


@intrinsic
def for_each_column(_: Any, rows: Any) -> Any:
    """8 lanes, each repeated along its row of a tile."""
    picks = [lane // LANES for lane in range(STEP)]
    return Lanes(rows.dtype, STEP)(rows), lambda _, builder, __, args: shuffle(builder, args[0], args[0], picks)


@intrinsic
def fold_rows(_: Any, values: Any, weights: Any, sums: Any) -> Any:
    """`sums` plus each row of `values * weights`, by fused multiply-adds."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        result = args[2]
        for start in range(0, STEP, LANES):
            factors = [shuffle(builder, factor, factor, range(start, start + LANES)) for factor in args[:2]]
            result = call_llvm(builder, "fmuladd", sums, [*factors, result])
        return result

    return sums(values, weights, sums), emit


@serial()
def dot_rows(tile: np.ndarray, basis: np.ndarray, partial: np.ndarray, out: np.ndarray) -> None:
    """out[c, row] = tile[row] . basis[c]. `partial` is scratch, components x STEP."""
    components, columns = basis.shape
    ahead, pace = tile.size // 2, min(2 * LANES, STEP // components)
    for component in range(components):
        store(partial, component * STEP, splat(np.float32(0), STEP))
    for start in range(0, len(tile), _STEPS_IN_L1):
        for pair in range(0, components, 2):
            first, second = load(partial, pair * STEP, STEP), load(partial, (pair + 1) * STEP, STEP)
            for step in range(start, min(start + _STEPS_IN_L1, len(tile))):
                prefetch(tile, ahead)
                prefetch(tile, ahead + LANES)
                ahead += pace
                values, at = load(tile, step * STEP, STEP), pair * columns + step * LANES
                first = madd(values, for_each_row(load(basis, at, LANES)), first)
                second = madd(values, for_each_row(load(basis, at + columns, LANES)), second)
            store(partial, pair * STEP, first)
            store(partial, (pair + 1) * STEP, second)
    for component in range(components):
        for row in range(ROWS):
            out[component, row] = total(load(partial, component * STEP + row * LANES, LANES))


@serial()
def add_rows(tile: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """sums[c] += the rows of `tile`, each times weights[c, row]. Meanwhile it fetches half of the next tile."""
    components, columns = sums.shape
    ahead, pace = tile.size, min(2 * LANES, STEP // components)
    for start in range(0, len(tile), _STEPS_IN_L1):
        for pair in range(0, components, 2):
            first = for_each_column(load(weights, pair * ROWS, ROWS))
            second = for_each_column(load(weights, (pair + 1) * ROWS, ROWS))
            for step in range(start, min(start + _STEPS_IN_L1, len(tile))):
                prefetch(tile, ahead)
                prefetch(tile, ahead + LANES)
                ahead += pace
                values, at = load(tile, step * STEP, STEP), pair * columns + step * LANES
                store(sums, at, fold_rows(values, first, load(sums, at, LANES)))
                store(sums, at + columns, fold_rows(values, second, load(sums, at + columns, LANES)))


@serial(reorder=True)
def inner_products(factor: np.ndarray, out: np.ndarray) -> None:
    """The Gram matrix of the first len(out) rows, in float64."""
    for row in range(len(out)):
        for column in range(row + 1):
            product = 0.0
            for at in range(factor.shape[1]):
                product += np.float64(factor[row, at]) * np.float64(factor[column, at])
            out[row, column] = out[column, row] = product
