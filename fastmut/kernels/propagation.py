"""Network propagation by successive over-relaxation, on a block of patients at a time.

A block is held genes x patients, so one edge costs one multiply-add over a whole row of lanes. Lanes never mix, and
each stops on its own, so a patient's result does not depend on the rest of the block.
"""

import numpy as np
from numba import prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import absolute, convert, largest, load, madd, maximum, splat, store, transpose16, where

WIDTH = 32
BUNDLE = 4  # edges summed apart from the running total, so that the additions overlap
_SHORT_SUM = 64  # a hub's bundles are summed in parts of this length, to bound the rounding
_LONGEST_CHAIN = 16  # for the same reason, a sum is handed on from gene to gene only this often


@serial()
def signatures(starts: np.ndarray, neighbours: np.ndarray, out: np.ndarray) -> None:
    """Two min-hashes of each gene's neighbourhood, then its degree: sorting by them brings similar genes together."""
    for gene in range(len(out)):
        first, second = np.uint32(gene * 0x9E3779B1), np.uint32(gene * 0x85EBCA6B)
        for edge in range(np.uint64(starts[gene]), np.uint64(starts[gene + 1])):
            first = min(first, np.uint32(neighbours[edge] * 0x9E3779B1))
            second = min(second, np.uint32(neighbours[edge] * 0x85EBCA6B))
        out[gene] = (
            np.int64(first) >> 9 << 39 | np.int64(second) >> 9 << 16 | min(starts[gene + 1] - starts[gene], 0xFFFF)
        )


@serial()
def list_edges(network: tuple, leaving: np.ndarray, previous: np.ndarray, walk: tuple) -> None:
    """Fill in `walk`: for each gene in order, where its neighbours' lanes start and the share that each sends.

    In a protein complex, a gene has nearly the neighbours of the one before it. It then carries on from that gene's
    sum, and lists only the differences. The network must have no loops, whose terms would be out of date.
    `previous` is scratch, of zeros, for the edge weights of the gene before.
    """
    starts, neighbours, strengths = network
    order, _, carried, ends, offsets, weights = walk
    filled, chain, last, before = np.uint64(0), 0, 0, range(np.uint64(0), np.uint64(0))
    for visit, gene in enumerate(order):
        edges, saved = range(np.uint64(starts[gene]), np.uint64(starts[gene + 1])), starts[last] - starts[last + 1]
        for edge in edges:
            held = previous[np.uint32(neighbours[edge])]
            saved += np.int64(held != 0) + np.int64(held == strengths[edge])
        carry = saved > 0 and chain < _LONGEST_CHAIN
        carried[visit], chain = carry, (chain + 1) * carry
        for edge in edges:
            other = np.uint32(neighbours[edge])
            change, previous[other] = strengths[edge] - carry * previous[other], 0
            offsets[filled], weights[filled] = other * WIDTH, change * leaving[other]
            filled += np.uint64(change != 0)
        for edge in before:
            other = np.uint32(neighbours[edge])
            change, previous[other] = -previous[other] * carry, 0
            offsets[filled], weights[filled] = other * WIDTH, change * leaving[other]
            filled += np.uint64(change != 0)
        for edge in edges:
            previous[np.uint32(neighbours[edge])] = strengths[edge]
        for spare in range(BUNDLE - 1):
            offsets[filled + np.uint64(spare)], weights[filled + np.uint64(spare)] = gene * WIDTH, 0
        ends[visit] = (np.int64(filled) + BUNDLE - 1) // BUNDLE
        filled, last, before = np.uint64(ends[visit] * BUNDLE), gene, edges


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
def _sow(
    seeds: tuple, scales: np.ndarray, first: int, count: int, heat: np.ndarray, sources: np.ndarray, slots: np.ndarray
) -> None:
    """Empty the block and set its restart terms. Genes without a seed share row 0 of `sources`, which saves cache."""
    starts, genes, amounts, restarts = seeds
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
            sources[slots[genes[seed]], lane] = restarts[genes[seed]] * amounts[seed] / scales[first + lane]


@serial(inline=True)
def _sweep(walk: tuple, heat: np.ndarray, sources: np.ndarray, slots: np.ndarray, rates: np.ndarray, noise: float):  # type: ignore[no-untyped-def]
    """Relax every gene once. Returns each lane's largest step beyond the rounding noise of the value it moved."""
    order, gains, carried, ends, offsets, weights = walk
    rate = load(rates, 0, WIDTH)
    worst = inflow = nothing = splat(heat.dtype.type(0), WIDTH)
    done = np.uint64(0)
    for visit in range(len(order)):
        gene = np.uint32(order[visit])
        inflow *= carried[visit]
        while done < ends[visit]:
            part, stop = nothing, min(done + np.uint64(_SHORT_SUM), ends[visit])
            for bundle in range(done, stop):
                terms = nothing
                for member in range(BUNDLE):
                    edge = np.uint64(bundle * np.uint64(BUNDLE) + np.uint64(member))
                    terms = madd(weights[edge], load(heat, offsets[edge], WIDTH), terms)
                part += terms
            inflow, done = inflow + part, stop
        old = load(heat, gene * WIDTH, WIDTH)
        step = madd(gains[gene], inflow, load(sources, slots[gene] * WIDTH, WIDTH)) - old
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
        _sow(seeds, scales, first, count, heat, sources, slots)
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
