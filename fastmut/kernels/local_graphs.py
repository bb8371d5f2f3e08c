"""Prepare the sparse local networks for the rounds of fusion."""

import numpy as np
from numba import int64

from fastmut.kernels.jit import serial


@serial()
def order_by_adjacency(
    starts: np.ndarray, columns: np.ndarray, counts: np.ndarray, links: np.ndarray, order: np.ndarray
) -> None:
    """Order a graph's nodes so that each has the most edges to those before it. `links` starts as 0, 1, 2..."""
    for place in range(len(order)):
        best = int64(-1)
        for node in range(len(links)):
            best = max(best, links[node])
        node = order[place] = best & 0xFFFFFFFF
        links[node] = -(1 << 62)
        for edge in range(starts[node], starts[node + 1]):
            links[columns[edge]] += int64(counts[edge]) << 32


@serial()
def arrange(
    old_starts: np.ndarray,
    columns: np.ndarray,
    old_weights: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    tile: int,
    starts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    reach: np.ndarray,
) -> None:
    """Take a CSR matrix's rows in `order`, renumber its columns by `ranks`, and interleave each pair of rows.

    Pair p has the steps starts[p]:starts[p + 1], of two entries each; the shorter row is filled up with zero weights.
    `offsets` are columns times `tile`. reach[b] counts the tiles of rows down to the last that uses column tile b.
    """
    for pair in range(len(starts) - 1):
        rows, start, longest = range(2 * pair, min(2 * pair + 2, len(order))), int64(starts[pair]), 0
        for row in rows:
            longest = max(longest, old_starts[order[row] + 1] - old_starts[order[row]])
        for row in rows:
            first, last = old_starts[order[row]], old_starts[order[row] + 1]
            for step in range(longest):
                edge, to = min(first + step, last - 1), 2 * (start + step) + row % 2
                column = ranks[columns[edge]]
                offsets[to], weights[to] = column * tile, old_weights[edge] if first + step < last else 0
                if row % 2 == 0:  # the last pair may have no second row
                    offsets[to + 1], weights[to + 1] = column * tile, 0
                reach[column // tile] = row // tile + 1
        starts[pair + 1] = start + longest
