"""The normal density that turns distances into affinities."""

import math

import numpy as np
from numba import prange

from fastmut.kernels.jit import parallel, serial
from fastmut.kernels.symmetric import TINY

# 2^x on [-1/2, 1/2] by its Taylor series, highest power first; the error is below float32's rounding.
_SERIES = tuple(np.float32(math.log(2) ** power / math.factorial(power)) for power in range(7, -1, -1))
_LEAST_POWER = np.float32(-125)


@serial(inline=True)
def _power_of_two(x: np.float32) -> np.float32:
    """2^x for x <= 0, in operations that vectorise, which a call of exp would not."""
    whole = np.rint(max(x, _LEAST_POWER))
    part, series = x - whole, np.float32(0)
    for coefficient in _SERIES:
        series = series * part + coefficient
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return series * scale if x > _LEAST_POWER else np.float32(0)


@parallel()
def densities(
    distances: np.ndarray, own: np.ndarray, others: np.ndarray, decay: np.float32, least: np.float32, peak: np.float32
) -> None:
    """Replace each D by peak 2^(-decay (D / s)^2) least / s, where s = own[row] + others[column] + D."""
    for row in prange(len(distances)):
        values, bandwidth = distances[row], own[row]
        for column in range(len(values)):
            inverse = np.float32(1) / (bandwidth + others[column] + values[column])
            ratio = values[column] * inverse
            density = _power_of_two(-decay * ratio * ratio) * peak * (least * inverse)
            values[column] = density if density >= TINY else np.float32(0)
