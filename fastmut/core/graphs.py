"""GenRev's two steps (Zheng and Zhao 2012): join seed genes through linkers, and split the result into modules."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from fastmut.core.checks import Labels, Matrix, check_square, number_between, sparse_matrix
from fastmut.errors import ConvergenceError, InputError
from fastmut.progress import track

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
    trees = _trees(graph, cost)
    _charge(graph, cost)
    reach = np.array([dijkstra(graph, indices=tree, min_only=True) for tree in track(trees, "Finding linkers")])
    while len(trees) > 1 and (spider := _best_spider(reach, cost)) is not None:
        centre, legs = spider
        distance, before = dijkstra(graph, indices=centre, return_predecessors=True)
        for leg in legs:
            node = trees[leg][distance[trees[leg]].argmin()]
            while node >= 0:
                cost[node], node = 0, before[node]
        merged = next(tree for tree in _trees(graph, cost) if centre in tree)
        apart = [index for index, tree in enumerate(trees) if tree[0] not in merged]
        _charge(graph, cost)
        onward = dijkstra(graph, indices=merged, min_only=True)
        # The only paths that got cheaper pass through the new tree.
        reach = reach[apart]
        reach = np.vstack([np.minimum(reach, reach[:, merged].min(axis=1, keepdims=True) + onward), onward])
        trees = [*(trees[index] for index in apart), merged]
    return np.flatnonzero(cost == 0)


def _charge(graph: sparse.csr_array, cost: np.ndarray) -> None:
    """Let an edge cost what the node that it leaves does. Stored zeros stay edges for csgraph."""
    graph.data = np.repeat(cost, np.diff(graph.indptr))


def _trees(graph: sparse.csr_array, cost: np.ndarray) -> list[np.ndarray]:
    nodes = np.flatnonzero(cost == 0)
    count, labels = connected_components(graph[nodes][:, nodes], directed=False)
    return [nodes[labels == label] for label in range(count)]


def _best_spider(reach: np.ndarray, cost: np.ndarray) -> tuple[int, np.ndarray] | None:
    """The centre and the trees of the cheapest spider per tree. Ties go to more trees, then to the first centre."""
    legs = np.arange(1, len(reach) + 1)[:, None]
    quotients = ((cost + np.cumsum(np.sort(reach, axis=0), axis=0)) / legs)[:0:-1]
    row, centre = divmod(int(quotients.argmin()), len(cost))
    if np.isinf(quotients[row, centre]):
        return None
    return centre, np.argsort(reach[:, centre], kind="stable")[: len(reach) - row]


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
