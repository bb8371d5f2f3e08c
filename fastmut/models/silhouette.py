"""Silhouette widths, from blocks of a matrix that need never be held whole."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastmut.core.checks import Floats, Labels
from fastmut.progress import track

_BLOCK_CELLS = 2**25
_LEAST_ROWS = 256


def silhouette_of_distances(block: Callable[[Labels, Labels], Floats], labels: Labels) -> NDArray[np.float64]:
    """Rousseeuw's widths. `block(rows, columns)` gives distances; a patient's distance to itself is not counted."""
    order = np.argsort(labels, kind="stable")
    _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    ends = np.cumsum(sizes)
    sums = np.empty((len(labels), len(sizes)))
    step = max(_LEAST_ROWS, _BLOCK_CELLS // len(labels))
    for first in track(range(0, len(labels), step), "Silhouette"):
        rows = order[first : first + step]
        distances = block(rows, order)
        np.fill_diagonal(distances[:, first:], 0)
        for cluster, (size, end) in enumerate(zip(sizes, ends, strict=True)):
            sums[rows, cluster] = distances[:, end - size : end].sum(axis=1)
    return widths(-sums, clusters, sizes)


def silhouette_of_similarity(similarity: Floats, labels: Labels) -> NDArray[np.float64]:
    """The widths that CancerSubtypes gives a fused network: rows are scaled to sum 1, and scored down each column.

    The usual widths on 1 - similarity are all near 0, because fused similarities are of order 1/n.
    """
    _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), len(labels)))
    step = max(1, _BLOCK_CELLS // 8 // len(labels))
    for first in range(0, len(labels), step):
        shares = similarity[first : first + step].copy()
        np.fill_diagonal(shares[:, first:], 0)
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
        for cluster in range(len(sizes)):
            sums[cluster] += shares[clusters[first : first + step] == cluster].sum(axis=0)
    return widths(sums.T, clusters, sizes)


def widths(closeness: NDArray[np.float64], clusters: Labels, sizes: Labels) -> NDArray[np.float64]:
    """From each patient's summed closeness to the other members of each cluster."""
    if len(sizes) == 1:
        return np.full(len(clusters), np.nan)
    own = np.arange(len(clusters)), clusters
    within = closeness[own] / np.maximum(sizes[clusters] - 1, 1)
    means = closeness / sizes
    means[own] = -np.inf
    rival = means.max(axis=1)
    scale = np.maximum(abs(within), abs(rival))
    return np.divide(within - rival, scale, out=np.zeros(len(clusters)), where=(scale > 0) & (sizes[clusters] > 1))
