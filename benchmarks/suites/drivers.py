"""DriverNet, enrichment, modules, and the whole of `fastmut drivers`, on the embedded network."""

import tempfile

import numpy as np
import pandas as pd

from ..inputs import sizes


def _cohort(n_patients, n_measured):
    """Labels, mutations and expression of made-up patients, with 60 mutated genes each."""
    from fastmut.knowledge.networks import load_network

    random, genes = np.random.default_rng(0), load_network().genes
    patients = [f"P{number:05}" for number in range(n_patients)]
    rates = random.lognormal(size=len(genes))
    mutated = random.choice(genes, 60 * n_patients, p=rates / rates.sum())
    mutations = pd.DataFrame({"patient": np.repeat(patients, 60), "gene": mutated})
    measured = random.choice(genes, n_measured, replace=False)
    expression = pd.DataFrame(random.normal(size=(n_measured, n_patients)), measured, patients)
    return pd.Series(np.arange(n_patients) % 4 + 1, patients), mutations, expression


class DriverNet:
    params = sizes(100, 1000)
    param_names = ("patients",)

    def setup(self, n_patients):
        from fastmut.core.drivernet import OutlierGraph, expression_outliers
        from fastmut.knowledge.networks import load_network

        random, influence = np.random.default_rng(0), load_network().adjacency
        self.expression = random.normal(size=(n_patients, influence.shape[0]))
        self.outliers = expression_outliers
        alterations = random.random(self.expression.shape) < 0.005
        self.graph = OutlierGraph(alterations, expression_outliers(self.expression), influence)
        self.graph.cover()
        self.graph.relabelled(2)
        self.graph.shuffled_patient_p()

    def time_outliers(self, _):
        self.outliers(self.expression)

    def time_cover(self, _):
        self.graph.cover()

    def time_permutations(self, _):
        self.graph.relabelled(500)

    def peakmem_permutations(self, _):
        self.graph.relabelled(500)

    def time_shuffled_patients(self, _):
        self.graph.shuffled_patient_p()

    def peakmem_shuffled_patients(self, _):
        self.graph.shuffled_patient_p()


class GeneList:
    params = sizes(60, 300)
    param_names = ("drivers",)

    def setup(self, n_drivers):
        from fastmut.analysis.enrichment import enrich
        from fastmut.analysis.modules import find_modules
        from fastmut.knowledge.gene_sets import load_gene_sets
        from fastmut.knowledge.networks import load_network

        network, gene_sets = load_network(), load_gene_sets()
        drivers = np.random.default_rng(0).choice(network.genes, n_drivers, replace=False)
        self.enrich = lambda: enrich(drivers, network.genes, gene_sets)
        self.find_modules = lambda: find_modules(drivers, network)
        self.enrich()
        find_modules(drivers[:2], network)

    def time_enrich(self, _):
        self.enrich()

    def peakmem_enrich(self, _):
        self.enrich()

    def time_find_modules(self, _):
        self.find_modules()

    def peakmem_find_modules(self, _):
        self.find_modules()


class Command:
    params = sizes(100, 1000)
    param_names = ("patients",)
    timeout = 180

    def setup(self, n_patients):
        from fastmut.pipeline.drivers import find_drivers

        self.find_drivers, self.inputs = find_drivers, _cohort(n_patients, 10 * n_patients)
        find_drivers(*_cohort(40, 1000), top=2, permutations=2)

    def time_find_drivers(self, _):
        self.find_drivers(*self.inputs)

    def time_with_report(self, _):
        with tempfile.TemporaryDirectory() as folder:
            self.find_drivers(*self.inputs).save(folder)

    def peakmem_with_report(self, n_patients):
        self.time_with_report(n_patients)
