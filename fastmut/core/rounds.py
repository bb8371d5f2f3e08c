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
_MOST_FOR_WHOLE_VIEWS = 1024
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


class _Arranged(NamedTuple):
    """One or more S, a row each, as `local_graphs.arrange` lays them out."""

    starts: np.ndarray
    offsets: np.ndarray
    weights: Floats
    reach: np.ndarray


class Rounds:
    """View v's P is triangles[v][i, j] (factors[v, i] + factors[v, j]) + diagonal I, with the patients reordered."""

    def __init__(self, graphs: list[Graph], triangles: list[Floats], buffer: Floats, snftool: bool) -> None:
        """Empties `triangles` as it copies them. `buffer` has room for one padded matrix."""
        n, views = len(graphs[0].starts) - 1, len(graphs)
        size, self.workers, self.buffer, self.snftool = padded(n), thread_count(), buffer, snftool
        self.panels = aligned((self.workers, size * TILE + AREA + _GUARD))
        self.kept = aligned((self.workers, 2 * views * TILE + _GUARD))
        self.factors, self.diagonal = np.full((views, size), 0.5, np.float32), 0.0

        # While the matrices are small, workers take whole views, and share only those left over.
        self.whole = views - views % self.workers if n <= _MOST_FOR_WHOLE_VIEWS else 0
        self.products = aligned((self.workers if self.whole else 0, size * size))
        self.sums = aligned((self.workers if self.whole else 1, size // TILE, size))

        self.order = _locality_order(graphs) if n > _WORTH_ORDERING else None
        self.arranged = _arrange(graphs, np.arange(n) if self.order is None else self.order)
        self.triangles = aligned((views, triangle_size(n)))  # takes up memory only as the old ones give it back
        for triangle in self.triangles:
            if self.order is None:
                triangle[:] = triangles.pop(0)
            else:
                self._sandwich(_permutation(self.order), 0, triangles.pop(0), triangle)

    def advance(self) -> None:
        """One round."""
        kernels.mix(self.triangles, self.factors, np.float32(self.diagonal), False, self.kept)
        if self.whole:
            views = self.triangles[: self.whole]
            kernels.multiply_views(
                *self.arranged, views, self.snftool, self.panels, self.products, self.sums, self.factors
            )
        for view in range(self.whole, len(self.triangles)):
            self._sandwich(self.arranged, view, self.triangles[view], self.triangles[view], normalise=self.snftool)
            if self.snftool:
                kernels.half_row_factors(self.sums[0], self.factors[view])
        self.diagonal = 0.5 if self.snftool else 1.0

    def write_mean(self, out: Floats) -> None:
        """End the fusion: write the views' mean, in the patients' own order, to n x n."""
        kernels.mix(self.triangles, self.factors, np.float32(self.diagonal), True, self.kept)
        mean = self.triangles[0]
        if self.order is not None:
            self._sandwich(_permutation(np.argsort(self.order)), 0, mean, mean)
        kernels.copy_square(out, mean, True, self.workers)

    def _sandwich(self, graphs: _Arranged, view: int, source: Floats, target: Floats, normalise: bool = False) -> None:
        """target = S source S', with all workers on the one view."""
        edges, reach = (graphs.starts[view], graphs.offsets[view], graphs.weights[view]), graphs.reach[view]
        per_panel = len(edges[1]) + 20 * TILE * len(reach)
        parts = spans(len(reach), _EDGE_PANELS_PER_CALL // per_panel, 2 * self.workers)
        for part in parts:
            kernels.multiply_left(*edges, reach, source, part.start, part.stop, self.panels, self.buffer)
        for part in parts:
            kernels.multiply_right(
                *edges, self.buffer, part.start, part.stop, normalise, self.workers, target, self.sums[0]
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


def _arrange(graphs: list[Graph], order: np.ndarray) -> _Arranged:
    views, size, pairs = len(graphs), padded(len(order)), np.arange(0, len(order), 2)
    edges = 2 * max(np.maximum.reduceat(np.diff(graph.starts)[order], pairs).sum() for graph in graphs)
    arranged = _Arranged(
        np.zeros((views, size // 2 + 1), np.uint64),
        np.empty((views, edges), np.uint32),
        np.empty((views, edges), np.float32),
        np.zeros((views, size // TILE), np.int64),
    )
    ranks = np.argsort(order)
    for graph, *rows in zip(graphs, *arranged, strict=True):
        local_graphs.arrange(*graph, order, ranks, TILE, *rows)
    return arranged


def _permutation(order: np.ndarray) -> _Arranged:
    """The S for which S M S' is M[order][:, order]."""
    steps = np.arange(len(order) + 1)
    return _arrange([Graph(steps, order, np.ones(len(order), np.float32))], steps[:-1])
