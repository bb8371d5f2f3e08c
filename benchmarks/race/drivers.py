"""DriverNet's permutations against sparse SciPy, and the Steiner search against NetworkX's shortest paths."""

from functools import partial

import numpy as np
from scipy import sparse

from ..inputs import DATA
from .harness import Race

PERMUTATIONS = 500


def scipy_gains(alterations, outliers, influenced_by):
    """The cover on an events x genes matrix, taking each covered event off its genes' counts once."""
    patients, targets = outliers.nonzero()
    by_event = alterations[patients].multiply(influenced_by[targets])
    by_gene = by_event.tocsc()
    counts, degrees = np.diff(by_gene.indptr), np.diff(by_event.indptr)
    uncovered, gains = np.ones(len(patients), bool), []
    while counts[gene := counts.argmax()]:
        events = by_gene.indices[by_gene.indptr[gene] : by_gene.indptr[gene + 1]]
        events = events[uncovered[events]]
        uncovered[events] = False
        gains.append(len(events))
        ends = degrees[events].cumsum()
        edges = np.arange(ends[-1]) + np.repeat(by_event.indptr[events + 1] - ends, degrees[events])
        np.subtract.at(counts, by_event.indices[edges], np.int32(1))
    return gains


def scipy_null(alterations, outliers, influence, rounds):
    random, influenced_by = np.random.default_rng(0), influence.T.tocsr()
    gains = []
    for _ in range(rounds):
        genes, measured = map(random.permutation, influence.shape)
        gains += scipy_gains(alterations[:, genes].sorted_indices(), outliers[:, measured], influenced_by)
    return np.bincount(gains) / rounds


def _permutation_race(name, problem, peer_rounds):
    from fastmut.core.drivernet import OutlierGraph

    problem = [sparse.csr_array(matrix, dtype=bool).sorted_indices() for matrix in problem]

    def check(ours, theirs):
        assert list(OutlierGraph(*problem).cover()[1]) == scipy_gains(*problem[:2], problem[2].T.tocsr())
        gap = abs(ours.sum() / PERMUTATIONS / theirs.sum() - 1)
        assert gap < 0.05
        return f"same cover; genes chosen per permutation within {gap:.1%}"

    return Race(
        f"DriverNet, {PERMUTATIONS} permutations, {name}",
        lambda: OutlierGraph(*problem).relabelled(PERMUTATIONS).tally,
        {"sparse SciPy": partial(scipy_null, *problem, peer_rounds)},
        check,
        goal=10,
        peer_scale=PERMUTATIONS / peer_rounds,
    )


def _steiner_race(network, drivers):
    import networkx as nx

    from fastmut.core.graphs import steiner_nodes

    graph = nx.from_scipy_sparse_array(network.adjacency)
    graph = graph.subgraph(max(nx.connected_components(graph), key=len)).copy()
    terminals = [node for node in network.genes.get_indexer(drivers) if node in graph]
    return Race(
        f"Steiner search, {len(terminals)} drivers in STRING",
        partial(steiner_nodes, network.adjacency, terminals),
        {"NetworkX (Mehlhorn's rule)": partial(nx.approximation.steiner_tree, graph, terminals, method="mehlhorn")},
        lambda ours, theirs: f"{len(ours) - len(terminals)} linkers against {len(theirs) - len(terminals)}",
        goal=2,
    )


def races():
    from fastmut.analysis.alterations import align
    from fastmut.core.drivernet import OutlierGraph
    from fastmut.io.cohort import read_cohort
    from fastmut.io.views import read_matrix
    from fastmut.knowledge.networks import load_network
    from tests.reference.drivernet import read_sample

    yield _permutation_race("its sample data", read_sample(DATA / "oracle/drivernet")[1:], 50)
    cohort, network = read_cohort(DATA / "cohorts/tcga/BRCA/mutations.maf.gz"), load_network()
    expression = read_matrix(DATA / "omics/expression/BRCA/expression.tsv.gz", patients=cohort.patients, genes=True)
    brca = align(cohort.patients, cohort, expression, None, network, cohort.account)
    problem = brca.kinds["mutated"], brca.outliers, brca.influence
    yield _permutation_race(f"TCGA BRCA ({len(brca.patients)} patients)", problem, 10)
    yield _steiner_race(network, brca.genes[OutlierGraph(*problem).cover()[0][:60]])
