"""The rounds of similarity network fusion: M <- S M S' for a sparse S and a symmetric M.

M is a triangle of tiles, and a *panel* is TILE of its columns, n x TILE. S times a panel adds up k of the panel's rows
for each row of the result, in registers, and the panel stays in cache meanwhile.
"""

from typing import Any

import numpy as np
from numba import int64, prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import load, madd, splat, store, total, transpose16, where
from fastmut.kernels.prefetch import prefetch
from fastmut.kernels.triangles import AREA, TILE, tile_at

_LINE = 16
_TINY = np.float32(1e-30)  # stored as 0, so that products with weights seldom become denormal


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
    triangle: np.ndarray,
    column: int,
    top: int,
    bottom: int,
    panel: np.ndarray,
    product: np.ndarray,
) -> None:
    blocks, following = (len(starts) - 1) * 2 // TILE, column + 1
    for block in range(column):
        _transpose(triangle, tile_at(blocks, column, block), panel, block * AREA)
    at = tile_at(blocks, 0, column)
    for cell in range(column * AREA, blocks * AREA, TILE):
        store(panel, cell, load(triangle, at + cell, TILE))
    for block in range(top, bottom):
        to = (block * blocks + column) * AREA
        soon = triangle, tile_at(blocks, max(block, following), min(block, following)), product, to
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
            _left_panel(starts, offsets, weights, triangle, column, int64(0), reach[column], panels[worker], product)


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
        at, ahead = tile_at(blocks, block, column), following * blocks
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
            column = _dealt(turn, int64(worker), workers)
            following = _dealt(turn + workers, int64(worker), workers)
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


@serial(inline=True)
def _normalised_row(triangles: np.ndarray, factors: np.ndarray, view: int, row: int, column: int, at: int) -> Any:
    scale = load(factors, view * factors.shape[1] + column * TILE, TILE) + factors[np.uint64(view), np.uint64(row)]
    return load(triangles, view * triangles.shape[1] + at + row * TILE, TILE) * scale


@serial()
def _mix_panel(
    triangles: np.ndarray, factors: np.ndarray, column: int, diagonal: np.float32, with_own: bool, kept: np.ndarray
) -> None:
    """Sums run forwards and then backwards over the views: total - own would lose the small entries."""
    views, size = factors.shape
    share, at = np.float32(1 / (views if with_own else views - 1)), tile_at(size // TILE, 0, column)
    for row in range(column * TILE, size):
        before = after = splat(np.float32(0), TILE)
        for view in range(views):
            own = _normalised_row(triangles, factors, view, row, column, at)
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
            column = _dealt(turn, int64(worker), workers)
            if column < blocks:
                _mix_panel(triangles, factors, column, diagonal, with_own, scratch[worker])


@serial()
def _mean_of_others(
    triangles: np.ndarray, factors: np.ndarray, own: int, diagonal: np.float32, out: np.ndarray
) -> None:
    """What `mix` would leave in one view."""
    views, size = factors.shape
    share = np.float32(1 / (views - 1))
    for column in range(size // TILE):
        at = tile_at(size // TILE, 0, column)
        for row in range(column * TILE, size):
            mean = splat(np.float32(0), TILE)
            for other in range(views - 1):
                mean += _normalised_row(triangles, factors, other + (other >= own), row, column, at)
            store(out, at + row * TILE, where(mean >= _TINY, mean * share, 0))
        for row in range(TILE):
            out[at + column * AREA + row * (TILE + 1)] += diagonal


@parallel()
def whole_round(
    starts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    old: np.ndarray,
    factors: np.ndarray,
    diagonal: np.float32,
    normalise: bool,
    shares: np.ndarray,
    means: np.ndarray,
    panels: np.ndarray,
    products: np.ndarray,
    new: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A round for small matrices, where waiting for other cores and reading their caches would outweigh the arithmetic.

    The views' columns of tiles are counted through, and a worker makes shares[worker]:shares[worker + 1] on its own.
    """
    views, blocks = sums.shape[:2]
    for worker in prange(len(panels)):
        mean, product = means[worker], products[worker]
        for view in range(views):
            first, last = max(shares[worker] - view * blocks, 0), min(shares[worker + 1] - view * blocks, blocks)
            if first < last:
                steps, places, values = starts[view], offsets[view], weights[view]
                _mean_of_others(old, factors, view, diagonal, mean)
                for column in range(blocks):
                    _left_panel(steps, places, values, mean, column, first, last, panels[worker], product)
                for column in range(first, last):
                    _right_panel(steps, places, values, product, column, column + 1, normalise, new[view], sums[view])
    for view in range(views if normalise else 0):
        half_row_factors(sums[view], factors[view])
