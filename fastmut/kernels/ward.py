"""Ward's method by nearest-neighbour chain, on a square float32 matrix that it overwrites.

A cluster lives in the row of its lowest member. A merge rewrites that row and no column. Another row catches up when
it is next read, by fetching its entry from the rows of the clusters that were born since and are still alive.
"""

import numpy as np
from numba import prange
from numpy.typing import NDArray

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.lanes import load, minimum, smallest, splat, where

WIDTH = 64
FAR = np.float32(np.inf)
_ONE_STEP_UP = np.float32(1 + 2**-23)
_TINY = np.float32(2**-100)
Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


@serial()
def _nearest(row: Floats, alive: NDArray[np.uint8]) -> int:
    """The lowest live column among those with the least value."""
    whole = len(row) - len(row) % WIDTH
    least, found = splat(FAR, WIDTH), splat(np.int32(0), WIDTH)
    for first in range(0, whole, WIDTH):
        value = where(load(alive, first, WIDTH) != 0, load(row, first, WIDTH), FAR)
        found = where(value < least, np.int32(first), found)
        least = minimum(value, least)
    best = smallest(least)
    column = np.int64(smallest(where(least == best, found, np.int32(len(row)))))
    while not (alive[column] and row[column] == best) and best < FAR:
        column += 1
    for tail in range(whole, len(row)):
        if alive[tail] and row[tail] < best:
            best, column = row[tail], tail
    return column


@serial()
def _catch_up(
    work: Floats, cluster: int, scale: float, seen: Indices, young: Indices, born: Indices, n_young: int
) -> None:
    row = work[cluster]
    if seen[cluster] < 0:  # squared on the first visit, when the row has to be read anyway
        for column in range(len(row)):
            square = (row[column] * scale) * (row[column] * scale)
            row[column] = square if square > _TINY else np.float32(0)
        row[cluster] = FAR
    since = seen[cluster]
    for place in range(n_young - 1, -1, -1):
        if born[place] < since:
            break
        other = np.uint64(young[place])
        row[other] = work[other, np.uint64(cluster)]


@serial()
def _merge_rows(row: Floats, other: Floats, sizes: Floats, size: float, other_size: float, height: float) -> None:
    """Lance and Williams' update, written around `height` so that three equal distances stay exactly equal.

    The floor holds in exact arithmetic. Enforcing it keeps rounding from making the union anyone's nearer neighbour,
    or an equally near one of lower index, so the chain never meets itself.
    """
    for column in range(len(row)):
        near, far, third = row[column], other[column], sizes[column]
        rise = ((size + third) * (near - height) + (other_size + third) * (far - height)) / (size + other_size + third)
        row[column] = max(height + rise, min(near, far * _ONE_STEP_UP))


@serial()
def advance_chain(
    work: Floats,
    scale: float,
    sizes: Floats,
    alive: NDArray[np.uint8],
    lists: Indices,
    counts: Indices,
    merges: Indices,
    heights: Floats,
    steps: int,
) -> None:
    """Take up to `steps` steps, each a merge or a new link of the chain; 3 n steps finish the tree.

    `counts` holds the number of merges, links and young clusters between calls. `heights` are squared and scaled.
    """
    chain, seen, young, born = lists[0], lists[1], lists[2], lists[3]
    done, links, n_young = counts[0], counts[1], counts[2]
    for _ in range(steps):
        if done == len(heights):
            break
        if links == 0:
            chain[0], links = 0, 1
        top = chain[links - 1]
        _catch_up(work, top, scale, seen, young, born, n_young)
        seen[top] = done
        nearest = _nearest(work[top], alive)
        if links == 1 or nearest != chain[links - 2]:
            chain[links] = nearest
            links += 1
            continue
        links -= 2
        _catch_up(work, nearest, scale, seen, young, born, n_young)
        kept, gone, height = min(top, nearest), max(top, nearest), work[top, nearest]
        _merge_rows(work[kept], work[gone], sizes, sizes[kept], sizes[gone], height)
        if sizes[kept] + sizes[gone] > 2:
            staying = 0
            for place in range(n_young):
                young[staying], born[staying] = young[place], born[place]
                staying += (young[place] != kept) & (young[place] != gone)
            n_young = staying
        young[n_young], born[n_young] = kept, done
        merges[done, 0], merges[done, 1], heights[done] = kept, gone, height
        n_young, done = n_young + 1, done + 1
        sizes[kept] += sizes[gone]
        alive[gone], seen[kept] = 0, done
    counts[0], counts[1], counts[2] = done, links, n_young


@parallel()
def copy_rows(source: np.ndarray, condensed: bool, work: Floats, first: int, last: int, workers: int) -> None:
    """Fill work[first:last] from a flat square matrix, or their part above the diagonal from a condensed one."""
    n = len(work)
    for worker in prange(workers):
        for band in range(first + worker * WIDTH, last, workers * WIDTH):
            for row in range(band, min(band + WIDTH, last)):
                start = row * (2 * n - row - 1) // 2 if condensed else row * n
                target = work[row, row + 1 if condensed else 0 :]
                part = source[start : start + len(target)]
                for column in range(len(target)):
                    target[column] = part[column]
