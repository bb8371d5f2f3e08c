"""Cleveland's lowess, with the windows, anchors and cut-offs of R's."""

import numpy as np

from fastmut.kernels.jit import serial

_PASSES = 4


@serial(reorder=True)
def _local_fit(
    x: np.ndarray, y: np.ndarray, robustness: np.ndarray, centre: float, reach: float, least: float
) -> float:
    """The weighted line's value at `centre`, or NaN without weight. With a spread of x below `least`, the mean."""
    scale = 1 / reach if reach > 0 else 0.0
    total = sum_x = sum_xx = sum_y = sum_xy = 0.0
    for j in range(len(x)):
        offset = (x[j] - centre) * scale
        distance = abs(offset)
        near = 1 - offset * offset * distance
        tricube = 1.0 if distance <= 0.001 else near * near * near
        weight = tricube * robustness[j] if distance <= 0.999 else 0.0
        moment = weight * offset
        total += weight
        sum_x += moment
        sum_xx += moment * offset
        sum_y += weight * y[j]
        sum_xy += moment * y[j]
    if total <= 0:
        return np.nan
    mean_x, mean_y = sum_x / total, sum_y / total
    variance = sum_xx / total - mean_x * mean_x
    if variance * reach * reach <= least * least:
        return mean_y
    return mean_y - mean_x * (sum_xy / total - mean_x * mean_y) / variance


@serial()
def _smooth(x: np.ndarray, y: np.ndarray, robustness: np.ndarray, window: int, fitted: np.ndarray) -> None:
    """Fit at anchors a hundredth of the range apart, and join them by lines."""
    n, extent = len(x), x[-1] - x[0]
    left, last, i = 0, -1, 0
    while last < n - 1:
        while left + window < n and x[i] - x[left] > x[left + window] - x[i]:
            left += 1
        right = left + window
        reach = max(x[i] - x[left], x[right - 1] - x[i])
        while right < n and x[right] == x[i]:
            right += 1
        value = _local_fit(x[left:right], y[left:right], robustness[left:right], x[i], reach, 0.001 * extent)
        fitted[i] = y[i] if np.isnan(value) else value
        if last >= 0:
            slope = (fitted[i] - fitted[last]) / (x[i] - x[last])
            for j in range(last + 1, i):
                fitted[j] = fitted[last] + slope * (x[j] - x[last])
        last = i
        while last + 1 < n and x[last + 1] == x[i]:
            last += 1
            fitted[last] = fitted[i]
        i = last + 1
        while i + 1 < n and x[i + 1] <= x[last] + 0.01 * extent:
            i += 1


@serial()
def _select(values: np.ndarray, rank: int) -> float:
    """The value of this rank, by a quickselect without branches in its loops. Reorders `values`."""
    low, high = 0, len(values)
    while True:
        a, b, c = values[low], values[(low + high) // 2], values[high - 1]
        pivot, split = max(min(a, b), min(max(a, b), c)), low
        for j in range(low, high):
            value = values[j]
            values[j], values[split] = values[split], value
            split += value < pivot
        if rank < split:
            high = split
        elif split > low:
            low = split
        else:  # the pivot is the least value: set its copies aside
            for j in range(low, high):
                value = values[j]
                values[j], values[low] = values[low], value
                low += value == pivot
            if rank < low:
                return pivot


@serial()
def lowess(x: np.ndarray, y: np.ndarray, span: float, robustness: np.ndarray, fitted: np.ndarray) -> None:
    """Fill `fitted` for finite points sorted by `x`. `robustness` is room to work in."""
    n = len(x)
    window = min(n, max(2, int(span * n + 1e-7)))
    for j in range(n):
        robustness[j] = 1.0
    for finished in range(1, _PASSES + 1):
        _smooth(x, y, robustness, window, fitted)
        if finished == _PASSES:
            return
        mean = 0.0
        for j in range(n):
            robustness[j] = abs(y[j] - fitted[j])
            mean += robustness[j] / n
        upper = _select(robustness, n // 2)
        lower = upper if n % 2 else 0.0
        for j in range(n // 2):
            lower = max(lower, robustness[j])
        cut = 3 * (lower + upper)
        if cut < 1e-7 * mean or cut == 0:
            return
        for j in range(n):
            share = abs(y[j] - fitted[j]) / cut
            biweight = 1.0 if share <= 0.001 else (1 - share * share) ** 2
            robustness[j] = biweight if share <= 0.999 else 0.0
