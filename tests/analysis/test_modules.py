import networkx as nx
import numpy as np
import pandas as pd
import pytest

from fastmut.analysis.modules import find_modules
from fastmut.errors import InputError
from fastmut.knowledge.networks import Network


def network(graph):
    genes = sorted(graph)
    return Network(pd.Index(genes), nx.to_scipy_sparse_array(graph, genes, np.float32), "test")


def test_two_cliques_are_joined_by_the_less_connected_linker():
    left, right = ["L1", "L2", "L3", "L4", "L5"], ["R1", "R2", "R3", "R<&4"]
    graph = nx.union(nx.complete_graph(left), nx.complete_graph(right))
    nx.add_star(graph, ["BUSY", "L1", "R1", "X1", "X2"])
    nx.add_star(graph, ["QUIET", "L1", "R1"])
    found = find_modules([*left, *right, "UNKNOWN"], network(graph))
    genes = found.genes.set_index("gene")
    assert list(genes.index[genes["role"] == "linker"]) == ["QUIET"]
    assert (set(genes["module"][left]), set(genes["module"][right])) == ({1}, {2})
    assert found.hubs[:2] == ["L1", "R1"]
    assert genes.loc["QUIET", "module"] == 2
    assert found.modularity == pytest.approx(17 / 18 - (21 / 36) ** 2 - (15 / 36) ** 2)
    read = nx.parse_graphml(found.graphml())
    assert nx.utils.edges_equal(read.edges, graph.subgraph(genes.index).edges)
    assert dict(read.nodes(data=True)) == genes.to_dict("index")


def test_drivers_with_no_path_between_them_stay_apart():
    found = find_modules(["A", "C"], network(nx.Graph(["AB", "CD"])))
    assert (list(found.genes["module"]), found.hubs) == ([1, 2], [])
    assert np.isnan(found.modularity)


def test_genes_outside_the_network_are_refused():
    with pytest.raises(InputError, match="none of the genes"):
        find_modules(["Z"], network(nx.Graph(["AB"])))
