"""The leading singular triplets of a matrix that changes a little at a time."""

import numpy as np

from fastmut.core.eigen import dense_leading
from fastmut.errors import ConvergenceError
from fastmut.kernels import lowrank as kernels
from fastmut.kernels.lanes import aligned
from fastmut.kernels.tiles import LANES, STEP, inner_products, padded

_SLABS = 16  # fixed, so that sums do not depend on the number of threads
_SPARE = 2  # triplets followed loosely, in case one overtakes those wanted
_VECTOR_TOLERANCE, _VALUE_TOLERANCE, _SPARE_TOLERANCE = 1e-5, 1e-4, 3e-2
_ROUNDING = 1e-6
_MOST_PASSES = 1000
_MOST_FOR_LAPACK = 32  # beyond this it works in blocks, whose rounding depends on the number of BLAS threads


class LeadingTriplets:
    """Block Davidson on Y'Y, for Y in `tiles`. Each solve starts from the last two, whose span extrapolates them.

    Products use einsum because, unlike BLAS, it adds in the same order on any number of threads.
    """

    def __init__(self, tiles: np.ndarray, columns: int, rank: int) -> None:
        self._tiles, self._rank = tiles, rank
        self._followed = min(rank + 1 + _SPARE, columns)
        tolerances = [_VECTOR_TOLERANCE] * rank + [_VALUE_TOLERANCE] + [_SPARE_TOLERANCE] * _SPARE
        self._tolerances = np.array(tolerances[: self._followed])
        room, width = min(max(32, 6 * self._followed), columns), tiles.shape[1] * LANES
        self._basis, self._products = np.zeros((2, room, width))
        self._images = np.empty((room, tiles.size // width), np.float32)
        self._latest, self._earlier = np.zeros((self._followed, width)), np.zeros((0, width))
        self._latest[:, :columns] = np.random.default_rng(0).standard_normal((self._followed, columns))
        self._columns = columns

    def solve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first rank + 1 singular values s, and the first `rank` of s u (by rows) and of v (by columns)."""
        size, candidates = 0, np.vstack([self._latest, self._earlier])
        for _ in range(_MOST_PASSES):
            before, size = size, self._grow(size, candidates)
            projected = np.empty((size, size))
            inner_products(
                self._images, projected
            )  # Y v carries the rounding of s_1, where Y'Y v has that of its square
            values, mixes = _leading(projected, min(2 * self._followed, size))
            squares, leading = np.maximum(values[: self._followed], 0), mixes[: self._followed]
            vectors, products = _mix(leading, self._basis), _mix(leading, self._products)
            residuals = products - _mix(_overlaps(products, self._basis[:size]), self._basis)
            allowed = self._tolerances * squares + _ROUNDING * np.sqrt(squares[0] * squares) + _ROUNDING**2 * squares[0]
            candidates = residuals[np.linalg.norm(residuals, axis=1) > allowed]
            if len(candidates) == 0 or size in (before, self._columns):
                break
            if size + len(candidates) > len(self._basis) < self._columns:
                size = 2 * self._followed
                for array in (self._basis, self._products, self._images):
                    array[:size] = _mix(mixes[:size], array)
        else:
            raise ConvergenceError(
                f"the leading singular values did not settle in {_MOST_PASSES} passes; change the rank."
            )
        rank = self._rank
        self._latest, self._earlier = vectors, self._latest[: rank + 1]
        singular = np.sqrt(np.append(squares, 0)[: rank + 1])
        # Rebuilding v from Y'Y v gives equal columns of Y exactly equal entries.
        real, right = int((singular[:rank] > _ROUNDING * singular[0]).sum()), np.zeros_like(vectors[:rank])
        scaled = products[:real] / squares[:real, None]
        right[:real] = _mix(np.linalg.inv(_overlaps(scaled, vectors[:real])), scaled)
        return singular, _mix(mixes[:rank], self._images), right

    def _grow(self, size: int, candidates: np.ndarray) -> int:
        grown = kernels.extend(self._basis, size, candidates)
        if count := grown - size:
            even, slabs = padded(count, 2), min(_SLABS, len(self._tiles))
            block = aligned((even, self._basis.shape[1]), zeroed=True)
            block[:count] = self._basis[size:grown]
            images, sums = np.empty((len(self._tiles), even, STEP // LANES), np.float32), aligned((slabs, *block.shape))
            kernels.multiply(self._tiles, block, aligned((slabs, even, STEP)), images, sums)
            self._products[size:grown] = sums[:, :count].sum(axis=0, dtype=np.float64)
            self._images[size:grown] = images[:, :count].swapaxes(0, 1).reshape(count, -1)
        return grown


def _leading(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """At least `count` of the largest eigenvalues, descending, and their vectors as rows."""
    if len(matrix) > _MOST_FOR_LAPACK:
        return dense_leading(matrix, count)
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors.T[::-1]


def _overlaps(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.einsum("ap,bp->ab", rows, others)


def _mix(mixes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.einsum("ab,bp->ap", mixes, rows[: mixes.shape[1]])
