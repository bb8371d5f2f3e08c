"""LRAcluster's likelihoods, in lanes, and the products that its truncated SVD needs.

A view's `values` are tiles of features x patients: int8 for a binary view, and otherwise float32 with
the offset b already taken off (from log(x + 1), for counts). Values at or below `missing` are gaps.
"""

import numpy as np
from numba import prange

from fastmut.kernels.eigen import dot, subtract
from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import (
    absolute,
    convert,
    load,
    madd,
    maximum,
    minimum,
    reinterpret,
    splat,
    store,
    total,
    where,
)
from fastmut.kernels.tiles import LANES, ROWS, STEP, add_rows, dot_rows, fold_rows, for_each_column, for_each_row

BINARY, GAUSSIAN, POISSON = range(3)
_INDEPENDENT = 1e-7  # the least share of a vector that must lie outside a basis for it to join


@serial(inline=True)
def _exp(x):  # type: ignore[no-untyped-def]
    """e^x in float32 lanes, with x held within +-60 so that nothing overflows or becomes denormal."""
    x = minimum(maximum(x, -60), 60)
    shifted = madd(x, 1.4426950408889634, 12582912.0)  # adding 1.5 * 2^23 leaves round(x / ln 2) in the low bits
    power = shifted - 12582912.0
    rest = madd(power, 2.12194440e-4, madd(power, -0.693359375, x))  # ln 2 in two parts
    series = madd(madd(madd(rest, 1 / 5040, 1 / 720), rest, 1 / 120), rest, 1 / 24)
    series = madd(madd(madd(madd(series, rest, 1 / 6), rest, 1 / 2), rest, 1), rest, 1)
    return reinterpret(reinterpret(series, np.int32) + (reinterpret(shifted, np.int32) << 23), np.float32)


@serial(inline=True)
def _log1p(x):  # type: ignore[no-untyped-def]
    """log(1 + x) for x from 0 to 1, as 2 artanh(x / (2 + x))."""
    ratio = x / (x + 2)
    square = maximum(ratio * ratio, 1e-20)
    series = madd(madd(madd(square, 2 / 13, 2 / 11), square, 2 / 9), square, 2 / 7)
    return ratio * madd(madd(madd(series, square, 2 / 5), square, 2 / 3), square, 2)


@serial(inline=True)
def _compare(kind: int, x, offset, z):  # type: ignore[no-untyped-def]
    """For observations x at theta = offset + z: the step, the log-likelihood short of saturation, and -d step / d z."""
    if kind == BINARY:
        theta = z + offset
        odds = _exp(0 - absolute(theta))  # of the rarer outcome
        likelier = 1 / (odds + 1)
        chance = where(theta > 0, likelier, odds * likelier)
        return (x - chance) * 2, maximum(theta, 0) - x * theta + _log1p(odds), odds * likelier * likelier * 2
    excess = z - x
    loss = excess * excess * 0.5 if kind == GAUSSIAN else _exp(x + offset) * (_exp(excess) - 1 - excess)
    return excess * -0.5, loss, madd(z, 0, 0.5)


@serial()
def _step_tile(view: tuple, loadings: np.ndarray, scores: np.ndarray, index: np.int64, tile: np.ndarray) -> float:
    kind, values, missing, offsets = view
    offset, losses = for_each_column(load(offsets, index * ROWS, ROWS)), splat(0.0, LANES)
    for step in range(len(tile)):
        z = splat(np.float32(0), STEP)
        for axis in range(len(scores)):
            loading = for_each_column(load(loadings, axis * loadings.shape[1] + index * ROWS, ROWS))
            z = madd(loading, for_each_row(load(scores, axis * scores.shape[1] + step * LANES, LANES)), z)
        x = convert(load(values, index * tile.size + step * STEP, STEP), np.float32)
        change, loss, _ = _compare(kind, x, offset, z)
        store(tile, step * STEP, z + where(x > missing, change, 0))
        loss = fold_rows(where(x > missing, loss, 0), splat(np.float32(1), STEP), splat(np.float32(0), LANES))
        losses += convert(loss, np.float64)
    return total(losses)


@parallel()
def take_step(view: tuple, loadings: np.ndarray, scores: np.ndarray, tiles: np.ndarray, losses: np.ndarray) -> None:
    """Write Z + step into a view's `tiles`, for Z = loadings' scores, and each tile's loss at Z into `losses`."""
    for tile in prange(len(tiles)):
        losses[tile] = _step_tile(view, loadings, scores, np.int64(tile), tiles[tile])


@serial()
def _multiply_slab(
    tiles: np.ndarray,
    first: np.int64,
    last: np.int64,
    basis: np.ndarray,
    room: np.ndarray,
    images: np.ndarray,
    sums: np.ndarray,
) -> None:
    for at in range(0, sums.size, LANES):
        store(sums, at, splat(np.float32(0), LANES))
    for tile in range(first, last):
        dot_rows(tiles[tile], basis, room, images[tile])
        add_rows(tiles[tile], images[tile], sums)


@parallel()
def multiply(tiles: np.ndarray, basis: np.ndarray, room: np.ndarray, images: np.ndarray, sums: np.ndarray) -> None:
    """Y v into `images`, and Y'Y v into `sums`, for each row v of `basis`. Each slab of tiles has its own `sums`."""
    slabs = len(sums)
    for index in prange(slabs):
        slab = np.int64(index)
        first, last = len(tiles) * slab // slabs, len(tiles) * (slab + 1) // slabs
        _multiply_slab(tiles, first, last, basis, room[slab], images, sums[slab])


@serial()
def extend(basis: np.ndarray, size: int, candidates: np.ndarray) -> int:
    """Add to the first `size` orthonormal rows of `basis` what is new in each candidate. Returns the new size.

    Rows are rounded to float32, so that they are exactly what `multiply` is given.
    """
    for candidate in candidates:
        before = dot(candidate, candidate)
        for _ in range(2):
            for row in range(size):
                subtract(candidate, dot(basis[row], candidate), basis[row])
        after = dot(candidate, candidate)
        if after > _INDEPENDENT**2 * before and size < len(basis):
            for at in range(len(candidate)):
                basis[size, at] = np.float32(candidate[at] / np.sqrt(after))
            size += 1
    return size


@serial()
def _differentiate_block(view: tuple, loadings: np.ndarray, scores: np.ndarray, block: int, sums: np.ndarray) -> None:
    kind, values, missing, offsets = view
    rank = len(scores)
    for feature in range(len(offsets)):
        x, z = (
            convert(load(values[feature // ROWS, block], feature % ROWS * LANES, LANES), np.float32),
            splat(np.float32(0), LANES),
        )
        for axis in range(rank):
            z = madd(loadings[axis, feature], load(scores, axis * scores.shape[1] + block * LANES, LANES), z)
        step, loss, slope = _compare(kind, x, offsets[feature], z)
        cost = loss * 2 if kind == BINARY else step * step  # the function that the step descends
        _add(sums, 0, convert(where(x > missing, cost, 0), np.float64))
        pull, stiffness = (
            convert(where(x > missing, step, 0), np.float64),
            convert(where(x > missing, slope, 0), np.float64),
        )
        for axis in range(rank):
            _add(sums, 1 + axis, pull * loadings[axis, feature])
            for other in range(axis + 1):
                _add(
                    sums, 1 + rank * (1 + axis) + other, stiffness * loadings[axis, feature] * loadings[other, feature]
                )


@serial(inline=True)
def _add(sums: np.ndarray, row: int, amounts) -> None:  # type: ignore[no-untyped-def]
    store(sums, row * LANES, load(sums, row * LANES, LANES) + amounts)


@parallel()
def differentiate(view: tuple, loadings: np.ndarray, scores: np.ndarray, wanted: np.ndarray, sums: np.ndarray) -> None:
    """For the `wanted` blocks of 16 patients, add to `sums` a view's cost, its descent and its Hessian's lower half."""
    for index in prange(len(wanted)):
        _differentiate_block(view, loadings, scores, wanted[index], sums[wanted[index]])
