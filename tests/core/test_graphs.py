import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmut.core.graphs import markov_clusters, steiner_nodes
from fastmut.errors import InputError
from tests.reference import graphs as reference


def adjacency(graph):
    return nx.to_scipy_sparse_array(graph, sorted(graph))


@given(st.sampled_from([1, 2, 8, 25, 60]), st.sampled_from([1.0, 1.5, 2.5]), st.integers(0, 9999))
def test_steiner_equals_the_reference(nodes, density, seed):
    random = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(nodes, int(density * nodes), seed)
    terminals = random.choice(nodes, 1 + nodes // 4, replace=False).tolist()
    costs = random.integers(2**18, 2**20, nodes) / 2**20  # sums are exact
    assert list(steiner_nodes(adjacency(graph), terminals, costs)) == reference.steiner_nodes(graph, terminals, costs)


def test_steiner_prefers_one_dear_centre_to_many_cheap_linkers():
    graph = nx.cycle_graph(8)
    graph.add_edges_from((8, terminal) for terminal in (0, 2, 4, 6))
    assert list(steiner_nodes(adjacency(graph), [0, 2, 4, 6], [1] * 8 + [1.9])) == [0, 2, 4, 6, 8]


def test_steiner_takes_the_cheapest_path_not_the_shortest():
    assert list(steiner_nodes(adjacency(nx.cycle_graph(5)), [0, 2], [1, 5, 1, 1, 1])) == [0, 2, 3, 4]


def test_steiner_refuses_free_nodes():
    with pytest.raises(InputError, match="positive"):
        steiner_nodes(adjacency(nx.path_graph(3)), [0, 2], [1, 0, 1])


@given(st.sampled_from([1, 2, 8, 40]), st.integers(0, 9999))
def test_mcl_equals_the_reference(nodes, seed):
    upper = np.triu(np.random.default_rng(seed).random((nodes, nodes)), 1)
    weights = np.where(upper > 1 - 3 / nodes, upper, 0)
    labels = markov_clusters(weights + weights.T)
    modules = {frozenset(np.flatnonzero(labels == label)) for label in set(labels)}
    assert modules == reference.markov_clusters(weights + weights.T)


def test_mcl_splits_a_ring_of_cliques():
    assert list(markov_clusters(adjacency(nx.ring_of_cliques(4, 5)))) == list(np.repeat(range(4), 5))
