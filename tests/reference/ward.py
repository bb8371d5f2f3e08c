"""Ward's method by searching the whole matrix for each merge."""

import numpy as np


def _update(squares, sizes, i, j):
    merged = (sizes[i] + sizes) * squares[i] + (sizes[j] + sizes) * squares[j] - sizes * squares[i, j]
    squares[i, :] = squares[:, i] = merged / (sizes[i] + sizes[j] + sizes)
    sizes[i] += sizes[j]


def _open_pairs(alive):
    return np.triu(np.outer(alive, alive), 1)


def ward(distances):
    """R's formula and order: the nearest pair, then the lowest i, then the lowest j. Fractions make it exact."""
    squares, n = distances * distances, len(distances)
    sizes, alive = np.ones(n, distances.dtype), np.ones(n, bool)
    merges, heights = [], []
    for _ in range(n - 1):
        i, j = np.unravel_index(np.where(_open_pairs(alive), squares, np.inf).argmin(), squares.shape)
        merges.append([i, j])
        heights.append(float(squares[i, j]) ** 0.5)
        _update(squares, sizes, i, j)
        alive[j] = False
    return merges, heights


def replay(distances, merges):
    """Follow `merges` in float64. Returns each one's height, and the least height that was on offer then."""
    squares, n = np.asarray(distances, float) ** 2, len(distances)
    sizes, alive = np.ones(n), np.ones(n, bool)
    taken, least = [], []
    for i, j in merges:
        assert i < j and alive[i] and alive[j]
        taken.append(squares[i, j])
        least.append(squares[_open_pairs(alive)].min())
        _update(squares, sizes, i, j)
        alive[j] = False
    return np.sqrt(taken), np.sqrt(least)
