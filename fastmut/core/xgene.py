"""xGene's similarity of tumours (Zhang et al. 2018, step 3)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from fastmut import memory
from fastmut.concurrency import thread_count
from fastmut.core import checks
from fastmut.core.checks import Floats, Matrix
from fastmut.core.squares import threads_for
from fastmut.core.symmetry import make_symmetric, mirror
from fastmut.errors import InputError
from fastmut.kernels import xgene as kernels
from fastmut.kernels.lanes import aligned
from fastmut.kernels.xgene import TILE, WIDTH, Tumours
from fastmut.progress import track

MAX_GENES = 32_000  # genes are numbered in int16
_STEPS_PER_CALL = 4e7
_STEPS_PER_STORE = 30  # first touches of new memory can be slow
_LEAST_RUNS = 10


def xgene_similarity(mutations: Matrix, gene_similarity: Matrix, *, n_pairs: int = 2) -> Floats:
    """The similarity of every two tumours: the paper's M6, patients x patients, exactly symmetric.

    `mutations` (M3) is patients x genes; any value above 0 counts as mutated. `gene_similarity` (M5) is genes x genes,
    symmetric and not negative, for up to 32,000 genes. Two tumours score the mean of their `n_pairs` strongest gene
    pairs, chosen greedily with each gene used once. Missing pairs count 0, and among equal pairs the lowest gene wins.
    Two DataFrames are matched by their column names.

    >>> xgene_similarity([[1, 1], [1, 0]], [[1.0, 0.2], [0.2, 0.5]]).tolist()
    [[0.75, 0.5], [0.5, 0.5]]
    """
    return TumourScorer(gene_similarity, n_pairs).square(mutations)


class TumourScorer:
    """`xgene_similarity` for one M5, checked once. Two tumours get the same bytes from every method and block."""

    def __init__(self, gene_similarity: Matrix, n_pairs: int = 2) -> None:
        self.n_pairs = checks.whole_number("n_pairs", n_pairs, 1)
        self._similarity = _padded_symmetric(gene_similarity)
        self._names = checks.column_names(gene_similarity)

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
        kernel = self._similarity[np.ix_(own, other)]
        pairs: list[tuple[int, int, float]] = []
        while len(pairs) < self.n_pairs and kernel.any():
            row, column = divmod(int(kernel.argmax()), len(other))
            pairs.append((int(own[row]), int(other[column]), float(kernel[row, column])))
            kernel[row] = kernel[:, column] = 0
        return pairs

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib hands workers read-only maps, for which the kernels would be compiled again.
        self.__dict__.update(state, _similarity=np.require(state["_similarity"], requirements=["C", "W"]))

    def _gene_numbers(self, genes: ArrayLike) -> NDArray[np.int16]:
        given = np.unique(checks.numbers("genes", genes))
        known = np.isin(given, np.arange(len(self._similarity)))
        if given.dtype == bool or not known.all():
            raise InputError(
                f"genes must be column numbers from 0 to {len(self._similarity) - 1}, got {given[np.argmin(known)]}."
            )
        return given.astype(np.int16)

    def _tumours(self, name: str, mutations: Matrix) -> Tumours:
        matrix = checks.sparse_matrix(name, checks.in_order_of(self._names, "gene_similarity", name, mutations))
        if matrix.shape[1] != len(self._similarity):
            raise InputError(
                f"{name} has {matrix.shape[1]} genes (columns) and gene_similarity has {len(self._similarity)}; "
                "give the same genes in the same order."
            )
        return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int16)

    def _score(self, rows: Tumours, columns: Tumours, *, complement: bool = False) -> Floats:
        row_counts, column_counts = np.diff(rows[0]), np.diff(columns[0])
        shape, longest = (len(row_counts), len(column_counts)), int(column_counts.max())
        depth = 2 if self.n_pairs == 2 else max(1, min(self.n_pairs, int(row_counts.max()), longest))
        workers, padded = min(thread_count(), -(-shape[0] // WIDTH)), self._similarity.shape[1]
        scratch_bytes = 6 * workers * depth * (padded * (WIDTH + TILE) + longest * WIDTH)
        memory.require(4 * shape[0] * shape[1] + scratch_bytes, f"xGene on {shape[0]:,} x {shape[1]:,} patients")
        out, tiles = aligned(shape), aligned((workers, TILE, WIDTH))
        scratch = *_tables(workers, padded, depth, WIDTH), *_tables(workers, TILE, padded * depth), tiles
        left = None if self.n_pairs == 2 else _tables(workers, longest * depth * WIDTH)
        base, divisor = np.array((1, -self.n_pairs) if complement else (0, self.n_pairs), np.float32)
        upper_only = rows is columns and depth > 2  # up to two pairs are worked out faster than they are mirrored
        scans = (column_counts * np.minimum(column_counts, depth) ** 2 + _STEPS_PER_STORE).sum()
        tables = self._similarity, rows, columns, scratch, left
        with threads_for(out.size):
            for bands in _batches(shape[0], workers, steps_per_band=scans + row_counts.mean() * padded * depth):
                kernels.score_bands(*tables, base, divisor, out, upper_only, bands)
        if upper_only:
            mirror(out)
        return out


def _tables(*shape: int) -> tuple[Floats, NDArray[np.int16]]:
    """Room for similarities, and for the genes that they lead to."""
    return aligned(shape), aligned(shape, np.int16)


def _batches(n_rows: int, workers: int, steps_per_band: float) -> Iterable[NDArray[np.int64]]:
    """The bands' first rows, as workers x turns for each call. Workers take runs of bands in rotation, which shares
    a triangle evenly and keeps them from touching the same new page of memory at once."""
    n_bands = -(-n_rows // WIDTH)
    most = max(1, int(_STEPS_PER_CALL / steps_per_band))
    run = max(1, min(most, n_bands // (_LEAST_RUNS * workers)))
    bands = np.arange(n_bands + -n_bands % (workers * run)) * WIDTH
    turns = bands.reshape(-1, workers, run).swapaxes(0, 1).reshape(workers, -1)
    calls = [turns[:, first : first + most].copy() for first in range(0, turns.shape[1], most)]
    return track(calls, "Comparing tumours")


def _padded_symmetric(gene_similarity: Matrix) -> Floats:
    """A checked copy, with zero columns up to a whole tile. Rounding differences between its halves are levelled."""
    given: Any = (
        gene_similarity if sparse.issparse(gene_similarity) else checks.numbers("gene_similarity", gene_similarity)
    )
    n_genes = checks.check_square("gene_similarity", given.shape)
    if not 0 < n_genes <= MAX_GENES:
        raise InputError(
            f"gene_similarity must have from 1 to {MAX_GENES:,} genes, got {n_genes:,}; keep the driver genes."
        )
    memory.require(4 * n_genes**2, f"xGene on {n_genes:,} genes", "use fewer genes")
    padded = aligned((n_genes, -(-n_genes // TILE) * TILE), zeroed=True)
    with np.errstate(over="ignore"):
        padded[:, :n_genes] = checks.numbers("gene_similarity", given)
    checks.check_values("gene_similarity", padded, non_negative=True)
    make_symmetric("gene_similarity", padded)
    return padded
