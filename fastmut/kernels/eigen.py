"""The linear algebra of the eigensolver. BLAS is avoided because its sums depend on its number of threads."""

from typing import Any

import numpy as np
from numba import int64, prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import load, madd, splat, store, total, where
from fastmut.kernels.prefetch import prefetch

WIDTH = 16
GROUP = 4
_STRIP = 64
_LANES = np.arange(_STRIP, dtype=np.int32)


@serial(inline=True)
def _accumulate(rows: Any, vector: Any, sums: Any) -> Any:
    return (
        madd(rows[0], vector, sums[0]),
        madd(rows[1], vector, sums[1]),
        madd(rows[2], vector, sums[2]),
        madd(rows[3], vector, sums[3]),
    )


@serial()
def _dot_group(matrix: np.ndarray, top: int, block: np.ndarray, first: int, out: np.ndarray) -> None:
    """GROUP x GROUP products at once, so that each load serves four of them."""
    n, stride, last, zero = matrix.shape[1], block.shape[1], len(matrix) - 1, splat(np.float32(0), WIDTH)
    r0, r1, r2, r3 = top * n, min(top + 1, last) * n, min(top + 2, last) * n, min(top + 3, last) * n
    ahead = (top + GROUP + first // GROUP % 2 * 2) * n  # two passes fetch the next four rows between them
    s0 = s1 = s2 = s3 = zero, zero, zero, zero
    for start in range(0, n, WIDTH):
        at = min(start, n - WIDTH)  # the last vector overlaps the one before, and counts only what is new
        new = load(_LANES, 0, WIDTH) >= start - at
        rows = (
            where(new, load(matrix, r0 + at, WIDTH), 0),
            where(new, load(matrix, r1 + at, WIDTH), 0),
            where(new, load(matrix, r2 + at, WIDTH), 0),
            where(new, load(matrix, r3 + at, WIDTH), 0),
        )
        prefetch(matrix, ahead + 2 * start)
        prefetch(matrix, ahead + 2 * start + WIDTH)
        s0 = _accumulate(rows, load(block, first * stride + at, WIDTH), s0)
        s1 = _accumulate(rows, load(block, (first + 1) * stride + at, WIDTH), s1)
        s2 = _accumulate(rows, load(block, (first + 2) * stride + at, WIDTH), s2)
        s3 = _accumulate(rows, load(block, (first + 3) * stride + at, WIDTH), s3)
    for sums in (s0, s1, s2, s3):
        row = top
        for found in sums:
            if row <= last:
                out[first, row] = total(found)
            row += 1
        first += 1


@parallel()
def products(matrix: np.ndarray, top: int, bottom: int, block: np.ndarray, out: np.ndarray) -> None:
    """out[:, top:bottom] = block matrix[top:bottom]'.

    `matrix` has at least WIDTH columns. `block` has a multiple of GROUP rows, which may be padded.
    """
    for group in prange((bottom - top + GROUP - 1) // GROUP):
        for first in range(0, len(block), GROUP):
            _dot_group(matrix, top + int64(group) * GROUP, block, first, out)


@serial()
def add_combinations(coefficients: np.ndarray, basis: np.ndarray, block: np.ndarray) -> None:
    """block += coefficients basis. `block` has a multiple of GROUP rows, of at least _STRIP."""
    n = block.shape[1]
    for start in range(0, n, _STRIP):
        at = min(start, n - _STRIP)
        new = load(_LANES, 0, _STRIP) >= start - at
        for row in range(0, len(block), GROUP):
            zero = splat(np.float32(0), _STRIP)
            sums = zero, zero, zero, zero
            c0, c1, c2, c3 = coefficients[row], coefficients[row + 1], coefficients[row + 2], coefficients[row + 3]
            for j in range(len(basis)):
                sums = _accumulate((c0[j], c1[j], c2[j], c3[j]), load(basis, j * n + at, _STRIP), sums)
            to = row * n + at
            for found in sums:
                store(block, to, load(block, to, _STRIP) + where(new, found, 0))
                to += n


@serial(reorder=True)
def dot(a: np.ndarray, b: np.ndarray) -> float:
    found = 0.0
    for place in range(len(a)):
        found += a[place] * b[place]
    return found


@serial()
def subtract(target: np.ndarray, factor: float, vector: np.ndarray) -> None:
    """target -= factor * vector"""
    for place in range(len(target)):
        target[place] -= factor * vector[place]


@serial()
def orthonormalise(vectors: np.ndarray, least: float, triangle: np.ndarray) -> None:
    """Gram-Schmidt on rows, so that old = triangle' new. A row left shorter than `least` becomes zeros."""
    for row in range(len(vectors)):
        vector = vectors[row]
        for earlier in range(row):
            triangle[earlier, row] = dot(vectors[earlier], vector)
            subtract(vector, triangle[earlier, row], vectors[earlier])
        length = np.sqrt(dot(vector, vector))
        triangle[row, row], scale = (length, 1 / length) if length > least else (0.0, 0.0)
        for place in range(len(vector)):
            vector[place] *= scale


@serial()
def tridiagonalise(matrix: np.ndarray, first: int, last: int, beside: np.ndarray, image: np.ndarray) -> None:
    """Steps first:last of Householder's reduction of a symmetric matrix, whose rows are padded to whole vectors.

    The diagonal stays in place and its neighbours go to `beside`. The rest of row i becomes u, of reflection I - u u'.
    """
    n, stride = matrix.shape
    for step in range(first, last):
        u, diagonal, left = matrix[step], matrix[step, step], (step + 1) // WIDTH * WIDTH
        for place in range(left, step + 1):  # so that whole vectors can be read
            u[place] = image[place] = 0
        length, head = np.sqrt(dot(u[step + 1 :], u[step + 1 :])), u[step + 1]
        beside[step] = -length if head > 0 else length
        scale = 1 / np.sqrt(length * (length + abs(head))) if length > 1e-100 else 0.0
        u[step + 1] -= beside[step]
        for place in range(left, stride, WIDTH):
            store(u, place, load(u, place, WIDTH) * scale)
        along = 0.0
        for row in range(step + 1, n):
            found = splat(0.0, WIDTH)
            for place in range(left, stride, WIDTH):
                found = madd(load(matrix, row * stride + place, WIDTH), load(u, place, WIDTH), found)
            image[row] = total(found)
            along += image[row] * u[row]
        for place in range(left, stride, WIDTH):
            store(image, place, madd(-along / 2, load(u, place, WIDTH), load(image, place, WIDTH)))
        for row in range(step + 1, n):
            own, own_image = -u[row], -image[row]
            for place in range(left, stride, WIDTH):
                values = madd(own, load(image, place, WIDTH), load(matrix, row * stride + place, WIDTH))
                store(matrix, row * stride + place, madd(own_image, load(u, place, WIDTH), values))
        u[step] = diagonal


@serial()
def reflect_back(reflections: np.ndarray, vectors: np.ndarray) -> None:
    """Turn rows that are eigenvectors of the tridiagonal matrix into those of the original."""
    for step in range(len(reflections) - 2, -1, -1):
        u = reflections[step, step + 1 : len(reflections)]
        for row in range(len(vectors)):
            tail = vectors[row, step + 1 :]
            subtract(tail, dot(tail, u), u)


@serial()
def nearest_axes(
    points: np.ndarray, axes: np.ndarray, scores: np.ndarray, fit: np.ndarray, labels: np.ndarray, sums: np.ndarray
) -> None:
    """Label each column of `points` with the first row of `axes` that has the largest product, `fit`, with it.

    The points of each label are added to its row of `sums`.
    """
    for axis in range(len(axes)):
        for point in range(len(scores)):
            scores[point] = 0
        for dimension in range(len(points)):
            subtract(scores, -axes[axis, dimension], points[dimension])
        for point in range(len(scores)):
            better = (axis == 0) | (scores[point] > fit[point])
            fit[point], labels[point] = (scores[point], axis) if better else (fit[point], labels[point])
    for point in range(len(labels)):
        for dimension in range(len(points)):
            sums[np.uint64(labels[point]), dimension] += points[dimension, point]
