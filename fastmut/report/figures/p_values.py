"""Figures of many P values."""

import numpy as np
from matplotlib.axes import Axes

from fastmut.analysis.statistics import SIGNIFICANT
from fastmut.report.figures.style import beside, plain_axes, round_values, set_ticks, write
from fastmut.report.palette import INK, MUTED, RULE, SEQUENTIAL

_MOST_POINTS = 1000
_SCALE = "\N{MINUS SIGN}log10 P"


def qq_plot(axes: Axes, p_values: np.ndarray) -> Axes:
    """Sorted P values against those of a uniform distribution."""
    observed = np.sort(_logarithms(p_values))[::-1]
    expected = -np.log10((np.arange(len(observed)) + 0.5) / len(observed))
    shown = np.unique(np.geomspace(1, len(observed), _MOST_POINTS).astype(int)) - 1
    right, top, level = expected[0] * 1.04, max(observed[0], expected[0], 2) * 1.04, -np.log10(SIGNIFICANT)
    axes.plot([0, right], [0, right], color=RULE, linewidth=0.9)
    axes.plot([0, right], [level, level], ":", color=MUTED, linewidth=0.9)
    write(axes, 1, level, "P = 0.05", color=MUTED, transform=beside(axes, y="data", right=4))
    axes.plot(expected[shown], observed[shown], ".", color=SEQUENTIAL[2], markersize=3)
    return _finish(axes, f"Expected {_SCALE}", f"Observed {_SCALE}", right, top)


def null_histogram(axes: Axes, p_values: np.ndarray, observed: float, label: str) -> Axes:
    """How the P values of random trials are spread, with the `observed` one marked."""
    values, mark = _logarithms(p_values), _logarithms(np.array([observed]))[0]
    right = max(values.max(initial=2), mark) * 1.04
    heights, edges = np.histogram(values, 40, (0, right))
    top = float(heights.max(initial=1)) * 1.04
    axes.stairs(heights, edges, fill=True, color=SEQUENTIAL[1])
    axes.plot([mark, mark], [0, top], color=INK, linewidth=1.4)
    write(axes, mark, 1, label, ha="center", transform=beside(axes, "data", up=7))
    return _finish(axes, _SCALE, "Random sets", right, top)


def _logarithms(p_values: np.ndarray) -> np.ndarray:
    return -np.log10(np.maximum(p_values[~np.isnan(p_values)], 1e-300))


def _finish(axes: Axes, xlabel: str, ylabel: str, right: float, top: float) -> Axes:
    plain_axes(axes, xlabel, ylabel)
    axes.set(xlim=(0, right), ylim=(0, top))
    set_ticks(axes.xaxis, round_values(0, right))
    set_ticks(axes.yaxis, round_values(0, top))
    return axes
