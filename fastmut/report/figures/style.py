"""What the figures share: plain axes, and text that is never read as mathematics."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Transform, blended_transform_factory, offset_copy

from fastmut.report.palette import INK, MUTED

FONT_SIZE = 8.5
LINE_HEIGHT = 12.5
TEXT: dict[str, Any] = {"fontsize": FONT_SIZE, "color": INK, "parse_math": False, "usetex": False}


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """A generous estimate in points, for a sans-serif font."""
    return size * sum(
        1.0 if c in "MWmw%@" or c > "\u2e80" else 0.36 if c in " .,:;()iljtfI/-" else 0.7 if c.isupper() else 0.62
        for c in text
    )


def shorten(label: object, length: int = 28) -> str:
    """A label on one line, cut in the middle, since long labels tend to differ at one of their ends."""
    text = " ".join(str(label).split())
    return (
        text if len(text) <= length else f"{text[: length * 2 // 3]}\N{HORIZONTAL ELLIPSIS}{text[-(length // 3 - 1) :]}"
    )


def write(axes: Axes, x: float, y: float, text: str, **options: Any) -> Text:
    """Add one line of text, which may lie outside the axes."""
    style: dict[str, Any] = {**TEXT, "va": "center_baseline", **options}
    return axes.text(x, y, text, **style)


def beside(axes: Axes, x: str = "axes", y: str = "axes", *, right: float = 0, up: float = 0) -> Transform:
    """A transform whose x and y are each in "axes" or "data" units, shifted by some points."""
    units = {"axes": axes.transAxes, "data": axes.transData}
    blended = blended_transform_factory(units[x], units[y])
    return offset_copy(blended, axes.figure, right, up, units="points")  # type: ignore[arg-type]


def plain_axes(axes: Axes, xlabel: str = "", ylabel: str = "", *, spines: Iterable[str] = ("left", "bottom")) -> None:
    """Keep only these spines. An axis without its spine is not drawn."""
    axes.patch.set_visible(False)
    for side, spine in axes.spines.items():
        spine.set(visible=side in spines, color=MUTED, linewidth=0.7)
    axes.set_title("", y=1)  # a fixed place spares Matplotlib a layout pass
    for axis, side, label in ((axes.xaxis, "bottom", xlabel), (axes.yaxis, "left", ylabel)):
        axis.set_visible(side in spines)
        if side in spines:
            axis.set_tick_params(color=MUTED, labelcolor=INK, labelsize=FONT_SIZE, length=3, width=0.7, gridOn=False)
            axis.set_label_text(label, **TEXT)
            if side == "bottom":
                axis.set_label_coords(0.5, 0, beside(axes, up=-20))
            else:
                axis.set_label_coords(0, 0.5, beside(axes, right=-36))


def set_ticks(axis: Axis, positions: Sequence[float], labels: Iterable[str] | None = None) -> None:
    """Put ticks here and nowhere else."""
    labels = [f"{position:,.10g}" for position in positions] if labels is None else list(labels)
    axis.set_ticks(positions, labels, parse_math=False, usetex=False)


def round_values(low: float, high: float, most: int = 6) -> list[float]:
    """Round numbers from `low` to `high`, for ticks."""
    values = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)).round(10) + 0.0
    return values[(values >= low) & (values <= high)].tolist()


def swatch(axes: Axes, x: float, y: float, colour: str, transform: Transform) -> Text:
    """A small square of colour, as in a legend."""
    return write(axes, x, y, "\N{BLACK SQUARE}", color=colour, ha="center", transform=transform, fontsize=10)


def label_blocks(axes: Axes, centres: Mapping[Any, float]) -> None:
    """Put labels above the axes, at these shares of its width. Crowded ones are slanted, and then thinned."""
    names = [shorten(label, 20) for label in centres]
    points = np.array(list(centres.values())) * axes.bbox.width * 72 / axes.figure.dpi
    widths = np.array([text_width(name) for name in names])
    slanted = widths.max() > 12 and (np.diff(points) < (widths[1:] + widths[:-1]) / 2 + 2).any()
    style = {"rotation": 60, "rotation_mode": "anchor"} if slanted else {"ha": "center"}
    reached = -np.inf
    for name, centre, point, width in zip(names, centres.values(), points, widths, strict=True):
        half = (FONT_SIZE if slanted else width) / 2
        if point - half > reached:
            write(axes, centre, 1, name, weight="bold", transform=beside(axes, up=7), **style)
            reached = point + half + 1
