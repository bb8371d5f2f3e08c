"""Sparse elimination of a network's outskirts, and the columns of an inverse by substitution through it."""

import numpy as np
from numba import prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import bits, count_bits, load, madd, maximum, minimum, splat, store

WIDTH = 32
_TIE = 1e-9  # far above the rounding, which may depend on BLAS, and far below any difference that matters
_GONE = 2**30


@serial()
def eliminate(
    links: np.ndarray, degrees: np.ndarray, most: int, order: np.ndarray, starts: np.ndarray, members: np.ndarray
) -> int:
    """Remove the gene of least degree and join its neighbours, until that degree passes `most`. Returns the count.

    `links` has a row of bits for each gene, its own bit set. The neighbours of order[i] go to `members` from starts[i].
    """
    one = np.uint64(1)
    for step in range(len(degrees)):
        least = np.int32(_GONE)
        for gene in range(len(degrees)):
            least = min(least, degrees[gene])
        if least > most:
            return step
        gene = 0
        while degrees[gene] != least:
            gene += 1
        order[step], degrees[gene], filled = gene, _GONE, starts[step]
        own = links[gene]
        own[gene // 64] ^= one << np.uint64(gene % 64)
        for word in range(len(own)):
            rest = own[word]
            while rest:
                members[filled] = word * 64 + count_bits(~rest & (rest - one))
                rest &= rest - one
                filled += 1
        starts[step + 1] = filled
        for member in members[starts[step] : filled]:
            row, degree = links[member], -1
            row[gene // 64] ^= one << np.uint64(gene % 64)
            for word in range(len(own)):
                row[word] |= own[word]
                degree += count_bits(row[word])
            degrees[member] = degree
    return len(degrees)


@serial()
def factorise(
    matrix: tuple, lower: tuple, by_row: tuple, pivots: np.ndarray, work: np.ndarray, core: np.ndarray
) -> None:
    """L D L' for the first len(pivots) columns of a CSR `matrix`, and the upper triangle of the `core` that is left.

    `lower` holds L by columns, with sorted rows. `by_row` holds, for each row of L, its columns and where in `lower`
    each entry lies. `work` starts as zeros.
    """
    starts, rows, values = lower
    outer = len(pivots)
    for column in range(len(work)):
        for entry in range(matrix[0][column], matrix[0][column + 1]):
            if matrix[1][entry] >= column:
                work[matrix[1][entry]] = matrix[2][entry]
        for entry in range(by_row[0][column], by_row[0][column + 1]):
            earlier, place = by_row[1][entry], by_row[2][entry]
            factor = values[place] * pivots[earlier]
            for below in range(np.uint64(place), np.uint64(starts[earlier + 1])):
                work[rows[below]] -= factor * values[below]
        if column < outer:
            pivots[column] = work[column]
            for entry in range(starts[column], starts[column + 1]):
                values[entry], work[rows[entry]] = work[rows[entry]] / pivots[column], 0
        else:
            for row in range(column, len(work)):
                core[column - outer, row - outer], work[row] = work[row], 0


@serial()
def _substitute(lower: tuple, pivots: np.ndarray, known: np.ndarray, first: int, count: int, block: np.ndarray) -> None:
    """Fill `block` with `count` columns of the inverse from `first`. Their rows in the core are rows of `known`."""
    starts, rows, values = lower
    outer, nothing = len(pivots), splat(0.0, WIDTH)
    for gene in range(len(block)):
        store(block, gene * WIDTH, nothing)
    for lane in range(count):
        block[first + lane, lane] = 1
    for gene in range(first, outer):
        own = load(block, gene * WIDTH, WIDTH)
        if bits(own != 0):
            for entry in range(starts[gene], starts[gene + 1]):
                at = rows[entry] * WIDTH
                store(block, at, madd(-values[entry], own, load(block, at, WIDTH)))
    for gene in range(outer, len(block)):
        store(block, gene * WIDTH, nothing)
        for lane in range(count):
            block[gene, lane] = known[first + lane, gene - outer]
    for gene in range(outer - 1, -1, -1):
        own = load(block, gene * WIDTH, WIDTH) / pivots[gene]
        for entry in range(np.uint64(starts[gene]), np.uint64(starts[gene + 1])):
            own = madd(-values[entry], load(block, rows[entry] * WIDTH, WIDTH), own)
        store(block, gene * WIDTH, own)


@serial()
def _strongest(
    block: np.ndarray, places: np.ndarray, first: int, count: int, best: np.ndarray, out: np.ndarray
) -> None:
    """The genes with each column's largest positive entries, ties by gene. Gene g's row of `block` is places[g]."""
    wanted = len(best)
    for rank in range(wanted):
        store(best, rank * WIDTH, splat(0.0, WIDTH))
    for row in range(len(block)):
        if bits(load(block, row * WIDTH, WIDTH) > load(best, (wanted - 1) * WIDTH, WIDTH)):
            rest = load(block, row * WIDTH, WIDTH)
            for rank in range(wanted):
                held = load(best, rank * WIDTH, WIDTH)
                store(best, rank * WIDTH, maximum(held, rest))
                rest = minimum(held, rest)
    cuts = load(best, (wanted - 1) * WIDTH, WIDTH)
    for bar in (cuts * (1 + _TIE), cuts * (1 - _TIE)):  # clear winners, then those tied for the last places
        for gene in range(len(places)):
            above = bits(load(block, places[gene] * WIDTH, WIDTH) > bar)
            for lane in range(count if above else 0):
                if above >> np.uint64(lane) & np.uint64(1):
                    _include(out[first + lane], gene)


@serial(inline=True)
def _include(chosen: np.ndarray, gene: int) -> None:
    for place in range(len(chosen)):
        if chosen[place] == gene or chosen[place] < 0:
            chosen[place] = gene
            return


@parallel()
def strongest_influences(
    lower: tuple,
    pivots: np.ndarray,
    places: np.ndarray,
    first: int,
    last: int,
    known: np.ndarray,
    blocks: np.ndarray,
    best: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill rows `first` to `last` of `out`, which starts as -1. `blocks` and `best` hold scratch for each worker.

    `known` is the inverse's columns in the core. The core's genes must come first: by symmetry, they complete it.
    """
    workers, outer = len(blocks), len(pivots)
    for worker in prange(workers):
        block = blocks[worker]
        for start in range(first + np.int64(worker) * WIDTH, last, workers * WIDTH):
            count = min(WIDTH, last - start)
            _substitute(lower, pivots, known, start, count, block)
            _strongest(block, places, start, count, best[worker], out)
            for gene in range(outer if start >= outer else 0):
                for lane in range(count):
                    known[gene, start - outer + lane] = block[gene, lane]
