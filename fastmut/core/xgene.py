"""xGene's similarity of tumours (Zhang et al. 2018, step 3)."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastmut import memory
from fastmut.concurrency import thread_count
from fastmut.core import checks
from fastmut.core.checks import Floats, Matrix
from fastmut.core.symmetry import make_symmetric
from fastmut.errors import InputError
from fastmut.kernels import xgene as kernels
from fastmut.kernels.lanes import aligned
from fastmut.kernels.xgene import TILE, WIDTH
from fastmut.progress import track

MAX_GENES = 32_000  # genes are numbered in int16
_MAX_PAIRS_IN_LANES = 8  # the tables' cost grows with the cube of n_pairs
_STEPS_PER_CALL = 2e9


class _Tumours(NamedTuple):
    starts: NDArray[np.int64]
    genes: NDArray[np.int16]


def xgene_similarity(mutations: Matrix, gene_similarity: Matrix, *, n_pairs: int = 2) -> Floats:
    """The similarity of every two tumours: the paper's M6, patients x patients, exactly symmetric.

    `mutations` (M3) is patients x genes; any value above 0 counts as mutated. `gene_similarity` (M5) is genes x genes,
    symmetric and not negative, for up to 32,000 genes. Two tumours score the mean of their `n_pairs` strongest gene
    pairs, chosen greedily with each gene used once. Missing pairs count 0, and among equal pairs the lowest gene wins.

    >>> xgene_similarity([[1, 1], [1, 0]], [[1.0, 0.2], [0.2, 0.5]]).tolist()
    [[0.75, 0.5], [0.5, 0.5]]
    """
    return TumourScorer(gene_similarity, n_pairs).square(mutations)


class TumourScorer:
    """`xgene_similarity` for one M5, checked once. Two tumours get the same bytes from every method and block."""

    def __init__(self, gene_similarity: Matrix, n_pairs: int = 2) -> None:
        self.n_pairs = checks.whole_number("n_pairs", n_pairs, 1)
        self._similarity = _padded_symmetric(gene_similarity)

    def square(self, mutations: Matrix) -> Floats:
        """M6, patients x patients."""
        tumours = self._tumours("mutations", mutations)
        return self._score(tumours, tumours)

    def block(self, row_mutations: Matrix, column_mutations: Matrix) -> Floats:
        """M6 between two sets of patients, rows x columns."""
        return self._score(
            self._tumours("row_mutations", row_mutations), self._tumours("column_mutations", column_mutations)
        )

    def distances(self, mutations: Matrix) -> Floats:
        """1 - M6, patients x patients. The diagonal is not 0; Ward ignores it."""
        if (largest := self._similarity.max()) > 1:
            raise InputError(
                f"1 - similarity is a distance only if gene_similarity is at most 1, got {largest:g}; rescale it."
            )
        tumours = self._tumours("mutations", mutations)
        return self._score(tumours, tumours, complement=True)

    def pairs(self, genes_of_p: ArrayLike, genes_of_q: ArrayLike) -> list[tuple[int, int, float]]:
        """(gene of p, gene of q, M5) for each chosen pair above 0, strongest first. Genes are column numbers."""
        own, other = self._gene_numbers(genes_of_p), self._gene_numbers(genes_of_q)
        scratch, best = (array[0] for array in self._match_scratch(1))
        _, count = kernels.match(self._similarity, own, other, min(self.n_pairs, MAX_GENES), scratch, best)
        return [(a, b, float(self._similarity[a, b])) for a, b in scratch[:2, :count].T.tolist()]

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib hands workers read-only maps, for which the kernels would be compiled again.
        self.__dict__.update(state, _similarity=np.require(state["_similarity"], requirements="CWE"))

    def _gene_numbers(self, genes: ArrayLike) -> NDArray[np.int16]:
        given = np.unique(checks.numbers("genes", genes))
        known = np.isin(given, np.arange(len(self._similarity)))
        if given.dtype == bool or not known.all():
            raise InputError(
                f"genes must be column numbers from 0 to {len(self._similarity) - 1}, got {given[np.argmin(known)]}."
            )
        return given.astype(np.int16)

    def _tumours(self, name: str, mutations: Matrix) -> _Tumours:
        matrix = checks.sparse_matrix(name, mutations)
        if matrix.shape[1] != len(self._similarity):
            raise InputError(
                f"{name} has {matrix.shape[1]} genes (columns) and gene_similarity has {len(self._similarity)}; "
                "give the same genes in the same order."
            )
        return _Tumours(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int16))

    def _score(self, rows: _Tumours, columns: _Tumours, *, complement: bool = False) -> Floats:
        shape = len(rows.starts) - 1, len(columns.starts) - 1
        memory.require(4 * shape[0] * shape[1], f"xGene on {shape[0]:,} x {shape[1]:,} patients")
        out = aligned(shape)
        workers = thread_count()
        genes_per_row = len(rows.genes) / shape[0] + 1
        scanned = len(columns.genes) + shape[1]
        fill: Callable[..., None]
        if self.n_pairs <= _MAX_PAIRS_IN_LANES:
            fill = partial(kernels.score_bands, self._similarity, *rows, *columns, *self._band_scratch(workers))
            steps = (scanned * self.n_pairs + genes_per_row * len(self._similarity)) * self.n_pairs
            unit = WIDTH * workers
        else:
            n_pairs = min(self.n_pairs, MAX_GENES)
            fill = partial(
                kernels.score_singly, self._similarity, *rows, *columns, n_pairs, *self._match_scratch(workers)
            )
            steps, unit = 100 * scanned * genes_per_row, workers
        base, divisor = (1, -self.n_pairs) if complement else (0, self.n_pairs)
        for first, last in _chunks(shape[0], unit * max(1, int(_STEPS_PER_CALL / steps / unit))):
            fill(np.float32(base), np.float32(divisor), out, first, last)
        return out

    def _band_scratch(self, workers: int) -> list[np.ndarray]:
        padded = self._similarity.shape[1]
        tables, staged = (workers, padded, self.n_pairs, WIDTH), (workers, TILE, padded * self.n_pairs)
        return [
            *(aligned(shape, dtype) for shape in (tables, staged) for dtype in (np.float32, np.int16)),
            aligned((workers, 2 * self.n_pairs, WIDTH), np.int16),
            aligned((workers, TILE, WIDTH)),
        ]

    def _match_scratch(self, workers: int) -> tuple[NDArray[np.int32], Floats]:
        size = self._similarity.shape[1] + TILE
        return aligned((workers, 4, size), np.int32), aligned((workers, size))


def _chunks(count: int, step: int) -> Iterator[tuple[int, int]]:
    for first in track(range(0, count, step), "Comparing tumours"):
        yield first, min(first + step, count)


def _padded_symmetric(gene_similarity: Matrix) -> Floats:
    """A checked copy, with zero columns up to a whole tile. Rounding differences between its halves are levelled."""
    given = checks.numbers("gene_similarity", gene_similarity)
    n_genes = checks.check_square("gene_similarity", given.shape)
    if not 0 < n_genes <= MAX_GENES:
        raise InputError(
            f"gene_similarity must have from 1 to {MAX_GENES:,} genes, got {n_genes:,}; keep the driver genes."
        )
    memory.require(4 * n_genes**2, f"xGene on {n_genes:,} genes", "use fewer genes")
    padded = aligned((n_genes, -(-n_genes // TILE) * TILE), zeroed=True)
    with np.errstate(over="ignore"):
        padded[:, :n_genes] = given
    checks.check_values("gene_similarity", padded, non_negative=True)
    make_symmetric("gene_similarity", padded)
    return padded
