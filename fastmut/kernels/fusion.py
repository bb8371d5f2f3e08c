"""The rounds of similarity network fusion: M <- S M S' for a sparse S and a symmetric M.

A symmetric matrix is kept as a *triangle*: the TILE x TILE tiles on and below its diagonal, one column of tiles after
another. A *panel* is TILE whole columns, n x TILE. S times a panel adds up k of the panel's rows for each row of the
result, in registers, and the panel stays in cache meanwhile. Patients past n are padding, with no neighbours.
"""

import numpy as np
from numba import prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import load, madd, splat, store, total, transpose16, where
from fastmut.kernels.prefetch import prefetch

TILE = 32
AREA = TILE * TILE
_LINE = 16
_TINY = np.float32(1e-30)  # stored as 0, so that products with weights seldom become denormal


@serial(inline=True)
def _tile_at(blocks: int, row: int, column: int) -> int:
    """Where a tile starts in a triangle."""
    return (column * (2 * blocks - column - 1) // 2 + row) * AREA


@serial(inline=True)
def _dealt(turn: int, worker: int, workers: int) -> int:
    """A worker's next panel. They are dealt back and forth, which evens out the triangle."""
    return turn + (workers - 1 - worker if turn // workers % 2 else worker)


@serial(inline=True)
def _transpose(source: np.ndarray, at: int, target: np.ndarray, to: int) -> None:
    for row in range(0, TILE, 16):
        for column in range(0, TILE, 16):
            transpose16(source, at + row * TILE + column, TILE, target, to + column * TILE + row, TILE)


@serial(inline=True)
def _multiply_tile(
    starts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    block: int,
    panel: np.ndarray,
    out: np.ndarray,
    to: int,
    soon: tuple[np.ndarray, int, np.ndarray, int],
) -> None:
    """One tile of S times a panel, two rows at a time. Meanwhile the two tiles in `soon` are fetched from memory."""
    first, first_at, second, second_at = soon
    one = np.uint64(1)
    for row in range(0, TILE, 2):
        for cell in range(0, 2 * TILE, _LINE):
            prefetch(first, first_at + row * TILE + cell)
            prefetch(second, second_at + row * TILE + cell)
        upper = lower = splat(np.float32(0), TILE)
        pair = np.uint64((block * TILE + row) >> 1)
        for step in range(starts[pair], starts[pair + one]):
            edge = step + step
            upper = madd(weights[edge], load(panel, offsets[edge], TILE), upper)
            lower = madd(weights[edge + one], load(panel, offsets[edge + one], TILE), lower)
        store(out, to + row * TILE, upper)
        store(out, to + (row + 1) * TILE, lower)


@serial()
def _left_panel(
    starts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    reach: np.ndarray,
    triangle: np.ndarray,
    column: int,
    following: int,
    panel: np.ndarray,
    product: np.ndarray,
) -> None:
    blocks = len(reach)
    for block in range(column):
        _transpose(triangle, _tile_at(blocks, column, block), panel, block * AREA)
    at = _tile_at(blocks, 0, column)
    for cell in range(column * AREA, blocks * AREA, TILE):
        store(panel, cell, load(triangle, at + cell, TILE))
    for block in range(reach[column]):
        to = (block * blocks + column) * AREA
        soon = triangle, _tile_at(blocks, max(block, following), min(block, following)), product, to
        _multiply_tile(starts, offsets, weights, block, panel, panel, blocks * AREA, soon)
        _transpose(panel, blocks * AREA, product, to)


@parallel()
def multiply_left(
    starts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    reach: np.ndarray,
    triangle: np.ndarray,
    first: int,
    last: int,
    panels: np.ndarray,
    product: np.ndarray,
) -> None:
    """Columns first:last, in tiles, of S M, written as the panels of its transpose. S is as `arrange` gives it.

    Only the first `reach[column]` tiles of a column are made: `multiply_right` reads no others. `panels` has room for a
    panel and a tile for each worker.
    """
    workers = len(panels)
    for worker in prange(workers):
        start, stop = first + worker * (last - first) // workers, first + (worker + 1) * (last - first) // workers
        for column in range(start, stop):
            _left_panel(starts, offsets, weights, reach, triangle, column, column + 1, panels[worker], product)


@serial()
def _right_panel(
    starts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    product: np.ndarray,
    column: int,
    following: int,
    normalise: bool,
    triangle: np.ndarray,
    sums: np.ndarray,
) -> None:
    blocks = len(sums)
    panel = product[column * blocks * AREA : (column + 1) * blocks * AREA]
    for block in range(column, blocks):
        at, ahead = _tile_at(blocks, block, column), following * blocks
        early = block - column if block < 2 * column else block
        soon = product, (ahead + block) * AREA, product, (ahead + early) * AREA
        _multiply_tile(starts, offsets, weights, block, panel, triangle, at, soon)
        if not normalise:
            continue
        if block == column:
            for row in range(TILE):
                triangle[at + row * (TILE + 1)] = 0
        down = splat(np.float32(0), TILE)
        for row in range(TILE):
            values = load(triangle, at + row * TILE, TILE)
            down += values
            sums[np.uint64(column), np.uint64(block * TILE + row)] = total(values)
        store(sums, (block * blocks + column) * TILE, down)


@parallel()
def multiply_right(
    starts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    product: np.ndarray,
    first: int,
    last: int,
    normalise: bool,
    workers: int,
    triangle: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Columns first:last, in tiles, of the triangle of S (S M)'.

    To `normalise`, the diagonal is cleared and sums[b, i] receives the sum of row i in tile column b.
    """
    for worker in prange(workers):
        for turn in range(first, last, workers):
            column = _dealt(turn, np.int64(worker), workers)
            following = _dealt(turn + workers, np.int64(worker), workers)
            if column < last:
                _right_panel(starts, offsets, weights, product, column, following, normalise, triangle, sums)


@serial()
def half_row_factors(sums: np.ndarray, factors: np.ndarray) -> None:
    """From the `sums` of `multiply_right`, the factors with which `mix` gives half of each row to the diagonal."""
    for start in range(0, len(factors), TILE):
        found = splat(np.float32(0), TILE)
        for block in range(len(sums)):
            found += load(sums, block * len(factors) + start, TILE)
        store(factors, start, where(found >= _TINY, 0.25 / found, 0))


@parallel()
def multiply_views(
    starts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    reach: np.ndarray,
    triangles: np.ndarray,
    normalise: bool,
    panels: np.ndarray,
    products: np.ndarray,
    sums: np.ndarray,
    factors: np.ndarray,
) -> None:
    """The three steps above for several views, each a row of the arguments. A view stays in one core's cache."""
    workers, blocks = len(panels), reach.shape[1]
    for worker in prange(workers):
        product = products[worker]
        for view in range(np.int64(worker), len(triangles), workers):
            steps, columns, values, triangle = starts[view], offsets[view], weights[view], triangles[view]
            for column in range(blocks):
                _left_panel(steps, columns, values, reach[view], triangle, column, column + 1, panels[worker], product)
            for column in range(blocks):
                _right_panel(steps, columns, values, product, column, column + 1, normalise, triangle, sums[worker])
            if normalise:
                half_row_factors(sums[worker], factors[view])


@serial()
def _mix_panel(
    triangles: np.ndarray, factors: np.ndarray, column: int, diagonal: np.float32, with_own: bool, kept: np.ndarray
) -> None:
    """Sums run forwards and then backwards over the views: total - own would lose the small entries."""
    views, size = factors.shape
    share, at = np.float32(1 / (views if with_own else views - 1)), _tile_at(size // TILE, 0, column)
    for row in range(column * TILE, size):
        before = after = splat(np.float32(0), TILE)
        for view in range(views):
            scale = load(factors, view * size + column * TILE, TILE) + factors[view, np.uint64(row)]
            own = load(triangles, view * triangles.shape[1] + at + row * TILE, TILE) * scale
            store(kept, 2 * view * TILE, own)
            store(kept, (2 * view + 1) * TILE, before + own if with_own else before)
            before += own
        for view in range(views - 1, -1, -1):
            mean = (load(kept, (2 * view + 1) * TILE, TILE) + after) * share
            store(triangles, view * triangles.shape[1] + at + row * TILE, where(mean >= _TINY, mean, 0))
            after += load(kept, 2 * view * TILE, TILE)
    for view in range(views):
        for row in range(TILE):
            triangles[view, at + column * AREA + row * (TILE + 1)] += diagonal


@parallel()
def mix(triangles: np.ndarray, factors: np.ndarray, diagonal: np.float32, with_own: bool, scratch: np.ndarray) -> None:
    """Normalise each view, P = Q[i, j] (factors[i] + factors[j]) + diagonal I, and replace it by the others' mean.

    With `with_own` it is the mean of all views. `scratch` has room for 2 * views * TILE for each worker.
    """
    blocks, workers = factors.shape[1] // TILE, len(scratch)
    for worker in prange(workers):
        for turn in range(0, blocks, workers):
            column = _dealt(turn, np.int64(worker), workers)
            if column < blocks:
                _mix_panel(triangles, factors, column, diagonal, with_own, scratch[worker])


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
        at, left = _tile_at(-(-n // TILE), block, column), column * TILE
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
        for block in range(np.int64(worker), -(-len(matrix) // TILE), workers):
            _copy_band(matrix, triangle, block, to_matrix)
