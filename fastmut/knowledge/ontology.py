"""The functional similarity of genes, from the Gene Ontology (Zhang et al. 2018, step 1)."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fastmut import memory
from fastmut.core.checks import Floats
from fastmut.errors import InputError
from fastmut.io.cells import examples
from fastmut.io.text import FilePath
from fastmut.kernels import wang
from fastmut.kernels.lanes import aligned
from fastmut.knowledge.go_files import BRANCHES, Annotations, Ontology, embedded, read_gaf, read_obo
from fastmut.knowledge.symbols import current_symbols
from fastmut.progress import track

LEAST_DEPTH = 5
_GENES_PER_STEP = 256


def gene_similarity(
    genes: Iterable[str], *, ontology: FilePath | None = None, annotations: FilePath | None = None
) -> pd.DataFrame:
    """The paper's M4, float32, for those of `genes` that have a specific term, in the order and spelling given.

    A specific term lies at least five is_a or part_of steps from its root, by the shortest path. Two genes score
    (b + m) / 2, where b is the mean Wang similarity of their specific biological processes, and m of their molecular
    functions; either is 0 if a gene has none. The diagonal is 1.
    `ontology` (OBO) and `annotations` (GAF) replace the embedded release.
    """
    names = pd.Index(list(dict.fromkeys([genes] if isinstance(genes, str) else genes)), name="gene")
    graph = embedded(Ontology) if ontology is None else read_obo(ontology)
    facts = embedded(Annotations) if annotations is None else read_gaf(annotations)
    if (known := np.isin(facts.ids, graph.ids)).sum() < len(known) / 2:
        raise InputError(
            f"the ontology defines the terms of only {known.mean():.0%} of the annotations; "
            "give a whole ontology and annotations of about the same date."
        )
    terms = _specific_terms(names, graph, facts)
    annotated = np.flatnonzero(np.diff(terms.indptr))
    if len(annotated) == 0:
        raise InputError(
            f"none of the genes ({examples(names)}) has a GO term at depth {LEAST_DEPTH} or more; "
            "give human gene symbols, or annotations that cover these genes."
        )
    branches = [_within(terms[annotated], graph.branches == branch) for branch in range(len(BRANCHES))]
    similarity = mean_wang(graph, branches)
    np.fill_diagonal(similarity, 1)
    return pd.DataFrame(similarity, index=names[annotated], columns=names[annotated], copy=False)


def depths(graph: Ontology) -> NDArray[np.int64]:
    """Each term's fewest steps to a root, or -1 if it has no way there. To regulate a term is not to lie below it."""
    depth = np.zeros(len(graph.branches), np.int64)
    children, parents, level = graph.children[graph.nesting], graph.parents[graph.nesting], 0
    depth[children] = -1
    while len(reached := children[depth[parents] == level]):
        level += 1
        depth[reached] = level
        pending = depth[children] < 0
        children, parents = children[pending], parents[pending]
    return depth


def mean_wang(graph: Ontology, branches: list[sparse.csr_array]) -> Floats:
    """Genes x genes: the mean Wang similarity of one's terms with the other's, averaged over `branches`.

    Each of these is genes x terms, and stores the terms that count.
    """
    n_genes = branches[0].shape[0]
    n_terms = max(len(np.unique(terms.indices)) for terms in branches)
    memory.require(4 * n_genes * (n_genes + n_terms), f"Comparing {n_genes:,} genes", "use fewer genes")
    total = np.zeros((n_genes, n_genes), np.float32)
    for terms in branches:
        _add_half(total, graph, terms)
    for first in range(0, n_genes, _GENES_PER_STEP):  # in strips, so that there is no second matrix
        strip, rest = slice(first, first + _GENES_PER_STEP), slice(first, None)
        mean = (total[strip, rest] + total[rest, strip].T) / len(branches)
        total[strip, rest], total[rest, strip] = mean, mean.T
    return total


def _specific_terms(names: pd.Index, graph: Ontology, facts: Annotations) -> sparse.csr_array:
    symbols = pd.Index(facts.symbols)
    rows = symbols.get_indexer(names)
    if (unknown := rows < 0).any():
        rows[unknown] = symbols.get_indexer(current_symbols(map(str, names[unknown])))
    wanted = np.isin(facts.genes, rows)
    genes, terms = facts.genes[wanted], graph.terms_of(facts.ids[wanted])
    specific = (terms >= 0) & (depths(graph)[terms] >= LEAST_DEPTH)
    shape = len(symbols) + 1, len(graph.branches)  # row -1, of unknown genes, stays empty
    return sparse.csr_array((np.ones(specific.sum(), bool), (genes[specific], terms[specific])), shape)[rows]


def _within(terms: sparse.csr_array, wanted: NDArray[np.bool_]) -> sparse.csr_array:
    chosen = terms.copy()
    chosen.data = wanted[terms.indices]
    chosen.eliminate_zeros()
    return chosen


def _add_half(total: Floats, graph: Ontology, terms: sparse.csr_array) -> None:
    """Add G H G', where G averages over a gene's terms, and H + H' is Wang's similarity of the terms in use."""
    used, columns = np.unique(terms.indices, return_inverse=True)
    counts = np.diff(terms.indptr)
    shares = 1 / np.repeat(counts, counts).astype(np.float32)
    means = sparse.csr_array((shares, columns, terms.indptr), (len(total), len(used)))
    starts, ancestors, contributions = _ancestors(graph, used.astype(np.int64))
    in_use, ancestors = np.unique(ancestors, return_inverse=True)
    totals = np.pad(np.add.reduceat(contributions, starts[:-1]), (0, wang.WIDTH))
    shared, band = aligned((len(in_use), wang.WIDTH), zeroed=True), aligned((len(used), wang.WIDTH))
    by_term = np.empty(means.shape, np.float32)
    for first in track(range(0, len(used), wang.WIDTH), "Comparing GO terms"):
        wang.half_similarity(starts, ancestors, contributions, totals, first, shared, band)
        by_term[:, first : first + wang.WIDTH] = (means @ band)[:, : len(used) - first]
    for first in track(range(0, len(total), _GENES_PER_STEP), "Comparing genes"):
        strip = slice(first, first + _GENES_PER_STEP)
        total[strip] += (means @ by_term[strip].T).T


def _ancestors(graph: Ontology, terms: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """Wang's S-values of `terms`, as the three arrays of a CSR matrix."""
    size = len(graph.branches)
    edges = np.searchsorted(graph.children, np.arange(size + 1)), graph.parents.astype(np.int64), graph.weights
    scratch, starts = (np.zeros((3, size), np.int64), np.zeros(size, np.float32)), np.zeros(len(terms) + 1, np.int64)
    for _ in ("count", "fill"):
        ancestors, contributions = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.float32)
        wang.trace_ancestors(*edges, terms, *scratch, starts, ancestors, contributions)
    return starts, ancestors, contributions
