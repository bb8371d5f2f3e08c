"""Ranking around NumPy's vectorised sort: a value and its column travel together in one integer."""

import numpy as np

from fastmut.kernels.jit import serial


@serial()
def pack(patterns: np.ndarray, keys: np.ndarray) -> None:
    """Turn float32 bit patterns into int64 keys that sort as the values do, with the column in the low half."""
    for row in range(len(patterns)):
        for column in range(patterns.shape[1]):
            pattern = np.int64(patterns[row, column])
            ordered = -(pattern & 0x7FFFFFFF) if pattern < 0 else pattern  # -0.0 ties with 0.0
            keys[row, column] = (ordered << 32) | column


@serial()
def assign(keys: np.ndarray, reference: np.ndarray, ranks: np.ndarray, out: np.ndarray) -> None:
    """Give each column of sorted keys the reference value at its rank; ties take their mean rank, rounded down.

    Ties come at random, so two passes without branches find where each begins and ends. `ranks` is scratch.
    """
    columns = keys.shape[1]
    for row in range(len(keys)):
        line, target = keys[row], out[row]
        first, value = 0, line[0] >> 32
        for rank in range(columns):
            first = max(first, rank * ((line[rank] >> 32) != value))
            value = line[rank] >> 32
            ranks[rank] = first
        last, after = 0, -1
        for back in range(columns):
            place = np.uint64(columns - 1 - back)
            first = ranks[place]
            last = max(last, back * (first != after))
            after = first
            target[np.uint32(line[place])] = reference[np.uint64(first + columns - 1 - last) >> np.uint64(1)]


@serial()
def add_rows(rows: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(rows)):
        for column in range(len(sums)):
            sums[column] += rows[row, column]
