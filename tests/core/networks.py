"""Small networks for the tests of propagation and NBS."""

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

from tests.data import shared


def oracle(name):
    return np.loadtxt(shared(f"oracle/nbs/{name}.tsv"))


def oracle_network(name="edges"):
    ends = oracle(name).astype(int).T - 1
    upper = sparse.csr_array((np.ones(ends.shape[1]), ends), shape=(120, 120))
    return upper + upper.T


@st.composite
def networks(draw, sizes=(1, 2, 3, 11, 15, 16, 17, 33, 70)):
    """From isolated genes and several components to near-cliques, with or without weights and loops."""
    genes, random = draw(st.sampled_from(sizes)), np.random.default_rng(draw(st.integers(0, 999)))
    edges = random.random((genes, genes)) < draw(st.sampled_from([0.02, 0.06, 0.3, 0.95]))
    weights = draw(st.sampled_from([[1.0], [1.0] * 9 + [0.25], random.lognormal(sigma=2, size=50)]))
    upper = np.triu(edges * random.choice(weights, edges.shape), draw(st.sampled_from([0, 1])))
    return upper + upper.T
