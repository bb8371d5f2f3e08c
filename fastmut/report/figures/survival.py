"""Survival figures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from fastmut.io.account import count
from fastmut.report.figures.style import (
    LINE_HEIGHT,
    beside,
    plain_axes,
    round_values,
    set_ticks,
    shorten,
    swatch,
    write,
)
from fastmut.report.palette import MUTED, RULE, subtype_colours
from fastmut.report.words import number

_MOST_STEPS, _MOST_TICKS = 1500, 375  # per curve; more could not be told apart


def kaplan_meier(
    axes: Axes,
    curves: Mapping[Any, pd.DataFrame],
    time_unit: str | None = None,
    *,
    colours: Mapping[Any, str] | None = None,
    names: Mapping[Any, str] | None = None,
    note: str = "",
) -> Axes:
    """Kaplan-Meier curves with censor ticks, and below them the numbers at risk.

    `curves` has a table per group, with a row per distinct `time`: `survival`, `at_risk` and `censored`.
    `colours` and `names` are by group, and `note` goes above the right end.
    """
    colours = colours or subtype_colours(curves)
    end = max(float(curve["time"].max()) for curve in curves.values()) or 1.0
    ticks = round_values(0, end)
    write(axes, 0, 0, "Number at risk", ha="right", color=MUTED, transform=beside(axes, right=-22, up=-40))
    for row, (group, curve) in enumerate(curves.items(), start=1):
        _curve(axes, curve, colours[group], end)
        drop = -40 - LINE_HEIGHT * row
        name = shorten((names or {}).get(group, group), 38)
        write(axes, 0, 0, name, ha="right", transform=beside(axes, right=-34, up=drop))
        swatch(axes, 0, 0, colours[group], beside(axes, right=-26, up=drop))
        at_risk = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks)]
        below = beside(axes, "data", up=drop)
        for tick, patients in zip(ticks, at_risk, strict=True):
            write(axes, tick, 0, count(patients), ha="center", transform=below)
    write(axes, 1, 1, note, ha="right", transform=beside(axes, up=6))
    plain_axes(axes, f"Time ({time_unit})" if time_unit else "Time", "Survival")
    axes.set(xlim=(0, end * 1.02), ylim=(0, 1.02))
    set_ticks(axes.xaxis, ticks)
    set_ticks(axes.yaxis, [0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
    return axes


def _curve(axes: Axes, curve: pd.DataFrame, colour: str, end: float) -> None:
    times, alive = curve["time"].to_numpy(float), curve["survival"].to_numpy(float)
    steps = _thinned(times, end, _MOST_STEPS)
    axes.plot(np.r_[0, times[steps]], np.r_[1, alive[steps]], drawstyle="steps-post", color=colour, linewidth=1.4)
    censored = np.flatnonzero(curve["censored"])
    censored = censored[_thinned(times[censored], end, _MOST_TICKS)]
    axes.plot(times[censored], alive[censored], "|", color=colour, markersize=5, markeredgewidth=0.7)


def _thinned(times: NDArray, end: float, most: int) -> NDArray:
    """The places of these sorted times or, if there are too many, of the last in each of `most` bins."""
    return np.arange(len(times)) if len(times) <= most else np.flatnonzero(np.diff(times * most // end, append=np.inf))


def forest(axes: Axes, ratios: pd.DataFrame, colours: Mapping[Any, str] | None = None) -> Axes:
    """Hazard ratios with their intervals, a row each.

    `ratios` has `label`, `hazard_ratio`, `low`, `high` and `remark`, such as a P value. A row without a ratio shows
    only its remark. `colours` are looked up by the index.
    """
    bounds = np.log2(ratios[["low", "high"]].to_numpy(float))
    bounds = np.clip(np.r_[bounds[np.isfinite(bounds)], -1, 1], -6, 6)
    low, high = bounds.min() - 0.15, bounds.max() + 0.15
    axes.plot([0, 0], [-0.6, len(ratios) - 0.4], color=RULE, linewidth=0.9)
    left, right, far = (beside(axes, y="data", right=shift) for shift in (-6, 8, 112))
    for y, row in enumerate(ratios.itertuples()):
        write(axes, 0, y, shorten(row.label, 40), ha="right", transform=left)
        if np.isnan(row.hazard_ratio):
            write(axes, 1, y, row.remark, color=MUTED, transform=right)
            continue
        colour = (colours or {}).get(row.Index, MUTED)
        points = np.log2([row.low, row.hazard_ratio, row.high])
        axes.plot(points, [y] * 3, "-s", markevery=[1], color=colour, linewidth=1.4, markersize=5)
        write(axes, 1, y, f"{number(row.hazard_ratio)} ({number(row.low)} to {number(row.high)})", transform=right)
        write(axes, 1, y, row.remark, transform=far)
    plain_axes(axes, "Hazard ratio (95% interval)", spines=["bottom"])
    axes.set(xlim=(low, high), ylim=(len(ratios) - 0.4, -0.6))
    powers = [power for power in range(-6, 7, 1 if high - low < 7 else 2) if low <= power <= high]
    set_ticks(axes.xaxis, powers, [f"{2.0**power:.3g}" for power in powers])
    return axes
