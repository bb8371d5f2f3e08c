"""Delimited text: cut a few columns out of wide lines, or parse lines of numbers."""

import numpy as np
from numpy.typing import NDArray

from fastmut.kernels.jit import serial
from fastmut.kernels.lanes import bits, count_bits, load, store

STEP = 64
_NEWLINE, _RETURN, _QUOTE, _PLUS, _MINUS = b'\n\r"+-'
_ONE = np.uint64(1)  # unsigned positions spare each load the test for a negative index
_TENS = np.array([float(10**power) for power in range(309)])


def padded(data: bytes) -> NDArray[np.uint8]:
    """Lines as the kernels take them: ended, and followed by STEP spare bytes. Call it from Python."""
    return np.frombuffer(data + b"\n" * (STEP + (not data.endswith(b"\n"))), np.uint8)


@serial(inline=True)
def _advance(text: NDArray[np.uint8], position: int, separator: int, count: int) -> tuple[int, int]:
    """Move past `count` separators, or past the line's end if that comes first. Also says how many were not found."""
    while count > 0:
        letters = load(text, position, STEP)
        ends = bits(letters == _NEWLINE)
        in_line = (ends - _ONE) & ~ends
        separators = bits(letters == separator) & in_line
        if count_bits(separators) >= count:
            for _ in range(count - 1):
                separators &= separators - _ONE
            return position + count_bits((separators - _ONE) & ~separators) + 1, 0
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


@serial()
def _any_number(text: NDArray[np.uint8], start: int, stop: int, mark: int) -> tuple[bool, float]:
    """Whether a field is a number or missing, and its value. It may be quoted, long, or have an exponent."""
    if stop - start > 1 and text[start] == _QUOTE == text[stop - 1]:
        start, stop = start + 1, stop - 1
    is_na = 2 <= stop - start <= 3 and text[start] | 32 == 110 and text[start + 1] | 32 == 97
    if start == stop or (is_na and (stop - start == 2 or text[start + 2] | 32 == 110)):
        return True, np.nan
    sign = -1.0 if text[start] == _MINUS else 1.0
    at, value, n_digits, power, is_fraction = start + (sign < 0), 0.0, 0, 0, False
    while at < stop and (48 <= text[at] <= 57 or (text[at] == mark and not is_fraction)):
        if text[at] == mark:
            is_fraction = True
        else:
            value, n_digits, power = 10 * value + (text[at] & 15), n_digits + 1, power - is_fraction
        at += 1
    if at < stop and text[at] | 32 == 101:
        is_negative = text[at + 1] == _MINUS
        at += 1 + (is_negative or text[at + 1] == _PLUS)
        if not 0 < stop - at < 5:
            return False, np.nan
        exponent = 0
        while at < stop and 48 <= text[at] <= 57:
            exponent, at = 10 * exponent + (text[at] & 15), at + 1
        power += -exponent if is_negative else exponent
    scale = _TENS[min(abs(power), 308)]
    return n_digits > 0 and at == stop, sign * (value / scale if power < 0 else value * scale)


@serial()
def parse_numbers(
    text: NDArray[np.uint8],
    separator: int,
    mark: int,
    slots: NDArray[np.int64],
    label: int,
    values: NDArray[np.float32],
    labels: NDArray[np.int64],
) -> int:
    """Parse lines of `len(slots)` fields, and return how many there were, or -1 if one is irregular.

    Field f goes to column `slots[f]` of `values`, unless that is -1. A row of `labels` gets the start and end of field
    `label`. `text` ends in a line end and STEP spare bytes; `mark` is its decimal mark.
    """
    position, row, width = np.uint64(0), 0, len(slots)
    while np.int64(position) < len(text) - STEP:
        if text[position] == _NEWLINE or text[position] == _RETURN:
            position += _ONE
            continue
        if row == len(values):
            return -1
        for field in range(width):
            # The usual number is read in line: a call that passes an array costs more than its digits do.
            start = position
            is_negative = text[position] == _MINUS
            position += np.uint64(is_negative)
            mantissa = n_digits = n_decimals = 0
            while 48 <= text[position] <= 57:
                mantissa, n_digits = 10 * mantissa + (text[position] & 15), n_digits + 1
                position += _ONE
            if text[position] == mark:
                position += _ONE
                while 48 <= text[position] <= 57:
                    mantissa, n_decimals = 10 * mantissa + (text[position] & 15), n_decimals + 1
                    position += _ONE
            stop = position
            while text[position] != separator and text[position] != _NEWLINE and text[position] != _RETURN:
                position += _ONE
            if (text[position] == separator) != (field + 1 < width):
                return -1
            if field == label:
                labels[row, 0], labels[row, 1] = start, position
            elif slots[field] >= 0:
                if stop == position and 0 < n_digits + n_decimals <= 18:
                    value = (1 - 2 * is_negative) * (mantissa / _TENS[n_decimals])
                else:
                    is_number, value = _any_number(text, int(np.int64(start)), int(np.int64(position)), mark)
                    if not is_number:
                        return -1
                values[row, slots[field]] = value
            position += _ONE
        row += 1
    return row
