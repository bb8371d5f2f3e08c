"""xGene's tumour similarity: the mean of the strongest gene pairs, chosen greedily, each gene at most once a side.

Among equal pairs the lowest gene wins, on either side. Only pairs that share a gene compete, and this rule orders
those alike whichever tumour comes first, so the result is symmetric to the bit.

A cohort is (starts, genes) as in CSR, with each tumour's genes ascending. A band is WIDTH tumours, one to a lane.
"""

import numpy as np
from numba import prange
from numpy.typing import NDArray

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import load, maximum, splat, store, transpose16, where

WIDTH = 64
TILE = 16
Floats = NDArray[np.float32]
Genes = NDArray[np.int16]
Offsets = NDArray[np.int64]


@serial()
def _rank_partners(
    similarity: Floats, genes: Genes, first: int, last: int, values: Floats, partners: Genes, at: int
) -> None:
    """For every gene, its strongest partners among genes[first:last], by insertion into the tables from `at`."""
    padded, size = similarity.shape[1], values.shape[1]
    for offset in range(at, at + size, TILE):
        store(values, offset, splat(np.float32(0), TILE))
    step = size // padded * TILE
    for entry in range(first, last):
        gene = genes[entry]
        for tile in range(padded // TILE):
            new = load(similarity, gene * padded + tile * TILE, TILE)
            value, partner = new, splat(gene, TILE)
            for offset in range(at + tile * step, at + (tile + 1) * step, TILE):
                old_value, old_partner = load(values, offset, TILE), load(partners, offset, TILE)
                moves = new > old_value
                store(values, offset, where(moves, value, old_value))
                store(partners, offset, where(moves, partner, old_partner))
                value, partner = where(moves, old_value, value), where(moves, old_partner, partner)


@serial()
def _fill_tables(
    similarity: Floats,
    starts: Offsets,
    genes: Genes,
    first: int,
    values: Floats,
    partners: Genes,
    staged_values: Floats,
    staged_partners: Genes,
) -> None:
    """Fill genes x depth x lanes tables for the band from tumour `first`. They are staged along genes, then turned."""
    depth, size, n_tumours = values.shape[1], staged_values.shape[1], len(starts) - 1
    for lane in range(0, WIDTH, TILE):
        for row in range(TILE):
            tumour = first + lane + row
            begin, end = starts[min(tumour, n_tumours)], starts[min(tumour + 1, n_tumours)]
            _rank_partners(similarity, genes, begin, end, staged_values, staged_partners, row * size)
        for tile in range(len(values) // TILE):
            for rank in range(depth):
                source, target = (tile * depth + rank) * TILE, (tile * TILE * depth + rank) * WIDTH + lane
                transpose16(staged_values, source, size, values, target, depth * WIDTH)
                transpose16(staged_partners, source, size, partners, target, depth * WIDTH)


@serial(inline=True)
def _sum_of_two(genes: Genes, first: int, last: int, values: Floats, partners: Genes):  # type: ignore[no-untyped-def]
    """`_sum_of_many` for the usual two pairs, with everything in registers."""
    best = second = splat(np.float32(0), WIDTH)
    own = other = splat(np.int16(0), WIDTH)
    for entry in range(first, last):
        gene = genes[entry]
        value = load(values, gene * 2 * WIDTH, WIDTH)
        better = value > best
        best = maximum(value, best)
        own, other = where(better, gene, own), where(better, load(partners, gene * 2 * WIDTH, WIDTH), other)
    for entry in range(first, last):
        gene = genes[entry]
        at = gene * 2 * WIDTH
        value = where(load(partners, at, WIDTH) == other, load(values, at + WIDTH, WIDTH), load(values, at, WIDTH))
        second = where(own == gene, second, maximum(value, second))
    return best + second


@serial(inline=True)
def _sum_of_many(genes: Genes, first: int, last: int, values: Floats, partners: Genes, taken: Genes):  # type: ignore[no-untyped-def]
    """The sum of the greedy pairs of genes[first:last] with each tumour of the band."""
    depth = values.shape[1]
    total = splat(np.float32(0), WIDTH)
    for turn in range(min(depth, last - first)):
        best = splat(np.float32(0), WIDTH)
        own = other = splat(np.int16(0), WIDTH)
        for entry in range(first, last):
            gene = genes[entry]
            at = gene * depth * WIDTH
            value, partner = load(values, at, WIDTH), load(partners, at, WIDTH)
            used = splat(np.int16(0), WIDTH) != 0
            for rank in range(turn):
                used |= load(taken, 2 * rank * WIDTH, WIDTH) == gene
                blocked = load(taken, WIDTH, WIDTH) == partner
                for earlier in range(1, turn):
                    blocked |= load(taken, (2 * earlier + 1) * WIDTH, WIDTH) == partner
                at += WIDTH
                value = where(blocked, load(values, at, WIDTH), value)
                partner = where(blocked, load(partners, at, WIDTH), partner)
            value = where(used, np.float32(0), value)
            better = value > best
            best, own, other = maximum(value, best), where(better, gene, own), where(better, partner, other)
        store(taken, 2 * turn * WIDTH, own)
        store(taken, (2 * turn + 1) * WIDTH, other)
        total += best
    return total


@serial()
def _score_band(
    starts: Offsets,
    genes: Genes,
    values: Floats,
    partners: Genes,
    taken: Genes,
    tile: Floats,
    base: float,
    divisor: float,
    out: Floats,
    first: int,
    begin: int,
    end: int,
) -> None:
    """Fill out[first : first + WIDTH, begin:end] from that band's tables."""
    n_rows, n_columns = out.shape
    for column in range(begin, end, TILE):
        count = min(TILE, end - column)
        for step in range(count):
            low, high = starts[column + step], starts[column + step + 1]
            if values.shape[1] == 2:
                total = _sum_of_two(genes, low, high, values, partners)
            else:
                total = _sum_of_many(genes, low, high, values, partners, taken)
            store(tile, step * WIDTH, total / divisor + base)
        for row in range(first, min(first + WIDTH, n_rows), TILE):
            if count == TILE and row + TILE <= n_rows:
                transpose16(tile, row - first, WIDTH, out, row * n_columns + column, n_columns)
            else:
                for edge in range(row, min(row + TILE, n_rows)):
                    for step in range(count):
                        out[edge, column + step] = tile[step, edge - first]


@parallel()
def score_bands(
    similarity: Floats,
    row_starts: Offsets,
    row_genes: Genes,
    starts: Offsets,
    genes: Genes,
    values: Floats,
    partners: Genes,
    staged_values: Floats,
    staged_partners: Genes,
    taken: Genes,
    tiles: Floats,
    base: float,
    divisor: float,
    out: Floats,
    first: int,
    last: int,
) -> None:
    """out[first:last] = base + (sum of the greedy pairs) / divisor. Each worker has its own slice of the scratch."""
    workers = len(values)
    bands = (last - first + WIDTH - 1) // WIDTH
    for worker in prange(workers):
        own_values, own_partners = values[worker], partners[worker]
        for band in range(bands * worker // workers, bands * (worker + 1) // workers):
            row = first + band * WIDTH
            _fill_tables(
                similarity,
                row_starts,
                row_genes,
                row,
                own_values,
                own_partners,
                staged_values[worker],
                staged_partners[worker],
            )
            _score_band(
                starts,
                genes,
                own_values,
                own_partners,
                taken[worker],
                tiles[worker],
                base,
                divisor,
                out,
                row,
                np.int64(0),
                out.shape[1],
            )


@serial()
def match(
    similarity: Floats, own: Genes, other: Genes, n_pairs: int, scratch: NDArray[np.int32], best: Floats
) -> tuple[float, int]:
    """The sum and number of two tumours' greedy pairs above 0. scratch[0] and scratch[1] get their genes, in order.

    Each gene remembers its best partner, and looks again only when it leads and finds that partner taken.
    """
    choice, free = 2, 3
    for column in range(len(other)):
        scratch[free, column] = 1
    scratch[free, len(other)] = 0
    for row in range(len(own)):
        best[row], scratch[choice, row] = np.inf, len(other)
    total, count = np.float32(0), 0
    while count < min(n_pairs, len(own), len(other)):
        lead = 0
        for row in range(1, len(own)):
            if best[row] > best[lead]:
                lead = row
        if best[lead] == 0:
            break
        found = scratch[choice, lead]
        if scratch[free, found]:
            scratch[0, count], scratch[1, count] = own[lead], other[found]
            total += best[lead]
            best[lead], scratch[free, found] = 0, 0
            count += 1
            continue
        strongest = np.float32(0)
        for column in range(len(other)):
            value = similarity[own[lead], other[column]] * np.float32(scratch[free, column])
            if value > strongest:
                strongest, found = value, column
        best[lead], scratch[choice, lead] = strongest, found
    return total, count


@parallel()
def score_singly(
    similarity: Floats,
    row_starts: Offsets,
    row_genes: Genes,
    starts: Offsets,
    genes: Genes,
    n_pairs: int,
    scratch: NDArray[np.int32],
    best: Floats,
    base: float,
    divisor: float,
    out: Floats,
    first: int,
    last: int,
) -> None:
    """As `score_bands`, one pair of tumours at a time: faster where `n_pairs` is large."""
    workers = len(scratch)
    for worker in prange(workers):
        for row in range(first + worker, last, workers):
            own = row_genes[row_starts[row] : row_starts[row + 1]]
            for column in range(out.shape[1]):
                other = genes[starts[column] : starts[column + 1]]
                total, _ = match(similarity, own, other, n_pairs, scratch[worker], best[worker])
                out[row, column] = total / divisor + base
