"""Figures that show how sound the subtypes are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fastmut.analysis.statistics import SIGNIFICANT
from fastmut.report.figures.style import beside, label_blocks, plain_axes, round_values, set_ticks, shorten, write
from fastmut.report.palette import INK, MUTED, RULE
from fastmut.report.words import number

_MOST_STEPS = 150


def patient_profile(axes: Axes, values: pd.Series, labels: pd.Series, colours: Mapping[Any, str], title: str) -> Axes:
    """Each patient's value, such as silhouette width, falling within each subtype. The dashed line is the mean."""
    values = values.dropna()
    groups = dict(iter(values.groupby(labels.reindex(values.index), observed=True)))
    gap, start = 0.012 * len(values), 0.0
    centres = {}
    for subtype in (subtype for subtype in colours if subtype in groups):
        ordered = np.sort(groups[subtype].to_numpy(float))[::-1]
        steps = ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), _MOST_STEPS)).astype(np.intp)]
        edges = np.linspace(start, start + len(ordered), len(steps) + 1)
        axes.fill(edges.repeat(2), np.r_[0, steps.repeat(2), 0], color=colours[subtype], linewidth=0)
        centres[subtype] = edges.mean()
        start = edges[-1] + gap
    axes.plot([-gap, start], [values.mean()] * 2, "--", color=INK, linewidth=0.8)
    low, high = min(0, np.floor(10 * values.min()) / 10), max(0.1, np.ceil(10 * values.max()) / 10)
    plain_axes(axes, ylabel=title, spines=["left"])
    write(axes, 0.5, 0, "Patients, by subtype", ha="center", transform=beside(axes, up=-10))
    label_blocks(axes, {subtype: (centre + gap) / (start + gap) for subtype, centre in centres.items()})
    axes.set(xlim=(-gap, start), ylim=(low, high))
    set_ticks(axes.yaxis, round_values(low, high, 5))
    return axes


def mutation_counts(axes: Axes, burden: pd.DataFrame, colours: Mapping[Any, str]) -> Axes:
    """A box per subtype on a logarithmic scale, from `low`, `q1`, `median`, `q3` and `high`."""
    scaled = np.log10(1 + burden[["low", "q1", "median", "q3", "high"]].to_numpy(float))
    rows, paints = np.arange(len(burden)), [colours[subtype] for subtype in burden.index]
    axes.hlines(rows, scaled[:, 0], scaled[:, 4], colors=paints, linewidth=1.2)
    axes.hlines(rows, scaled[:, 1], scaled[:, 3], colors=paints, linewidth=10, capstyle="butt")
    axes.plot(scaled[:, 2], rows, "|", color=INK, markersize=10, markeredgewidth=1.5)
    for row, subtype in enumerate(burden.index):
        write(axes, 0, row, shorten(subtype), ha="right", transform=beside(axes, y="data", right=-6))
    low, high = scaled.min() - 0.12, scaled.max() + 0.12
    plain_axes(axes, "Mutated genes per patient", spines=["bottom"])
    axes.set(xlim=(low, high), ylim=(len(burden) - 0.4, -0.6))
    marks = np.r_[0, np.outer(10 ** np.arange(5), [1, 2, 5] if high - low < 2.2 else [1, 3]).ravel()]
    marks = marks[(low <= np.log10(1 + marks)) & (np.log10(1 + marks) <= high)]
    set_ticks(axes.xaxis, np.log10(1 + marks).tolist(), [f"{mark:,}" for mark in marks])
    return axes


def over_k(
    axes: Axes, values: pd.Series, title: str, chosen: int | None = None, chance: pd.Series | None = None
) -> Axes:
    """One measure against the number of subtypes, beside what `chance` gives. A line marks the `chosen` number."""
    everything = pd.concat([values, chance]).astype(float)
    low, high = min(0.0, everything.min()), max(1e-6, everything.max())
    low, high = 1.08 * low, high + 0.08 * (high - low)
    if chosen is not None and chosen in values.index:
        axes.plot([chosen, chosen], [low, high], color=RULE, linewidth=5, solid_capstyle="butt")
    if chance is not None:
        axes.plot(chance.index, chance.to_numpy(float), "--", color=MUTED, linewidth=1)
    axes.plot(values.index, values.to_numpy(float), "-o", color=INK, linewidth=1.2, markersize=3.5)
    plain_axes(axes, "Number of subtypes")
    write(axes, 0, 1, title, weight="bold", transform=beside(axes, up=9))
    axes.set(xlim=(values.index.min() - 0.5, values.index.max() + 0.5), ylim=(low, high))
    set_ticks(axes.xaxis, values.index.tolist())
    set_ticks(axes.yaxis, round_values(low, high, 4))
    return axes


def survival_by_method(axes: Axes, table: pd.DataFrame) -> Axes:
    """Each method's `logrank_p` (open) and `logrank_p_corrected` (filled), with smaller values to the right."""
    raw, corrected = -np.log10(table[["logrank_p", "logrank_p_corrected"]].to_numpy(float).T)
    rows, line = np.arange(len(table)), -np.log10(SIGNIFICANT)
    end = max(2, int(np.ceil(np.nanmax(raw))))
    axes.plot([line, line], [-0.6, len(table) - 0.4], "--", color=MUTED, linewidth=0.8)
    write(axes, line, 1, f"P = {number(SIGNIFICANT)}", ha="center", color=MUTED, transform=beside(axes, "data", up=7))
    axes.hlines(rows, corrected, raw, colors=RULE, linewidth=2, zorder=1)
    axes.plot(raw, rows, "o", color=INK, markerfacecolor="white", markersize=6)
    axes.plot(corrected, rows, "o", color=INK, markersize=6)
    for row, method in enumerate(table.index):
        write(axes, 0, row, shorten(method), ha="right", transform=beside(axes, y="data", right=-6))
    plain_axes(axes, "Log-rank P", spines=["bottom"])
    axes.set(xlim=(-0.03 * end, 1.03 * end), ylim=(len(table) - 0.4, -0.6))
    powers = range(0, end + 1, 1 + end // 8)
    set_ticks(axes.xaxis, powers, [f"{10.0**-power:g}" for power in powers])
    return axes
