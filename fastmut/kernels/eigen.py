"""The linear algebra of the eigensolver. BLAS is avoided because its sums depend on its number of threads."""

import numpy as np
from numba import prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import load, madd, splat, store, total

WIDTH = 16
_ROWS = 8
_RUN = 256  # terms summed apart before they join the total, which keeps float32's rounding small


@serial()
def _multiply_rows(
    flat: np.ndarray, row_step: int, column_step: int, block: np.ndarray, top: int, lane: int, out: np.ndarray
) -> None:
    depth, width = block.shape
    last = (len(out) - 1) * row_step  # rows past the end repeat the last one, and are not stored
    a0, a1 = flat[top * row_step :], flat[min((top + 1) * row_step, last) :]
    a2, a3 = flat[min((top + 2) * row_step, last) :], flat[min((top + 3) * row_step, last) :]
    a4, a5 = flat[min((top + 4) * row_step, last) :], flat[min((top + 5) * row_step, last) :]
    a6, a7 = flat[min((top + 6) * row_step, last) :], flat[min((top + 7) * row_step, last) :]
    for start in range(0, depth, _RUN):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(np.float32(0), WIDTH)
        for step in range(start, min(start + _RUN, depth)):
            x, at = load(block, step * width + lane, WIDTH), np.uint64(step * column_step)
            s0, s1, s2, s3 = madd(a0[at], x, s0), madd(a1[at], x, s1), madd(a2[at], x, s2), madd(a3[at], x, s3)
            s4, s5, s6, s7 = madd(a4[at], x, s4), madd(a5[at], x, s5), madd(a6[at], x, s6), madd(a7[at], x, s7)
        to = top * width + lane
        for found in (s0, s1, s2, s3, s4, s5, s6, s7):
            if to < out.size:
                store(out, to, load(out, to, WIDTH) + found)
            to += width


@parallel()
def add_product(flat: np.ndarray, row_step: int, column_step: int, block: np.ndarray, out: np.ndarray) -> None:
    """out += A block, where A[i, j] = flat[i * row_step + j * column_step]. The width is a multiple of WIDTH."""
    for group in prange((len(out) + _ROWS - 1) // _ROWS):
        for lane in range(0, block.shape[1], WIDTH):
            _multiply_rows(flat, row_step, column_step, block, np.int64(group) * _ROWS, lane, out)


@serial(reorder=True)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    found = 0.0
    for place in range(len(a)):
        found += a[place] * b[place]
    return found


@serial()
def _subtract(target: np.ndarray, factor: float, vector: np.ndarray) -> None:
    for place in range(len(target)):
        target[place] -= factor * vector[place]


@serial()
def orthonormalise(vectors: np.ndarray, least: float, triangle: np.ndarray) -> None:
    """Gram-Schmidt on rows, so that old = triangle' new. A row left shorter than `least` becomes zeros."""
    for row in range(len(vectors)):
        vector = vectors[row]
        for earlier in range(row):
            triangle[earlier, row] = _dot(vectors[earlier], vector)
            _subtract(vector, triangle[earlier, row], vectors[earlier])
        length = np.sqrt(_dot(vector, vector))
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
        length, head = np.sqrt(_dot(u[step + 1 :], u[step + 1 :])), u[step + 1]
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
            _subtract(tail, _dot(tail, u), u)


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
            _subtract(scores, -axes[axis, dimension], points[dimension])
        for point in range(len(scores)):
            better = (axis == 0) | (scores[point] > fit[point])
            fit[point], labels[point] = (scores[point], axis) if better else (fit[point], labels[point])
    for point in range(len(labels)):
        for dimension in range(len(points)):
            sums[np.uint64(labels[point]), dimension] += points[dimension, point]
