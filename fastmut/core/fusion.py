"""Similarity network fusion (Wang et al. 2014)."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastmut import memory
from fastmut.concurrency import thread_count
from fastmut.core import checks
from fastmut.core.checks import Floats, Matrix
from fastmut.core.squares import neighbour_count, reciprocal, row_sums, spans, square_matrix, symmetrise, threads_for
from fastmut.errors import InputError
from fastmut.kernels import fusion as kernels
from fastmut.kernels import neighbours
from fastmut.kernels.fusion import AREA, TILE
from fastmut.kernels.lanes import aligned
from fastmut.progress import track

RULES = ("snftool", "matlab")
_WORTH_ORDERING = 256
_EDGE_TILES_PER_CALL = 2**26


class _Graph(NamedTuple):
    """A view's local network S, as CSR arrays."""

    starts: np.ndarray
    columns: np.ndarray
    weights: Floats


def fuse(affinities: Iterable[Matrix], *, k: int = 20, iterations: int = 20, rule: str = "snftool") -> Floats:
    """Fuse the views' affinities (each patients x patients, in the same order) into one symmetric matrix.

    Each view's normalised matrix P is replaced `iterations` times by S (the mean of the other views' P) S', where S
    keeps the k largest entries of each row of the first P. The result is the normalised mean of the views.

    `rule` is the normalisation: "snftool" for that of SNFtool since 2.2.1, or "matlab" for the original program's,
    with snfpy's result. One view gives its own normalised matrix. A generator's matrices are let go of one by one.
    """
    checks.one_of("rule", rule, RULES)
    iterations = checks.whole_number("iterations", iterations, 0)
    snftool = rule == "snftool"
    graphs, triangles, full = _read_views(affinities, k, snftool)
    if len(graphs) == 1:
        return _square(full, len(graphs[0].starts) - 1)
    n = len(graphs[0].starts) - 1
    with threads_for(n * n):
        fusion = _Fusion(graphs, triangles, full, snftool)
        for _ in track(range(iterations), "Fusing networks"):
            fusion.advance()
        return fusion.finish()


def fusion_bytes(n_patients: int, n_views: int) -> int:
    """The most memory that `fuse` holds at once, with the float32 matrix that a generator has just handed over."""
    size = _blocks(n_patients) * TILE
    return 4 * ((n_views + 4) * _triangle_size(n_patients) + size * (size // TILE + 200 * n_views + 1000))


def _blocks(n: int) -> int:
    return -(-n // TILE)


def _triangle_size(n: int) -> int:
    return _blocks(n) * (_blocks(n) + 1) // 2 * AREA


def _square(full: Floats, n: int) -> Floats:
    return full[: n * n].reshape(n, n)


def _read_views(affinities: Iterable[Matrix], k: int, snftool: bool) -> tuple[list[_Graph], list[Floats], Floats]:
    """Each view's S and triangle of P, and a buffer for one padded matrix that now holds the last P."""
    single = sparse.issparse(affinities) or getattr(affinities, "ndim", 3) < 3
    if single or isinstance(affinities, str | Mapping) or not isinstance(affinities, Iterable):
        raise InputError(f"affinities must be a list of matrices, one for each view, got {type(affinities).__name__}.")
    graphs: list[_Graph] = []
    triangles: list[Floats] = []
    n, full = 0, np.empty(0, np.float32)
    for given in affinities:  # enumerate would keep each matrix alive while the next is made
        name = f"affinities[{len(graphs)}]"
        matrix = square_matrix(name, given)
        if not graphs:
            n = len(matrix)
            k = neighbour_count(k, n)
            views = len(affinities) if isinstance(affinities, list | tuple | np.ndarray) else 1
            memory.require(fusion_bytes(n, views) - 4 * n * n, f"Fusing {n:,} patients")
            full = aligned(_blocks(n) ** 2 * AREA)
        elif len(matrix) != n:
            raise InputError(f"{name} has {len(matrix)} patients and affinities[0] has {n}; give all views the same.")
        memory.require(4 * _triangle_size(n), f"Fusing {n:,} patients")
        with threads_for(n * n):
            normalised = _square(full, n)
            factors = _normalise(name, matrix, snftool, normalised)
            graphs.append(_local_graph(normalised, matrix, factors, k, snftool))
            triangles.append(aligned(_triangle_size(n)))
            kernels.fold(normalised, np.arange(n, dtype=np.uint32), _blocks(n), thread_count(), triangles[-1])
        del given, matrix
    if not graphs:
        raise InputError("affinities is empty; give one matrix for each view.")
    return graphs, triangles, full


def _normalise(name: str, matrix: np.ndarray, snftool: bool, out: Floats) -> np.ndarray:
    """Scale the rows to sum 1, and symmetrise. SNFtool gives half of each row to the diagonal. Returns the factors."""
    factors = reciprocal(row_sums(name, matrix, with_diagonal=not snftool)) / (4 if snftool else 2)
    symmetrise(matrix, factors, out)
    if snftool:
        np.fill_diagonal(out, 0.5)
    return factors


def _local_graph(normalised: Floats, matrix: np.ndarray, factors: np.ndarray, k: int, snftool: bool) -> _Graph:
    n = len(matrix)

    def select(starts: np.ndarray) -> tuple[_Graph, np.ndarray]:
        memory.require(40 * starts[-1], f"A network of {starts[-1]:,} links", "lower k, or use rule='snftool'")
        graph = _Graph(starts, np.empty(starts[-1], np.int64), np.empty(starts[-1], np.float32))
        with_ties, space = np.empty(n, np.int64), neighbours.workspace(thread_count(), n)
        for rows in spans(n, 2**25 // (n + k * k)):
            neighbours.strongest(normalised, matrix, factors, snftool, rows.start, rows.stop, *graph, with_ties, *space)
        return graph, with_ties

    graph, with_ties = select(np.arange(n + 1) * k)
    if not snftool and with_ties.max() > k:  # snfpy keeps every tie
        graph, _ = select(np.append(0, np.maximum(with_ties, k).cumsum()))
    return graph


def _locality_order(graphs: list[_Graph]) -> np.ndarray:
    """An order in which patients lie near their neighbours, so that the rows they share are still in cache."""
    n = len(graphs[0].starts) - 1
    order = np.arange(n, dtype=np.uint32)
    if n > _WORTH_ORDERING:
        links = sum(sparse.csr_array((np.ones(len(g.columns), np.int32), g.columns, g.starts), (n, n)) for g in graphs)
        links = sparse.csr_array(links + links.T)
        kernels.order_by_adjacency(
            links.indptr.astype(np.int64), links.indices.astype(np.int64), links.data, np.arange(n), order
        )
    return order


class _Fusion:
    """The views between rounds. View v's P is triangles[v][i, j] (factors[v, i] + factors[v, j]) + diagonal I."""

    def __init__(self, graphs: list[_Graph], triangles: list[Floats], full: Floats, snftool: bool) -> None:
        self.n, self.full, self.snftool = len(graphs[0].starts) - 1, full, snftool
        self.blocks, self.workers = _blocks(self.n), thread_count()
        self.order = _locality_order(graphs)
        self.ranks = np.argsort(self.order).astype(np.uint32)
        self.panels = aligned((self.workers, (self.blocks + 1) * AREA))
        self.sums = aligned((self.blocks, self.blocks * TILE))
        self.kept = aligned((self.workers, 2 * len(graphs) * TILE))
        self.factors = np.full((len(graphs), self.blocks * TILE), 0.5, np.float32)
        self.diagonal = 0.0
        self.graphs = [self._arrange(graph) for graph in graphs]
        self.triangles = aligned((len(graphs), _triangle_size(self.n)))
        square, unchanged = _square(full, self.n), np.arange(self.n, dtype=np.uint32)
        for target in self.triangles:
            kernels.unfold(triangles.pop(0), unchanged, unchanged, self.panels, square)
            kernels.fold(square, self.order, self.blocks, self.workers, target)

    def _arrange(self, graph: _Graph) -> tuple[np.ndarray, np.ndarray, Floats, np.ndarray]:
        """S in the new order as the kernels take it, and how far down each column of tiles has entries."""
        starts = np.empty(self.blocks * TILE + 1, np.uint64)
        offsets, weights = np.empty(len(graph.columns), np.uint32), np.empty_like(graph.weights)
        reach = np.zeros(self.blocks, np.int64)
        kernels.arrange(*graph, self.order, self.ranks, starts, offsets, weights, reach)
        return starts, offsets, weights, reach

    def advance(self) -> None:
        """One round."""
        kernels.mix(self.triangles, self.factors, np.float32(self.diagonal), False, self.kept)
        for (*graph, reach), triangle, factors in zip(self.graphs, self.triangles, self.factors, strict=True):
            parts = spans(self.blocks, _EDGE_TILES_PER_CALL // len(graph[1]), 2 * self.workers)
            for part in parts:
                kernels.multiply_left(*graph, reach, triangle, part.start, part.stop, self.panels, self.full)
            for part in parts:
                kernels.multiply_right(
                    *graph, self.full, part.start, part.stop, self.snftool, self.workers, triangle, self.sums
                )
            if self.snftool:
                kernels.half_row_factors(self.sums, factors)
        self.diagonal = 0.5 if self.snftool else 1.0

    def finish(self) -> Floats:
        """The normalised mean of the views, in the patients' own order."""
        kernels.mix(self.triangles, self.factors, np.float32(self.diagonal), True, self.kept)
        fused = _square(self.full, self.n)
        kernels.unfold(self.triangles[0], self.order, self.ranks, self.panels, fused)
        _normalise("the fused matrix", fused, self.snftool, fused)
        if not self.snftool:
            fused.ravel()[:: self.n + 1] += 0.5
        return fused
