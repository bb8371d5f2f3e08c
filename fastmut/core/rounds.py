"""The state of a fusion between its rounds, laid out for kernels/fusion.py."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastmut.concurrency import thread_count
from fastmut.core.checks import Floats
from fastmut.core.squares import spans
from fastmut.kernels import fusion as kernels
from fastmut.kernels import local_graphs
from fastmut.kernels.fusion import AREA, TILE
from fastmut.kernels.lanes import aligned

_WORTH_ORDERING = 512  # a smaller panel is mostly in the first-level cache anyway
_EDGE_PANELS_PER_CALL = 2**28
_GUARD = 1024  # floats between two workers' scratch rows, so that they share no cache line and no prefetch


class Graph(NamedTuple):
    """A view's local network S, as CSR arrays with no empty row."""

    starts: np.ndarray
    columns: np.ndarray
    weights: Floats


def padded(n: int) -> int:
    return -(-n // TILE) * TILE


def triangle_size(n: int) -> int:
    return padded(n) * (padded(n) + TILE) // 2


def lower_triangle(matrix: Floats) -> Floats:
    triangle = aligned(triangle_size(len(matrix)))
    kernels.copy_square(matrix, triangle, False, thread_count())
    return triangle


class Rounds:
    """View v's P is triangles[v][i, j] (factors[v, i] + factors[v, j]) + diagonal I, with the patients reordered."""

    def __init__(self, graphs: list[Graph], triangles: list[Floats], buffer: Floats, snftool: bool) -> None:
        """Empties `triangles` as it copies them. `buffer` has room for one padded matrix."""
        self.n, self.buffer, self.snftool = len(graphs[0].starts) - 1, buffer, snftool
        size, self.workers = padded(self.n), thread_count()
        self.panels = aligned((self.workers, size * TILE + AREA + _GUARD))
        self.kept = aligned((self.workers, 2 * len(graphs) * TILE + _GUARD))
        self.sums = aligned((size // TILE, size))
        self.factors, self.diagonal = np.full((len(graphs), size), 0.5, np.float32), 0.0
        order = _locality_order(graphs) if self.n > _WORTH_ORDERING else np.arange(self.n)
        self.ranks = np.argsort(order)
        self.graphs = [_arrange(graph, order, self.ranks) for graph in graphs]
        self.triangles = aligned((len(graphs), triangle_size(self.n)))
        reorder = _permutation(order)
        for triangle in self.triangles:
            self._sandwich(reorder, triangles.pop(0), triangle)

    def advance(self) -> None:
        """One round."""
        kernels.mix(self.triangles, self.factors, np.float32(self.diagonal), False, self.kept)
        for graph, triangle, factors in zip(self.graphs, self.triangles, self.factors, strict=True):
            self._sandwich(graph, triangle, triangle, clear_diagonal=self.snftool)
            if self.snftool:
                kernels.half_row_factors(self.sums, factors)
        self.diagonal = 0.5 if self.snftool else 1.0

    def write_mean(self, out: Floats) -> None:
        """End the fusion: write the views' mean, in the patients' own order, to n x n."""
        kernels.mix(self.triangles, self.factors, np.float32(self.diagonal), True, self.kept)
        self._sandwich(_permutation(self.ranks), self.triangles[0], self.triangles[0])
        kernels.copy_square(out, self.triangles[0], True, self.workers)

    def _sandwich(self, graph: tuple, source: Floats, target: Floats, *, clear_diagonal: bool = False) -> None:
        """target = S source S'."""
        *edges, reach, parts = graph
        for part in parts:
            kernels.multiply_left(*edges, reach, source, part.start, part.stop, self.panels, self.buffer)
        for part in parts:
            kernels.multiply_right(
                *edges, self.buffer, part.start, part.stop, clear_diagonal, self.workers, target, self.sums
            )


def _locality_order(graphs: list[Graph]) -> np.ndarray:
    """An order in which patients lie near their neighbours, so that the rows they share are still in cache."""
    n = len(graphs[0].starts) - 1
    links = sparse.csr_array((n, n), dtype=np.int32)
    for starts, columns, _ in graphs:
        links = links + sparse.csr_array((np.ones(len(columns), np.int32), columns, starts), (n, n))
    links, order = links + links.T, np.empty(n, np.int64)
    starts, columns = links.indptr.astype(np.int64), links.indices.astype(np.int64)
    local_graphs.order_by_adjacency(starts, columns, links.data, np.arange(n), order)
    return order


def _arrange(graph: Graph, order: np.ndarray, ranks: np.ndarray) -> tuple:
    """The first four arguments of `multiply_left`, and the spans of panels to call it on."""
    blocks, lengths = padded(len(order)) // TILE, np.diff(graph.starts)[order]
    size = 2 * int(np.maximum.reduceat(lengths, np.arange(0, len(order), 2)).sum())
    starts, reach = np.zeros(blocks * TILE // 2 + 1, np.uint64), np.zeros(blocks, np.int64)
    offsets, weights = np.empty(size, np.uint32), np.empty(size, np.float32)
    local_graphs.arrange(*graph, order, ranks, TILE, starts, offsets, weights, reach)
    per_call = _EDGE_PANELS_PER_CALL // (size + 20 * len(order))
    return starts, offsets, weights, reach, spans(blocks, per_call, 2 * thread_count())


def _permutation(order: np.ndarray) -> tuple:
    """The S for which S M S' is M[order][:, order]."""
    steps = np.arange(len(order) + 1)
    return _arrange(Graph(steps, order, np.ones(len(order), np.float32)), steps[:-1], steps[:-1])
