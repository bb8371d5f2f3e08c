"""The subtype x pathway dot plot."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fastmut.analysis.statistics import SIGNIFICANT
from fastmut.report.figures.style import LINE_HEIGHT, beside, plain_axes, shorten, write
from fastmut.report.palette import MUTED, PAPER, blend

_PALE, _DEEP = "#b9d7f3", "#0b2e4f"
_DEEPEST = 10  # -log10 FDR
_LARGEST_AREA = 170


def dot_plot(axes: Axes, pathways: pd.DataFrame, subtypes: Sequence[Hashable]) -> Axes:
    """A row per pathway of pathways.tsv, in the order met. A star marks a significant network FDR."""
    keys = pd.MultiIndex.from_frame(pathways[["collection", "pathway"]])
    rows = keys.unique()
    plain_axes(axes, spines=())
    axes.set(xlim=(-0.5, len(subtypes) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    axes.hlines(range(len(rows)), -0.5, len(subtypes) - 0.5, PAPER, linewidth=1, zorder=0)
    for row, (collection, name) in enumerate(rows):
        write(axes, 0, row, shorten(_readable(name), 64), ha="right", transform=beside(axes, y="data", right=-6))
        write(axes, 1, row, shorten(collection, 16), color=MUTED, transform=beside(axes, y="data", right=6))
    names = [shorten(subtype, 18) for subtype in subtypes]
    tilt = {"rotation": 40, "rotation_mode": "anchor"} if max(map(len, names)) > 6 else {"ha": "center"}
    for column, name in enumerate(names):
        write(axes, column, 1, name, weight="bold", transform=beside(axes, x="data", up=9), **tilt)
    most = int(pathways["overlap"].max())
    columns = pd.Index(subtypes).get_indexer(pathways["subtype"])
    places, beyond = rows.get_indexer(keys), (pathways["network_fdr"] < SIGNIFICANT).to_numpy()
    _dots(axes, columns, places, pathways["overlap"] / most, pathways["fdr"])
    for column, row in zip(columns[beyond], places[beyond], strict=True):
        write(axes, column, row, "*", weight="bold", fontsize=11, transform=beside(axes, "data", "data", right=7.5))
    _legend(axes, most)
    return axes


def _readable(name: str) -> str:
    """MSigDB's names without their prefix, which the collection repeats."""
    return re.sub("^(HALLMARK|WP|KEGG|REACTOME)_", "", name).replace("_", " ")


def _dots(axes: Axes, x: Sequence, y: Sequence, sizes: Sequence, fdrs: Sequence, **options: Any) -> None:
    depths = -np.log10(np.maximum(fdrs, 10.0**-_DEEPEST)) / _DEEPEST
    passes = np.asarray(fdrs) < SIGNIFICANT
    fills = [blend(_PALE, _DEEP, depth) if passed else "white" for depth, passed in zip(depths, passes, strict=True)]
    axes.scatter(x, y, _LARGEST_AREA * np.asarray(sizes), fills, edgecolors=MUTED, lw=0.6, clip_on=False, **options)


def _legend(axes: Axes, most: int) -> None:
    counts = [(f"{n} driver{'s' * (n > 1)}", n / most, 1.0) for n in sorted({1, (most + 1) // 2, most})]
    fdrs = [("FDR \N{GREATER-THAN OR EQUAL TO} 0.05", 0.5, 1.0), *((f"FDR {q:g}", 0.5, q) for q in (0.01, 1e-5, 1e-10))]
    for line, entries in enumerate((counts, fdrs), 1):
        for place, (label, size, q) in enumerate(entries):
            right, up = 80 * place - 200, -1.5 * LINE_HEIGHT * line
            _dots(axes, [0], [0], [size], [q], transform=beside(axes, right=right, up=up))
            write(axes, 0, 0, label, transform=beside(axes, right=right + 10, up=up))
