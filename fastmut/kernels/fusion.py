"""The rounds of similarity network fusion: M <- S M S' for a sparse S and a symmetric M.

A symmetric matrix is kept as a *triangle*: the TILE x TILE tiles on and below its diagonal, one column of tiles after
another. A *panel* is TILE whole columns, n x TILE. S times a panel adds up k of the panel's rows for each row of the
result, in registers, and the panel stays in cache meanwhile. Patients past n are padding, with no neighbours.
"""

import numpy as np
from numba import prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import load, madd, splat, store, total, transpose16, where

TILE = 64
AREA = TILE * TILE
_TINY = np.float32(1e-30)  # stored as 0, so that products with weights seldom become denormal


@serial(inline=True)
def _tile_at(blocks: int, row: int, column: int) -> int:
    """Where a tile starts in a triangle."""
    return (column * (2 * blocks - column - 1) // 2 + row) * AREA


@serial(inline=True)
def _is_mine(panel: int, worker: int, workers: int) -> bool:
    """Deal panels out back and forth, which evens out the triangle."""
    turn = panel % (2 * workers)
    return min(turn, 2 * workers - 1 - turn) == worker


@serial()
def _transpose(source: np.ndarray, at: int, target: np.ndarray, to: int) -> None:
    for row in range(0, TILE, 16):
        for column in range(0, TILE, 16):
            transpose16(source, at + row * TILE + column, TILE, target, to + column * TILE + row, TILE)


@serial()
def _unfold(triangle: np.ndarray, blocks: int, column: int, panel: np.ndarray) -> None:
    """Copy one panel out of a triangle."""
    for block in range(column):
        _transpose(triangle, _tile_at(blocks, column, block), panel, block * AREA)
    at = _tile_at(blocks, 0, column)
    for cell in range(column * AREA, blocks * AREA, TILE):
        store(panel, cell, load(triangle, at + cell, TILE))


@serial(inline=True)
def _multiply_tile(
    starts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    block: int,
    panel: np.ndarray,
    out: np.ndarray,
    to: int,
) -> None:
    """One tile of S times a panel. `offsets` are S's columns times TILE."""
    for row in range(TILE):
        found = splat(np.float32(0), TILE)
        for edge in range(starts[np.uint64(block * TILE + row)], starts[np.uint64(block * TILE + row + 1)]):
            found = madd(weights[edge], load(panel, offsets[edge], TILE), found)
        store(out, to + row * TILE, found)


@parallel()
def fold(matrix: np.ndarray, order: np.ndarray, blocks: int, workers: int, triangle: np.ndarray) -> None:
    """Copy a symmetric matrix into a triangle, with its patients in `order`."""
    n = len(order)
    for worker in prange(workers):
        for column in range(blocks):
            if _is_mine(column, np.int64(worker), workers):
                at = _tile_at(blocks, 0, column)
                for cell in range(at + (blocks - 1) * AREA, at + blocks * AREA):  # the tile with padding
                    triangle[cell] = 0
                for left in range(column * TILE, min(n, (column + 1) * TILE), 8):
                    for row in range(column * TILE, n):
                        cell, patient = at + (row - column) * TILE + left, order[row]
                        for lane in range(min(8, n - left)):
                            triangle[np.uint64(cell + lane)] = matrix[order[np.uint64(left + lane)], patient]


@parallel()
def unfold(triangle: np.ndarray, order: np.ndarray, ranks: np.ndarray, panels: np.ndarray, matrix: np.ndarray) -> None:
    """Undo `fold`. `ranks` is the inverse of `order`."""
    n, blocks = len(order), panels.shape[1] // AREA - 1
    for worker in prange(len(panels)):
        panel = panels[worker]
        for column in range(worker, blocks, len(panels)):
            _unfold(triangle, blocks, column, panel)
            for left in range(column * TILE, min(n, (column + 1) * TILE), 8):
                for patient in range(n):
                    cell = (np.int64(ranks[patient]) - column) * TILE + left
                    for lane in range(min(8, n - left)):
                        matrix[order[np.uint64(left + lane)], patient] = panel[np.uint64(cell + lane)]


@parallel()
def mix(triangles: np.ndarray, factors: np.ndarray, diagonal: np.float32, with_own: bool, scratch: np.ndarray) -> None:
    """Normalise each view, P = Q[i, j] (factors[i] + factors[j]) + diagonal I, and replace it by the others' mean.

    With `with_own` it is the mean of all views. `scratch` is workers x (2 * views * TILE).
    """
    views, blocks = len(factors), factors.shape[1] // TILE
    share = np.float32(1 / (views if with_own else views - 1))
    for worker in prange(len(scratch)):
        for column in range(blocks):
            if _is_mine(column, np.int64(worker), len(scratch)):
                for block in range(column, blocks):
                    _mix_tile(triangles, factors, block, column, share, with_own, scratch[worker])
                at = _tile_at(blocks, column, column)
                for view in range(views):
                    for row in range(TILE):
                        triangles[view, at + row * (TILE + 1)] += diagonal


@serial()
def _mix_tile(
    triangles: np.ndarray,
    factors: np.ndarray,
    block: int,
    column: int,
    share: np.float32,
    with_own: bool,
    kept: np.ndarray,
) -> None:
    """Sums run forwards and then backwards over the views: total - own would lose the small entries."""
    views, size = factors.shape
    at = _tile_at(size // TILE, block, column)
    for row in range(TILE):
        before = after = splat(np.float32(0), TILE)
        cell = at + row * TILE
        for view in range(views):
            scale = load(factors, view * size + column * TILE, TILE) + factors[view, np.uint64(block * TILE + row)]
            own = load(triangles, view * triangles.shape[1] + cell, TILE) * scale
            store(kept, 2 * view * TILE, own)
            store(kept, (2 * view + 1) * TILE, before + own if with_own else before)
            before += own
        for view in range(views - 1, -1, -1):
            mean = (load(kept, (2 * view + 1) * TILE, TILE) + after) * share
            store(triangles, view * triangles.shape[1] + cell, where(mean >= _TINY, mean, 0))
            after += load(kept, 2 * view * TILE, TILE)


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
    """Columns first:last, in tiles, of S M, written as the panels of its transpose.

    Only the first `reach[column]` tiles of a column are made: `multiply_right` reads no others.
    """
    blocks = len(reach)
    for worker in prange(len(panels)):
        panel = panels[worker]
        for column in range(first, last):
            if _is_mine(column, np.int64(worker), len(panels)):
                _unfold(triangle, blocks, column, panel)
                for block in range(reach[column]):
                    _multiply_tile(starts, offsets, weights, block, panel, panel, blocks * AREA)
                    _transpose(panel, blocks * AREA, product, (block * blocks + column) * AREA)


@parallel()
def multiply_right(
    starts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    product: np.ndarray,
    first: int,
    last: int,
    clear_diagonal: bool,
    workers: int,
    triangle: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Columns first:last, in tiles, of the triangle of S (S M)'. sums[b, i] is row i's sum in tile column b."""
    blocks = len(sums)
    for worker in prange(workers):
        for column in range(first, last):
            if _is_mine(column, np.int64(worker), workers):
                panel = product[column * blocks * AREA : (column + 1) * blocks * AREA]
                for block in range(column, blocks):
                    at = _tile_at(blocks, block, column)
                    _multiply_tile(starts, offsets, weights, block, panel, triangle, at)
                    if clear_diagonal and block == column:
                        for row in range(TILE):
                            triangle[at + row * (TILE + 1)] = 0
                    down = splat(np.float32(0), TILE)
                    for row in range(TILE):
                        values = load(triangle, at + row * TILE, TILE)
                        down += values
                        sums[column, block * TILE + row] = total(values)
                    store(sums, (block * blocks + column) * TILE, down)


@serial()
def half_row_factors(sums: np.ndarray, factors: np.ndarray) -> None:
    """From the `sums` of `multiply_right`, the factors with which `mix` gives half of each row to the diagonal."""
    for start in range(0, len(factors), TILE):
        found = splat(np.float32(0), TILE)
        for block in range(len(sums)):
            found += load(sums, block * len(factors) + start, TILE)
        store(factors, start, where(found >= _TINY, 0.25 / found, 0))


@serial()
def order_by_adjacency(
    starts: np.ndarray, columns: np.ndarray, counts: np.ndarray, links: np.ndarray, order: np.ndarray
) -> None:
    """Order a graph's nodes so that each has the most edges to those before it. `links` starts as 0, 1, 2..."""
    for place in range(len(order)):
        best = np.int64(-1)
        for node in range(len(links)):
            best = max(best, links[node])
        node = order[place] = best & 0xFFFFFFFF
        links[node] = -(1 << 62)
        for edge in range(starts[node], starts[node + 1]):
            links[columns[edge]] += np.int64(counts[edge]) << 32


@serial()
def arrange(
    old_starts: np.ndarray,
    columns: np.ndarray,
    old_weights: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    reach: np.ndarray,
) -> None:
    """Put a CSR matrix's rows and columns in `order`, and pad it. `reach` starts as zeros."""
    count = starts[0] = 0
    for row in range(len(starts) - 1):
        if row < len(order):
            for edge in range(old_starts[order[row]], old_starts[order[row] + 1]):
                column = ranks[columns[edge]]
                offsets[count], weights[count] = column * TILE, old_weights[edge]
                reach[column // TILE] = row // TILE + 1
                count += 1
        starts[row + 1] = count
