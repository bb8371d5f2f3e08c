"""Spectral clustering as SNFtool does it: the normalised Laplacian, then Yu and Shi's (2003) discretisation."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fastmut import memory
from fastmut.core import checks
from fastmut.core.checks import Labels, Matrix
from fastmut.core.eigen import Operator, leading
from fastmut.core.squares import claimed, is_symmetric, reciprocal, row_sums, square_matrix, symmetrise, threads_for
from fastmut.errors import InputError
from fastmut.kernels.eigen import nearest_axes

_ROUNDS = 20
_FOR_VALUES = 3e-5  # an eigenvalue's error is about the square of its vector's
_FAINT = 1e-6


def spectral(similarity: Matrix, n_clusters: int) -> Labels:
    """Labels from 0 for a non-negative patients x patients similarity, whose halves are averaged.

    No seed is needed, and no cluster is empty. Parts of the graph that no edge joins are not split unless there are
    fewer of them than clusters.
    """
    return spectral_cuts(similarity, [n_clusters])[n_clusters]


def spectral_cuts(similarity: Matrix, counts: Iterable[int]) -> dict[int, Labels]:
    """`spectral` for each number of clusters in `counts`, from one decomposition."""
    matrix = square_matrix("similarity", similarity)
    wanted = [checks.cluster_count(count, len(matrix)) for count in counts]
    operator = _normalised(matrix, with_diagonal=True)
    values, vectors = leading(operator, max(wanted, default=1))
    _mend_faint_patients(operator, values, vectors)
    return {count: _discretise(vectors[:count]) for count in wanted}


def laplacian_eigenvalues(similarity: Matrix, count: int) -> NDArray[np.float64]:
    """The `count` smallest eigenvalues of I - D^-1/2 W D^-1/2, ascending, where W is `similarity` with a zero diagonal.

    A wide gap after the k-th suggests k clusters.
    """
    matrix = square_matrix("similarity", similarity)
    if checks.whole_number("count", count, 1) > len(matrix):
        raise InputError(f"count={count} eigenvalues need at least {count} patients, got {len(matrix)}; ask for fewer.")
    values, _ = leading(_normalised(matrix, with_diagonal=False), count, _FOR_VALUES)
    return np.maximum(1 - values, 0)


def _normalised(matrix: np.ndarray, *, with_diagonal: bool) -> Operator:
    """D^-1/2 W D^-1/2. A patient without any edge gets a loop, which makes it a component like any other."""
    n = len(matrix)
    with threads_for(n * n):
        weights, degrees = matrix, row_sums("similarity", matrix, with_diagonal=with_diagonal)
        if not (with_diagonal and _usable_as_it_is(matrix, degrees)):
            memory.require(4 * n * n, f"Spectral clustering of {n:,} patients")
            factor = 2.0 ** (40 - np.frexp(max(degrees.max(), 1e-290))[1])
            weights = symmetrise(matrix, np.full(n, factor), claimed(np.empty((n, n), np.float32)))
            if not with_diagonal:
                np.fill_diagonal(weights, 0)
            degrees = row_sums("similarity", weights)
    loops = degrees == 0
    top = np.sqrt(np.where(loops, degrees.mean() or 1, degrees))
    return Operator(weights, np.sqrt(reciprocal(degrees)), loops, top / np.sqrt((top**2).sum()))


def _usable_as_it_is(matrix: np.ndarray, degrees: np.ndarray) -> bool:
    """Whether the matrix is symmetric float32 of a harmless size, as `fuse` returns it, and large enough to ask."""
    if matrix.dtype != np.float32 or len(matrix) < 1024 or not 1e-20 < degrees.min() <= degrees.max() < 1e20:
        return False
    return is_symmetric(matrix)


def _mend_faint_patients(operator: Operator, values: np.ndarray, vectors: np.ndarray) -> None:
    """A far outlier's entries are smaller than the solver's error: solve its own row of A x = value x for them."""
    faint = np.flatnonzero(operator.top < _FAINT)
    if not len(faint):
        return
    lost = np.abs(vectors) < _FAINT
    lost[0] = False  # `top` is exact
    lost[:, operator.top >= _FAINT] = False
    vectors[lost] = 0
    for patient in faint[np.argsort(-operator.top[faint], kind="stable")]:
        row = operator.weights[patient] * operator.scale * operator.scale[patient]
        room = values - row[patient]
        row[patient] = 0
        np.divide(
            np.einsum("kj,j->k", vectors, row), room, out=vectors[:, patient], where=lost[:, patient] & (room > 0.01)
        )


def _discretise(vectors: np.ndarray) -> Labels:
    """The partition nearest to some rotation of the eigenvectors (clusters x patients)."""
    points = np.ascontiguousarray(vectors / np.sqrt((vectors**2).sum(axis=0)))
    count, n = points.shape
    axes, closeness = [points[:, round(n / 2) - 1]], np.zeros(n)
    for _ in range(count - 1):
        closeness += np.abs(np.einsum("ji,j->i", points, axes[-1]))
        axes.append(points[:, closeness.argmin()])
    labels, rotation = _rotate(points, np.array(axes), refill=False)
    if not np.bincount(labels, minlength=count).all():
        labels, _ = _rotate(points, rotation, refill=True)
    return labels


def _rotate(points: np.ndarray, axes: np.ndarray, *, refill: bool) -> tuple[Labels, np.ndarray]:
    """Give each point (a column) its nearest axis, and turn the axes towards their points, until nothing moves."""
    count, n = points.shape
    labels, fit, scores = np.empty(n, np.intp), np.empty(n), np.empty(n)
    before = np.empty((0, 0))
    for _ in range(_ROUNDS):
        sums = np.zeros((count, count))
        nearest_axes(points, axes, scores, fit, labels, sums)
        if refill:
            _fill_empty_clusters(points, fit, labels, sums)
        if np.array_equal(before, sums):
            break
        left, _, right = np.linalg.svd(sums)
        axes, before = np.einsum("ij,jk->ik", left, right), sums
    return labels, axes


def _fill_empty_clusters(points: np.ndarray, fit: np.ndarray, labels: Labels, sums: np.ndarray) -> None:
    """Start each empty cluster with the patient who fits worst elsewhere."""
    for empty in np.flatnonzero(np.bincount(labels, minlength=len(sums)) == 0):
        worst = np.where(np.bincount(labels)[labels] > 1, fit, np.inf).argmin()
        sums[labels[worst]] -= points[:, worst]
        labels[worst], sums[empty] = empty, points[:, worst]
