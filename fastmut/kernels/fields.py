"""Cut a few columns out of wide delimited text, 64 bytes at a step, so that a parser sees only those."""

import numpy as np
from numpy.typing import NDArray

from fastmut.kernels.jit import serial
from fastmut.kernels.lanes import bits, count_bits, load, store

STEP = 64
_NEWLINE = 10


@serial(inline=True)
def _advance(text: NDArray[np.uint8], position: int, separator: int, count: int) -> tuple[int, int]:
    """Move past `count` separators, or past the line's end if that comes first. Also says how many were not found."""
    one = np.uint64(1)
    while count > 0:
        letters = load(text, position, STEP)
        ends = bits(letters == _NEWLINE)
        in_line = (ends - one) & ~ends
        separators = bits(letters == separator) & in_line
        if count_bits(separators) >= count:
            for _ in range(count - 1):
                separators &= separators - one
            return position + count_bits((separators - one) & ~separators) + 1, 0
        count -= count_bits(separators)
        if ends:
            return position + count_bits(in_line) + 1, count
        position += STEP
    return position, 0


@serial()
def cut_fields(
    text: NDArray[np.uint8], separator: int, wanted: NDArray[np.int64], width: int, out: NDArray[np.uint8]
) -> int:
    """Copy the `wanted` fields (ascending) of each line to `out`, and return their size in bytes.

    Returns -1 if a line does not have `width` fields.
    `text` has no quotes, and is whole lines followed by STEP spare bytes. `out` is as long as `text`.
    """
    position = size = 0
    while position < len(text) - STEP:
        field = ended = 0
        for index in range(len(wanted)):
            start, absent = _advance(text, position, separator, wanted[index] - field)
            if absent:
                return -1
            position, ended = _advance(text, start, separator, 1)
            field = wanted[index] + 1
            if (ended != 0) != (field == width):
                return -1
            for done in range(0, position - start, STEP):
                store(out, size + done, load(text, start + done, STEP))
            size += position - start
        out[size - 1] = _NEWLINE
        if not ended:
            position, absent = _advance(text, position, separator, width - field)
            if absent != 1:
                return -1
    return size
