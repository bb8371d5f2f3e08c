"""A symmetric matrix as a *triangle*: the square tiles on and below its diagonal, one column of tiles after another.

Rows and columns past the matrix's end are zeros.
"""

import numpy as np
from numba import int64, prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import load, store, transpose16

TILE = 32
AREA = TILE * TILE


@serial(inline=True)
def tile_at(blocks: int, row: int, column: int) -> int:
    """Where a tile starts in a triangle."""
    return (column * (2 * blocks - column - 1) // 2 + row) * AREA


@serial(inline=True)
def _mirror_tile(matrix: np.ndarray, top: int, left: int) -> None:
    n = len(matrix)
    whole = min(top + TILE, n // 16 * 16)
    for column in range(left, left + TILE, 16):
        for row in range(top, whole, 16):
            transpose16(matrix, row * n + column, n, matrix, column * n + row, n)
    for row in range(whole, min(top + TILE, n)):
        for column in range(left, left + TILE):
            matrix[column, row] = matrix[row, column]


@serial()
def _copy_band(matrix: np.ndarray, triangle: np.ndarray, block: int, to_matrix: bool) -> None:
    n = len(matrix)
    for column in range(block + 1):
        at, left = tile_at(-(-n // TILE), block, column), column * TILE
        for row in range(block * TILE, (block + 1) * TILE):
            if row >= n or left + TILE > n:
                for lane in range(TILE):
                    inside = row < n and left + lane < n
                    if not to_matrix:
                        triangle[at + lane] = matrix[row, left + lane] if inside else 0
                    elif inside:
                        matrix[row, left + lane] = triangle[at + lane]
            elif to_matrix:
                store(matrix, row * n + left, load(triangle, at, TILE))
            else:
                store(triangle, at, load(matrix, row * n + left, TILE))
            at += TILE
        if to_matrix and column < block:
            _mirror_tile(matrix, block * TILE, left)


@parallel()
def copy_square(matrix: np.ndarray, triangle: np.ndarray, to_matrix: bool, workers: int) -> None:
    """Copy a symmetric matrix to a triangle, or back."""
    for worker in prange(workers):
        for block in range(int64(worker), -(-len(matrix) // TILE), workers):
            _copy_band(matrix, triangle, block, to_matrix)
