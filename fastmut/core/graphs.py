"""GenRev's two steps (Zheng and Zhao 2012): join seed genes through linkers, and split the result into modules."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from fastmut.core.checks import Labels, Matrix, check_square, number_between, sparse_matrix
from fastmut.errors import ConvergenceError, InputError
from fastmut.progress import track

_RADII = np.array([0.99, 1.99, np.inf])  # in units of the least cost
_MCL_STEPS = 500
_MCL_TOLERANCE = 1e-9
_MCL_ZERO = 1e-6


def steiner_nodes(adjacency: Matrix, terminals: ArrayLike, costs: ArrayLike | None = None) -> NDArray[np.intp]:
    """Klein and Ravi's node-weighted Steiner heuristic: the sorted indices of the terminals and of their linkers.

    `adjacency` is symmetric, and its weights are ignored. `costs` holds each node's positive cost w (default 1).
    Each step adds the spider, a centre with cheapest paths to i >= 2 trees, of least (w + c_1 + ... + c_i) / i.
    Terminals in different components of the graph stay apart.
    """
    graph = sparse_matrix("adjacency", adjacency, np.float64)
    n_nodes = check_square("adjacency", graph.shape)
    cost = np.ones(n_nodes) if costs is None else np.array(costs, np.float64)
    if cost.shape != (n_nodes,) or not (np.isfinite(cost) & (cost > 0)).all():
        raise InputError(f"costs must be {n_nodes} positive numbers, one for each node.")
    cost[np.asarray(terminals, np.intp)] = 0  # from here on, a node costs nothing once it is in a tree
    # Some best spider has no leg dearer than its quotient, so the searches can stay near the trees at first.
    for radius in track(cost[cost > 0].min(initial=np.inf) * _RADII, "Finding linkers"):
        _add_spiders(graph, cost, radius)
    return np.flatnonzero(cost == 0)


def _add_spiders(graph: sparse.csr_array, cost: np.ndarray, radius: float) -> None:
    """Set to 0 the cost of each best spider's nodes, for as long as its quotient is within `radius`."""
    trees = _trees(graph, cost)
    if len(trees) < 2:
        return
    # An edge costs what the node that it leaves does. Stored zeros stay edges for csgraph.
    graph.data = np.repeat(cost, np.diff(graph.indptr))
    reach = np.array([dijkstra(graph, indices=tree, min_only=True, limit=radius) for tree in trees])
    while (spider := _best_spider(reach, cost, radius)) is not None:
        centre, legs = spider
        distance, before = dijkstra(graph, indices=centre, return_predecessors=True, limit=cost[centre] + 1.01 * radius)
        for leg in legs:
            node = trees[leg][distance[trees[leg]].argmin()]
            while node >= 0:
                cost[node] = graph.data[graph.indptr[node] : graph.indptr[node + 1]] = 0
                node = before[node]
        onward = dijkstra(graph, indices=centre, limit=radius)
        merged = np.flatnonzero((onward == 0) & (cost == 0))
        apart = [index for index, tree in enumerate(trees) if onward[tree[0]] > 0]
        # The only paths that got cheaper pass through the new tree.
        reach = reach[[*apart, 0]]
        reach[-1] = onward
        np.minimum(reach, reach[:, merged].min(axis=1, keepdims=True) + onward, out=reach)
        trees = [*(trees[index] for index in apart), merged]


def _trees(graph: sparse.csr_array, cost: np.ndarray) -> list[np.ndarray]:
    nodes = np.flatnonzero(cost == 0)
    count, labels = connected_components(graph[nodes][:, nodes], directed=False)
    return [nodes[labels == label] for label in range(count)]


def _best_spider(reach: np.ndarray, cost: np.ndarray, radius: float) -> tuple[int, np.ndarray] | None:
    """The centre and the trees of the cheapest spider per tree. Ties go to more trees, then to the first centre."""
    in_reach = (reach < radius).sum(axis=0)
    centres = np.flatnonzero(in_reach >= 2)
    if len(centres) == 0:
        return None
    legs = np.sort(reach[:, centres], axis=0)[: in_reach.max()]
    quotients = ((cost[centres] + legs.cumsum(axis=0)) / np.arange(1, len(legs) + 1)[:, None])[:0:-1]
    row, column = divmod(int(quotients.argmin()), len(centres))
    if quotients[row, column] >= radius:
        return None
    return centres[column], np.argsort(reach[:, centres[column]], kind="stable")[: len(legs) - row]


def markov_clusters(adjacency: Matrix, *, inflation: float = 2.0) -> Labels:
    """Van Dongen's MCL on a symmetric graph, with a loop of weight 1 at each node. Labels count from 0.

    Raising `inflation` gives smaller modules.
    """
    inflation = number_between("inflation", inflation, 1)
    graph = sparse_matrix("adjacency", adjacency, np.float64)
    check_square("adjacency", graph.shape)
    flow = _rows_to_one(graph + sparse.diags_array(1 - graph.diagonal()))
    for _ in range(_MCL_STEPS):
        before, flow = flow, flow @ flow
        flow = _rows_to_one(flow.power(inflation))
        if abs(flow - before).max() < _MCL_TOLERANCE:
            return connected_components(flow > _MCL_ZERO, directed=False)[1].astype(np.intp)
    raise ConvergenceError(f"MCL did not settle in {_MCL_STEPS} steps at inflation={inflation:g}; raise it.")


def _rows_to_one(flow: sparse.csr_array) -> sparse.csr_array:
    flow.data /= np.repeat(flow.sum(axis=1), np.diff(flow.indptr))
    return flow
