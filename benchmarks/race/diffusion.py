"""Propagation, quantile normalisation, NBS and LRAcluster, beside SciPy and NumPy on real cohorts."""

from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..inputs import DATA
from .harness import Race

ALPHA = 0.7


def real_problem(mutations, network):
    """Mutations in the network's genes and then in the others, and the adjacency."""
    from fastmut import read_cohort
    from fastmut.knowledge.networks import load_network

    cohort = read_cohort(DATA / "cohorts" / mutations)
    graph = load_network(DATA / f"cohorts/networks/{network}.tsv.gz")
    return cohort.mutations_in(graph.genes.append(cohort.genes.difference(graph.genes))), graph.adjacency


def _step(adjacency):
    return sparse.csr_array(ALPHA * adjacency.astype(float) / adjacency.sum(axis=0))


def scipy_iteration(mutations, adjacency):
    step, profiles = _step(adjacency), mutations.T.toarray(order="C").astype(float)
    restart = (1 - ALPHA) * profiles
    while True:
        before, profiles = profiles, step @ profiles
        profiles += restart
        before -= profiles
        if max(before.max(), -before.min()) < 1e-6:
            return profiles.T


def scipy_solver(adjacency):
    """SuperLU with its ordering for symmetric patterns, which fills in far less than the default."""
    system = (sparse.eye_array(adjacency.shape[0]) - _step(adjacency)).tocsc()
    factors = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return lambda seeds: factors.solve((1 - ALPHA) * seeds.T).T


def numpy_quantiles(profiles):
    """pyNBS's rule from one argsort, with no loop over patients."""
    order, places = np.argsort(profiles, axis=1), np.arange(profiles.shape[1], dtype=np.int32)
    ordered, out = np.take_along_axis(profiles, order, axis=1), np.empty_like(profiles)
    rises = np.pad(ordered[:, 1:] > ordered[:, :-1], ((0, 0), (1, 1)), constant_values=True)
    first = np.maximum.accumulate(places * rises[:, :-1], axis=1)
    last = places[-1] - np.maximum.accumulate(places * rises[:, :0:-1], axis=1)[:, ::-1]
    np.put_along_axis(out, order, ordered.mean(axis=0, dtype=float)[(first + last) // 2], axis=1)
    return out


def numpy_nnls(x, w):
    """Exact, for all patients at once: of the fits on each subset of components, the best that is non-negative."""
    count, gram, products = w.shape[1], w.T @ w, w.T @ x
    subsets = np.arange(2**count)[:, None] >> np.arange(count) & 1
    systems = gram * subsets[:, :, None] * subsets[:, None, :] + np.eye(count) * (1 - subsets)[:, None, :]
    fits = np.linalg.inv(systems) @ (subsets[:, :, None] * products)
    gains = np.where((fits >= 0).all(axis=1), (fits * products).sum(axis=1), -np.inf)
    return np.maximum(fits[gains.argmax(axis=0), :, np.arange(x.shape[1])].T, 1e-15)


def numpy_nbs(mutations, solve, graph, seeds):
    from tests.reference.nbs import draw, net_nmf

    runs = np.full((len(seeds), len(mutations)), -1)
    for labels, seed in zip(runs, seeds, strict=True):
        rows, sample, start = draw(mutations, 4, seed, 11)
        x = numpy_quantiles(np.ascontiguousarray(solve(sample[:, : graph.shape[0]]))).T
        labels[rows] = net_nmf(x, graph, start, 200, 249, fit=numpy_nnls)[1].argmax(axis=0)
    return runs


def numpy_regulariser(adjacency):
    influence = np.linalg.inv(np.diag(adjacency.sum(axis=1, dtype=float) + 0.01) - adjacency.toarray())
    return influence, np.argpartition(-influence, 10, axis=1)[:, :11]


def _within(tolerance):
    def check(ours, theirs):
        error = np.abs(ours - theirs).max()
        assert error < tolerance
        return f"within {error:.0e}"

    return check


def _propagation_races():
    from fastmut import propagate
    from fastmut.core.quantiles import quantile_normalise

    mutations, adjacency = real_problem("tcga/BRCA/mutations.maf.gz", "ST90")
    for count, goal in ((1000, 40), (100, 1)):
        seeds = mutations[:count, : adjacency.shape[0]]
        peers = {
            "SciPy sparse iteration": lambda seeds=seeds: scipy_iteration(seeds, adjacency),
            "SciPy sparse LU": lambda seeds=seeds: scipy_solver(adjacency)(seeds.toarray().astype(float)),
        }
        job = f"propagate, ST90, {count:,} patients"
        yield Race(job, lambda seeds=seeds: propagate(seeds, adjacency), peers, _within(1e-5), goal)
    profiles = propagate(mutations[:1000, : adjacency.shape[0]], adjacency)
    peers = {"NumPy": lambda: numpy_quantiles(profiles)}
    yield Race("quantile normalisation, 1,000 x 11,400", lambda: quantile_normalise(profiles), peers, _within(1e-6), 2)


def _nbs_races():
    from fastmut.core.influence import link_by_influence
    from fastmut.core.nbs import consensus, nbs_runs, regulariser_graph

    mutations, adjacency = real_problem("nbs_published/mutations/OV_sm_data_Hofree.txt.gz", "HumanNet90")
    solver = cache(lambda: scipy_solver(adjacency))

    def ours():
        runs = nbs_runs(mutations, adjacency, regulariser_graph(adjacency), 4, range(100), min_mutations=11)
        return runs, consensus(runs)

    def peer():
        return numpy_nbs(mutations.toarray() > 0, solver(), regulariser_graph(adjacency).astype(float), range(5))

    def same_labels(ours, theirs):
        share = (ours[0][:5] == theirs)[theirs >= 0].mean()
        assert share > 0.9  # rounding decides the ranks of genes that tie, which moves a few patients
        return f"{share:.1%} of labels"

    def same_links(ours, theirs):
        influence, strongest = theirs
        cuts = np.take_along_axis(influence, strongest, axis=1).min(axis=1, keepdims=True)
        needed, allowed = influence > cuts * (1 + 1e-8), influence > cuts * (1 - 1e-8)
        links = ours.toarray() + np.eye(len(cuts), dtype=np.float32) > 0
        assert links[needed].all() and (allowed | allowed.T)[links].all()
        return "same links, ties aside"

    peers = {"sparse NumPy (5 runs, times 20)": peer}
    yield Race("NBS, 100 runs, ovarian cohort, HumanNet90", ours, peers, same_labels, 5, peer_scale=20)
    peers = {"NumPy dense inverse": lambda: numpy_regulariser(adjacency)}
    yield Race(
        "regulariser graph, HumanNet90", lambda: link_by_influence(adjacency.astype(float)), peers, same_links, 2
    )


def _low_rank_races():
    import pandas as pd

    from fastmut import read_cohort
    from fastmut.core.lowrank import low_rank
    from tests.reference import lowrank as reference

    files = {name: DATA / f"omics/multiomics/BRCA348/{name}.tsv.gz" for name in ("mrna", "methylation", "mirna")}
    cohort = read_cohort(DATA / "cohorts/tcga_firehose/BRCA/mutations.maf.gz")
    tables = [
        pd.read_csv(path, sep="\t", index_col=0).T.rename(lambda name: name[:12].replace(".", "-"))
        for path in files.values()
    ]
    patients = tables[0].index.intersection(cohort.patients)
    views = [cohort.mutations[cohort.patients.get_indexer(patients)].toarray()]
    views += [table.loc[patients].to_numpy() for table in tables]
    kinds = ["binary"] + ["gaussian"] * 3

    def check(ours, theirs):
        error = np.abs(np.abs(ours.coordinates) - np.abs(theirs[0])).max() / np.abs(theirs[0]).max()
        assert error < 1e-3
        return f"within {error:.0e}; {ours.updates} and {theirs[2]} updates"

    peers = {"NumPy, full SVD": lambda: reference.low_rank(views, kinds, 3)}
    yield Race(f"LRAcluster, {len(patients)} patients, 4 views", lambda: low_rank(views, kinds, 3), peers, check, 3)


def races():
    yield from _propagation_races()
    yield from _nbs_races()
    yield from _low_rank_races()
