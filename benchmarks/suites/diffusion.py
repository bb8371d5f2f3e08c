"""Propagation, quantile normalisation, NBS and LRAcluster, on the embedded network."""

import numpy as np
from scipy import sparse

from ..inputs import sizes


def _network():
    from fastmut.knowledge.networks import load_network

    return load_network().adjacency


def _mutations(n_patients, n_genes):
    """A median of 50 mutations a patient, with a long tail, and three subtypes that favour different genes."""
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(n_patients), random.lognormal(np.log(50), 1, n_patients).astype(int))
    rates = random.lognormal(sigma=1.5, size=n_genes)
    genes = random.choice(n_genes, len(rows), p=rates / rates.sum())
    columns = (genes + rows % 3 * (genes % 2)) % n_genes
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(n_patients, n_genes))


class Propagate:
    params = sizes(100, 1000, 9000)
    param_names = ("patients",)

    def setup(self, n_patients):
        from fastmut import propagate

        self.propagate, self.adjacency = propagate, _network()
        self.mutations = _mutations(n_patients, self.adjacency.shape[0])
        propagate(self.mutations[:1], self.adjacency)

    def time_propagate(self, _):
        self.propagate(self.mutations, self.adjacency)

    def peakmem_propagate(self, _):
        self.propagate(self.mutations, self.adjacency)


class Quantiles:
    params = sizes(100, 9000)
    param_names = ("patients",)

    def setup(self, n_patients):
        from fastmut.core.quantiles import quantile_normalise

        self.normalise = quantile_normalise
        self.profiles = np.random.default_rng(0).standard_exponential((n_patients, 14_000), np.float32)
        quantile_normalise(self.profiles[:1])

    def time_normalise(self, _):
        self.normalise(self.profiles)

    def peakmem_normalise(self, _):
        self.normalise(self.profiles)


class Regulariser:
    params = sizes(300, 14_000)
    param_names = ("genes",)

    def setup(self, n_genes):
        from fastmut.core.influence import link_by_influence  # regulariser_graph would remember its result

        self.link, whole = link_by_influence, _network().astype(float)
        self.adjacency = whole[:n_genes, :n_genes]
        link_by_influence(whole[:30, :30])

    def time_regulariser(self, _):
        self.link(self.adjacency)

    def peakmem_regulariser(self, _):
        self.link(self.adjacency)


class NBSRuns:
    params = sizes(300, 3000, 9000)
    param_names = ("patients",)
    timeout = 300

    def setup(self, n_patients):
        from fastmut.core import nbs

        adjacency = _network()
        self.nbs, self.networks = nbs, (adjacency, nbs.regulariser_graph(adjacency))
        self.mutations = _mutations(n_patients, adjacency.shape[0])
        nbs.nbs_runs(self.mutations[:20], *self.networks, 4, [0], max_iterations=2)

    def time_four_runs(self, _):
        self.nbs.nbs_runs(self.mutations, *self.networks, 4, range(4))

    def peakmem_four_runs(self, _):
        self.nbs.nbs_runs(self.mutations, *self.networks, 4, range(4))


class Consensus:
    params = sizes(300, 9000)
    param_names = ("patients",)

    def setup(self, n_patients):
        from fastmut.core.nbs import consensus

        self.consensus, self.runs = consensus, np.random.default_rng(0).integers(-1, 4, (100, n_patients), np.int8)
        consensus(self.runs[:, :2])

    def time_consensus(self, _):
        self.consensus(self.runs)

    def peakmem_consensus(self, _):
        self.consensus(self.runs)


class LowRank:
    params = sizes(300, 3000, 9000)
    param_names = ("patients",)
    timeout = 300
    kinds = ("binary", "gaussian")

    def setup(self, n_patients):
        from fastmut.core import lowrank

        random = np.random.default_rng(0)
        expression = random.normal(size=(3, 1000))[np.arange(n_patients) % 3] / 2 + random.normal(
            size=(n_patients, 1000)
        )
        self.lowrank, self.views = lowrank, [_mutations(n_patients, 15_000), expression]
        first = [view[:100] for view in self.views]
        self.fit = lowrank.low_rank(first, self.kinds, 3)
        lowrank.project(self.fit, first)

    def time_fit(self, _):
        self.lowrank.low_rank(self.views, self.kinds, 3)

    def peakmem_fit(self, _):
        self.lowrank.low_rank(self.views, self.kinds, 3)

    def time_project(self, _):
        self.lowrank.project(self.fit, self.views)

    def peakmem_project(self, _):
        self.lowrank.project(self.fit, self.views)
