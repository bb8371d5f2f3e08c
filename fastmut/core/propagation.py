"""Network propagation: spread each patient's mutations over a gene network by a random walk with restart."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fastmut import memory
from fastmut.concurrency import thread_count
from fastmut.core.checks import (
    Floats,
    Matrix,
    check_square,
    column_names,
    in_order_of,
    number_between,
    one_of,
    sparse_matrix,
)
from fastmut.errors import ConvergenceError, InputError
from fastmut.kernels import propagation as kernels
from fastmut.kernels.lanes import aligned
from fastmut.kernels.propagation import WIDTH
from fastmut.progress import track

_MOST_SWEEPS = 20_000
_SWEEPS_PER_CALL = 50
_EDGES_PER_CALL = 2 * 10**7  # for each worker: at a dozen sweeps, about 0.2 s


def propagate(
    mutations: Matrix, adjacency: Matrix, *, alpha: float = 0.7, tol: float = 1e-6, normalization: str = "random_walk"
) -> Floats:
    """Smooth mutations over a network: the limit of F <- alpha F A + (1 - alpha) F0.

    A patient's row does not depend on who else is in the call. A gene without edges keeps 1 - alpha of its seed.
    Two DataFrames are matched by their column names.

    Parameters
    ----------
    mutations : patients x genes
        F0. Usually 0 or 1, but any non-negative seeds will do.
    adjacency : genes x genes
        B, the symmetric, non-negative edge weights, with row sums D.
    alpha
        The probability that the walk continues, from 0 to below 1. Raising it spreads the mutations further.
    tol
        Iteration stops once no entry changes by more than this, which leaves an error of about the same size, or by
        more than float32 can resolve. For a patient whose seeds are all below 1, it is relative to the largest.
    normalization
        "random_walk" for A = D^-1 B, which keeps each patient's total, or "symmetric" for A = D^-1/2 B D^-1/2.

    Returns
    -------
    F, patients x genes, float32.

    Examples
    --------
    >>> propagate([[1, 0]], [[0, 1], [1, 0]], alpha=0.25).round(3)
    array([[0.8, 0.2]], dtype=float32)
    """
    seeds = sparse_matrix("mutations", mutations)
    adjacency = in_order_of(column_names(mutations), "mutations", "adjacency", adjacency, square=True)
    network = undirected_network("adjacency", adjacency)
    if seeds.shape[1] != network.shape[0]:
        raise InputError(
            f"mutations has {seeds.shape[1]} columns but adjacency has {network.shape[0]} genes; "
            "pass patients x genes, with the network's genes in its order."
        )
    return RandomWalk(network, alpha, tol, normalization).spread(seeds)


def undirected_network(name: str, adjacency: Matrix) -> sparse.csr_array:
    """A checked CSR copy of a symmetric matrix of edge weights."""
    network = sparse_matrix(name, adjacency, np.float64)
    check_square(name, network.shape)
    starts, neighbours = _indices(network)
    row, column = kernels.first_asymmetry(starts, neighbours, network.data, starts.copy())
    if row >= 0:
        raise InputError(
            f"{name}[{row}, {column}] is {network[row, column]:g} but {name}[{column}, {row}] is "
            f"{network[column, row]:g}; the network must be undirected, so add its transpose to it."
        )
    return network


@dataclass
class RandomWalk:
    """Propagation over one network from `undirected_network`, prepared once for any number of cohorts."""

    network: sparse.csr_array
    alpha: float
    tol: float = 1e-6
    normalization: str = "random_walk"

    def __post_init__(self) -> None:
        self.alpha = number_between("alpha", self.alpha, 0, 1, or_low=True)
        self.tol = number_between("tol", self.tol, 0)
        one_of("normalization", self.normalization, ("random_walk", "symmetric"))
        # Rounding errors grow as 1 / (1 - alpha).
        dtype = np.float32 if self.alpha <= 0.85 and self.tol >= 1e-7 else np.float64
        self._degrees, loops = self.network @ np.ones(self.network.shape[0]), self.network.diagonal()
        # A loop is solved for directly: it multiplies whatever else reaches its gene.
        self._echoes = 1 / (1 - self.alpha * loops / np.where(loops > 0, self._degrees, 1))
        self._edges = self.network - sparse.diags_array(loops) if loops.any() else self.network
        self._walk = self._list_edges(dtype)

    def spread(self, seeds: sparse.csr_array) -> Floats:
        """F for a checked, float32 F0."""
        profiles, unsettled = self._solve(seeds, self._walk)
        if len(unsettled):
            profiles[unsettled] = self._solve(seeds[unsettled], self._list_edges(np.float64))[0]
        return profiles

    def _list_edges(self, dtype: type) -> tuple[np.ndarray, ...]:
        starts, neighbours = _indices(self._edges)
        degrees, genes = self._degrees, len(self._degrees)
        unit = degrees.max() or 1.0  # keeps weights of any scale within float32
        inverse = unit / np.where(degrees > 0, degrees, unit)
        arriving = np.sqrt(inverse) if self.normalization == "symmetric" else np.ones(genes)
        leaving = self.alpha * inverse / arriving / unit
        signatures = np.empty(genes, np.int64)
        kernels.signatures(starts, neighbours, signatures)
        room = len(neighbours) + kernels.BUNDLE * (genes + 1)
        visits: tuple[np.ndarray, ...] = (
            np.argsort(signatures, kind="stable"),
            (arriving * self._echoes).astype(dtype),
            np.empty(genes, dtype),
            np.empty(genes, np.uint64),
        )
        walk: tuple[np.ndarray, ...] = (*visits, np.empty(room, np.uint32), np.empty(room, dtype))
        kernels.list_edges((starts, neighbours, self._edges.data), leaving, np.zeros(genes), walk)
        return walk

    def _solve(self, seeds: sparse.csr_array, walk: tuple[np.ndarray, ...]) -> tuple[Floats, np.ndarray]:
        """The profiles, and the patients among them who have not converged."""
        (count, genes), dtype = seeds.shape, walk[-1].dtype
        workers = min(thread_count(), -(-count // WIDTH))
        memory.require(genes * (4 * count + 16 * workers * WIDTH), f"propagating {count:,} patients' mutations")
        noise = 4 * np.finfo(dtype).eps
        scales, limits, rates = self._lanes(seeds, dtype)
        profiles = np.empty((count, genes), np.float32)
        restarts = (*_indices(seeds), seeds.data, (1 - self.alpha) * self._echoes)
        problem = walk, restarts, (scales, np.maximum(limits, noise / 4), rates, profiles)
        heat, sources = aligned((workers, genes, WIDTH), dtype), aligned((workers, genes + 1, WIDTH), dtype)
        scratch = heat, sources, np.empty((workers, genes), np.int64), aligned((workers, 16, WIDTH))
        # float32 settles within one call, so a call takes many blocks. float64 may need many calls for one.
        blocks = max(1, _EDGES_PER_CALL // (self.network.nnz + 8 * genes)) if dtype == np.float32 else 1
        calls, stride = 1 if dtype == np.float32 else _MOST_SWEEPS // _SWEEPS_PER_CALL, workers * blocks * WIDTH
        for first in track(range(0, count, stride), "Propagating mutations"):
            last = min(first + stride, count)
            for call in range(calls):
                kernels.relax(*problem, first, last, _SWEEPS_PER_CALL, call > 0, noise, *scratch)
                if not rates[first:last].any():
                    break
            if dtype == np.float64 and rates[first:last].any():
                raise ConvergenceError(
                    f"propagation with alpha={self.alpha!r} did not reach tol={self.tol:g} in {_MOST_SWEEPS:,} sweeps; "
                    "lower alpha or raise tol."
                )
        return profiles, np.flatnonzero(rates[:count])

    def _lanes(self, seeds: sparse.csr_array, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each patient: the largest seed, which is solved as 1; the step to stop at; the rate of relaxation."""
        seeded = np.flatnonzero(np.diff(seeds.indptr))
        scales = np.ones(-(-seeds.shape[0] // WIDTH) * WIDTH, np.float32)
        scales[seeded] = np.maximum.reduceat(seeds.data, seeds.indptr[seeded])
        # The error left after a step grows as 1 / (1 - alpha).
        limits = min(self.tol, 1) * min(1, 3 * (1 - self.alpha)) / np.maximum(scales, 1, dtype=dtype)
        # Young's optimal rate has alpha**2, for bipartite graphs. Gene networks, rich in triangles, want a little more.
        return scales, limits, np.full(len(scales), 2 / (1 + np.sqrt(1 - self.alpha**1.6)), dtype)


def _indices(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    return matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int32, copy=False)
