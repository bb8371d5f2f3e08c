"""Klein-Ravi and MCL, with everything worked out afresh at each step."""

import networkx as nx
import numpy as np


def steiner_nodes(graph, terminals, costs):
    chosen = set(terminals)

    def leaving(node, *_):
        return 0 if node in chosen else costs[node]

    while True:
        trees = nx.connected_components(graph.subgraph(chosen))
        searches = [nx.multi_source_dijkstra(graph, tree, weight=leaving) for tree in trees]
        spiders = []
        for centre in graph:
            legs = sorted((cost[centre], path[centre]) for cost, path in searches if centre in cost)
            for count in range(2, len(legs) + 1):
                quotient = (leaving(centre) + sum(cost for cost, _ in legs[:count])) / count
                spiders.append((quotient, -count, centre, [path for _, path in legs[:count]]))
        if not spiders:
            return sorted(chosen)
        chosen = chosen.union(*min(spiders)[-1])


def markov_clusters(adjacency, inflation=2.0):
    flow = np.array(adjacency, float)
    np.fill_diagonal(flow, 1)
    for _ in range(200):
        flow = np.linalg.matrix_power(flow / flow.sum(axis=0), 2) ** inflation
    return {frozenset(module) for module in nx.connected_components(nx.from_numpy_array(flow > 1e-9))}
