"""xGene's three steps: the similarity of genes, the similarity of tumours, and Ward's tree."""

import numpy as np

from ..inputs import sizes


def _tumours(n_patients, n_genes=320):
    """About seven drivers a tumour, with a few common genes and a few hypermutated tumours; and an M5 with ties."""
    from scipy import sparse

    rng = np.random.default_rng(0)
    shares = 1 / np.arange(2, n_genes + 2)
    chances = np.outer(rng.lognormal(1.6, 0.9, n_patients), shares / shares.sum())
    similarity = rng.integers(0, 200, (n_genes, n_genes)) / 1000
    similarity = np.minimum(similarity, similarity.T)
    np.fill_diagonal(similarity, rng.integers(1, 6, n_genes) / 5)
    return sparse.csr_array(rng.random(chances.shape) < chances), similarity


class TumourSimilarity:
    params = (sizes(100, 6400), [2, 4])
    param_names = ("patients", "n_pairs")

    def setup(self, n_patients, n_pairs):
        from fastmut import xgene_similarity

        mutations, similarity = _tumours(n_patients)
        xgene_similarity(mutations[:100], similarity, n_pairs=n_pairs)
        self.call = lambda: xgene_similarity(mutations, similarity, n_pairs=n_pairs)

    def time_xgene_similarity(self, *_):
        self.call()

    def peakmem_xgene_similarity(self, *_):
        self.call()


class Ward:
    params = (sizes(100, 10_000), ["tumours", "points"])
    param_names = ("patients", "distances")

    def setup(self, n_patients, kind):
        from fastmut import ward
        from fastmut.core.distances import pairwise_distances
        from fastmut.core.xgene import TumourScorer

        if kind == "tumours":
            mutations, similarity = _tumours(n_patients)
            distances = TumourScorer(similarity).distances(mutations)
        else:
            distances = pairwise_distances(np.random.default_rng(0).normal(size=(n_patients, 20)))
        ward(distances[:100, :100].copy(), 4)
        self.call = lambda: ward(distances, 4)

    def time_ward(self, *_):
        self.call()

    def peakmem_ward(self, *_):
        self.call()


class GeneSimilarity:
    params = (sizes(300, 5000),)
    param_names = ("genes",)

    def setup(self, n_genes):
        from fastmut.knowledge.go_files import Annotations, embedded
        from fastmut.knowledge.ontology import gene_similarity

        genes = np.random.default_rng(0).choice(embedded(Annotations).symbols, n_genes, replace=False).tolist()
        gene_similarity(genes[:50])
        self.call = lambda: gene_similarity(genes)

    def time_gene_similarity(self, _):
        self.call()

    def peakmem_gene_similarity(self, _):
        self.call()
