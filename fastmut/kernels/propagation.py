"""Network propagation by successive over-relaxation, on a block of patients at a time.

A block is held genes x patients, so one edge costs one multiply-add over a whole row of lanes. Lanes never mix, and
each stops on its own, so a patient's result does not depend on the rest of the block.
"""

import numpy as np
from numba import prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import absolute, convert, largest, load, madd, maximum, splat, store, transpose16, where

WIDTH = 64
_SHORT_SUM = 256  # a hub's edges are summed in parts of this length, to bound the rounding


@serial()
def transitions(
    starts: np.ndarray,
    neighbours: np.ndarray,
    strengths: np.ndarray,
    order: np.ndarray,
    leaving: np.ndarray,
    arriving: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
) -> None:
    """List the edges into each gene of `order`: where the neighbour's row of lanes starts, and the share it sends."""
    filled = 0
    for gene in order:
        for edge in range(starts[gene], starts[gene + 1]):
            offsets[filled] = neighbours[edge] * WIDTH
            weights[filled] = leaving[neighbours[edge]] * strengths[edge] * arriving[gene]
            filled += 1


@serial()
def first_asymmetry(starts: np.ndarray, neighbours: np.ndarray, strengths: np.ndarray, cursors: np.ndarray) -> tuple:
    """A row and column of a sorted CSR matrix that differ from their mirror image by more than rounding, or -1s.

    `cursors` starts as a copy of `starts`.
    """
    for gene in range(len(starts) - 1):
        for edge in range(starts[gene], starts[gene + 1]):
            other = np.int64(neighbours[edge])
            mirror = cursors[other]
            if mirror == starts[other + 1] or neighbours[mirror] > gene:
                return gene, other
            if neighbours[mirror] < gene or abs(strengths[mirror] - strengths[edge]) > 1e-6 * strengths[edge]:
                return np.int64(neighbours[mirror]), other
            cursors[other] += 1
    return -1, -1


@serial(inline=True)
def _sow(seeds: tuple, first: int, count: int, heat: np.ndarray, sources: np.ndarray, slots: np.ndarray) -> None:
    """Empty the block and set its restart terms. Genes without a seed share row 0 of `sources`, which saves cache."""
    starts, genes, amounts = seeds
    nothing = splat(heat.dtype.type(0), WIDTH)
    for gene in range(len(slots)):
        slots[gene] = 0
        store(heat, gene * WIDTH, nothing)
    for seed in range(starts[first], starts[first + count]):
        slots[genes[seed]] = 1
    store(sources, 0, nothing)
    used = 0
    for gene in range(len(slots)):
        used += slots[gene]
        slots[gene] *= used
        store(sources, used * WIDTH, nothing)
    for lane in range(count):
        for seed in range(starts[first + lane], starts[first + lane + 1]):
            sources[slots[genes[seed]], lane] = amounts[seed]


@serial(inline=True)
def _sweep(walk: tuple, heat: np.ndarray, sources: np.ndarray, slots: np.ndarray, rates: np.ndarray, noise: float):  # type: ignore[no-untyped-def]
    """Relax every gene once. Returns each lane's largest step beyond the rounding noise of the value it moved."""
    order, starts, offsets, weights = walk
    rate = load(rates, 0, WIDTH)
    nothing = splat(heat.dtype.type(0), WIDTH)
    worst = nothing
    for visit in range(len(order)):
        gene = order[visit]
        target = nothing
        edge, end = starts[visit], starts[visit + 1]
        while edge < end:
            part, stop = nothing, min(edge + _SHORT_SUM, end)
            for at in range(np.uint64(edge), np.uint64(stop)):
                part = madd(weights[at], load(heat, offsets[at], WIDTH), part)
            target += part
            edge = stop
        old = load(heat, gene * WIDTH, WIDTH)
        step = target + load(sources, slots[gene] * WIDTH, WIDTH) - old
        worst = maximum(worst, madd(-noise, old, absolute(step)))
        new = madd(rate, step, old)
        store(heat, gene * WIDTH, where(absolute(new) > 1e-20, new, 0))  # denormal numbers stall some CPUs
    return worst


@serial(inline=True)
def _harvest(heat: np.ndarray, scales: np.ndarray, first: int, count: int, tile: np.ndarray, out: np.ndarray) -> None:
    """Write the block into its patients' rows, back on their own scale."""
    genes = out.shape[1]
    scale = load(scales, first, WIDTH)
    for start in range(0, genes, 16):
        length = min(16, genes - start)
        for gene in range(length):
            store(
                tile, gene * WIDTH, convert(maximum(load(heat, (start + gene) * WIDTH, WIDTH), 0), np.float32) * scale
            )
        whole = count // 16 * 16 if length == 16 else 0
        for lane in range(0, whole, 16):
            transpose16(tile, lane, WIDTH, out, (first + lane) * genes + start, genes)
        for lane in range(whole, count):
            for gene in range(length):
                out[first + lane, start + gene] = tile[gene, lane]


@serial()
def _relax_block(
    walk: tuple, seeds: tuple, patients: tuple, first: int, sweeps: int, resume: bool, noise: float, scratch: tuple
) -> None:
    scales, limits, rates, out = patients
    heat, sources, slots, tile = scratch
    count = min(WIDTH, len(out) - first)
    if not resume:
        _sow(seeds, first, count, heat, sources, slots)
    for _ in range(sweeps):
        worst = _sweep(walk, heat, sources, slots, rates[first:], noise)
        rate = where(worst > load(limits, first, WIDTH), load(rates, first, WIDTH), 0)
        store(rates, first, rate)
        if largest(rate) == 0:
            break
    _harvest(heat, scales, first, count, tile, out)


@parallel()
def relax(
    walk: tuple,
    seeds: tuple,
    patients: tuple,
    first: int,
    last: int,
    sweeps: int,
    resume: bool,
    noise: float,
    heat: np.ndarray,
    sources: np.ndarray,
    slots: np.ndarray,
    tiles: np.ndarray,
) -> None:
    """Run up to `sweeps` sweeps for patients `first` to `last`. The last four arguments hold scratch for each worker.

    `patients` is (scales, limits, rates, out). A patient's rate of over-relaxation becomes 0 once no step exceeds
    their limit. `resume` carries on from the scratch, so it needs a worker for each block.
    """
    workers = len(heat)
    for worker in prange(workers):
        scratch = (heat[worker], sources[worker], slots[worker], tiles[worker])
        for block in range(first + np.int64(worker) * WIDTH, last, workers * WIDTH):
            _relax_block(walk, seeds, patients, block, sweeps, resume, noise, scratch)
